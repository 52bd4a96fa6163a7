import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf, Refusal } from "../base/errors.ts";
import { NAMESPACE, verifySshsig } from "../crypto/sshsig.ts";
import type { SshKey } from "./ssh-key-file.ts";

const cannotRun = (error: unknown) =>
  new Refusal("failed", `Cannot run ssh-keygen (${messageOf(error)}). Install OpenSSH 8.4 or later.`);

function adviceOn({ inAgent, path }: SshKey, stderr: string): string {
  if (/error in libcrypto|invalid format/.test(stderr))
    return ` Save ${path} with LF line endings, a final one too, and no byte-order mark.`;
  return inAgent ? " Check that `ssh-add -l` lists the key." : "";
}

const failed = (key: SshKey, stderr: string) =>
  new Refusal(
    "failed",
    `ssh-keygen did not sign, so nothing was changed.${adviceOn(key, stderr)}\n${stderr.replaceAll("\r", "")}`.trim(),
  );

/** A key named by its private file never goes through the agent, which might not ask. */
const environmentFor = ({ inAgent }: SshKey) =>
  inAgent ? process.env : { ...process.env, SSH_AUTH_SOCK: undefined };

/** In a session of its own ssh-keygen has no terminal, and so reads the passphrase from the pipe. */
async function runWithPassphrase(key: SshKey, args: string[], passphrase: string) {
  const child = spawn("ssh-keygen", args, {
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
    env: { ...environmentFor(key), SSH_ASKPASS_REQUIRE: "never" },
  });
  child.stdin.on("error", () => {}).end(`${passphrase}\n`);
  const [[status], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]).catch((error) => {
    throw cannotRun(error);
  });
  return { status, stderr };
}

/**
 * ssh-keygen asks for the PIN and the touch itself. Blocking keeps this process from reading those
 * keystrokes.
 */
function runAtTerminal(key: SshKey, args: string[]) {
  const { status, error } = spawnSync("ssh-keygen", args, {
    stdio: ["inherit", "ignore", "inherit"],
    env: environmentFor(key),
  });
  if (error) throw cannotRun(error);
  return { status, stderr: "" };
}

export async function canUnlockSshKey(key: SshKey, passphrase: string): Promise<boolean> {
  const { status, stderr } = await runWithPassphrase(key, ["-y", "-f", key.path], passphrase);
  if (status !== 0 && !stderr.includes("incorrect passphrase")) throw failed(key, stderr);
  return status === 0;
}

export async function signWithSshKey(key: SshKey, message: string, passphrase?: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "outturn-sign-"));
  try {
    const file = join(folder, "statement");
    writeFileSync(file, message);
    const args = ["-q", "-Y", "sign", "-n", NAMESPACE, "-f", key.path, file];
    const { status, stderr } =
      passphrase === undefined ? runAtTerminal(key, args) : await runWithPassphrase(key, args, passphrase);
    if (status !== 0) throw failed(key, stderr);
    return verifySignature(key, readFileSync(`${file}.sig`, "utf8"), message);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A signature that the plane would refuse is better refused before someone carries it there. */
function verifySignature({ publicKey }: SshKey, signature: string, message: string): string {
  try {
    if (verifySshsig(signature, message).line !== publicKey.line) throw new Error("another key made it");
    return signature;
  } catch (error) {
    throw new Refusal(
      "invalid_signature",
      `The signature from ssh-keygen would not count: ${messageOf(error)}.`,
    );
  }
}
