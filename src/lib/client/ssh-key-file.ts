import { existsSync } from "node:fs";
import { Refusal } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { isSecurityKey, type PublicKey, parsePublicKey } from "../crypto/ssh-keys.ts";
import { SshReader } from "../crypto/ssh-wire.ts";
import { TOUCHED } from "../crypto/sshsig.ts";
import { readUserText } from "../files/user-files.ts";

export interface SshKey {
  path: string;
  publicKey: PublicKey;
  /** The path is a public key's, so ssh-agent is asked first. */
  inAgent: boolean;
  /** Its private file, if there is one here and it has a passphrase. */
  lockedFile: string | undefined;
}

const PRIVATE_KEY = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-----END/;
const MAGIC = "openssh-key-v1\0";

const readKeyFile = (path: string) => readUserText(path, LIMITS.secretBytes, "the SSH key's file");

/** Reads a key's file, and refuses a key that can be seen to sign with no passphrase and no touch. */
export async function inspectSshKey(path: string): Promise<SshKey> {
  const text = await readKeyFile(path);
  if (text.includes("PRIVATE KEY")) return { path, ...requireProtectedKey(path, text), inAgent: false };
  const publicKey = parsePublicKey(text);
  // Even if ssh-agent asks for confirmation, any program can read the private key next to this file.
  const privatePath = path.replace(/\.pub$/, "");
  const privateKey =
    privatePath !== path && existsSync(privatePath)
      ? requireProtectedKey(privatePath, await readKeyFile(privatePath))
      : undefined;
  const lockedFile = privateKey?.publicKey.line === publicKey.line ? privateKey.lockedFile : undefined;
  return { path, publicKey, lockedFile, inAgent: true };
}

function requireProtectedKey(path: string, text: string): Pick<SshKey, "publicKey" | "lockedFile"> {
  const { line, encrypted, needsTouch } = readPrivateKey(path, text);
  const publicKey = parsePublicKey(line);
  if (needsTouch === false) {
    throw new Refusal(
      "invalid_input",
      `${path} was made with no-touch-required, and a plane takes no signature without a touch. Make a key without that option.`,
    );
  }
  if (encrypted || needsTouch) return { publicKey, lockedFile: encrypted ? path : undefined };
  throw new Refusal(
    "invalid_input",
    `${path} has no passphrase, so any program of yours could sign with it. Give it one with \`ssh-keygen -p\`.`,
  );
}

/** What OpenSSH's format shows without the passphrase. See PROTOCOL.key and PROTOCOL.u2f there. */
function readPrivateKey(path: string, text: string) {
  try {
    const file = new SshReader(Buffer.from(PRIVATE_KEY.exec(text)?.[1] ?? "", "base64"));
    if (file.take(MAGIC.length).toString() !== MAGIC) throw new TypeError();
    const [cipher, _kdf, _kdfOptions, _count] = [file.text(), file.string(), file.string(), file.uint32()];
    const blob = file.string();
    const type = new SshReader(blob).text();
    const encrypted = cipher !== "none";
    // The private part is two check numbers, the public fields again, then a security key's flags.
    const flags = !encrypted && isSecurityKey(type) ? file.string().readUInt8(8 + blob.length) : undefined;
    const needsTouch = flags === undefined ? undefined : (flags & TOUCHED) !== 0;
    return { line: `${type} ${blob.toString("base64")}`, encrypted, needsTouch };
  } catch {
    throw new Refusal(
      "invalid_input",
      `${path} is not a whole private key in OpenSSH's format. \`ssh-keygen -p\` rewrites a PEM key in it, with a passphrase.`,
    );
  }
}
