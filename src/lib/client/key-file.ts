import { createPrivateKey, type KeyObject } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { newPrivateKey } from "../crypto/new-key.ts";
import { type PublicKey, parsePublicKey, publicKeyOf } from "../crypto/ssh-keys.ts";
import { readTextIfPresent, writePrivateFile } from "../files/private-files.ts";
import type { Home } from "./home.ts";

/** scrypt with N = 2^17, which takes 128 MiB. */
const WORK_FACTOR = 17;

/** A home, or a folder in it that holds the next key or a retired one. */
export type KeyFolder = Pick<Home, "folder" | "path">;

export const KEY_FILES = ["key.age", "key.ssh", "key.pub"];

const privateFile = (home: KeyFolder) => home.path("key.age");
const publicFile = (home: KeyFolder) => home.path("key.pub");
const sshPointer = (home: KeyFolder) => home.path("key.ssh");

/** The SSH key's file, if this folder signs with one. */
export const findSshKeyPath = (home: KeyFolder): string | undefined =>
  readTextIfPresent(sshPointer(home))?.replace(/\r?\n$/, "");

export function pointAtSshKey(home: KeyFolder, path: string, publicKey: PublicKey): void {
  writePrivateFile(sshPointer(home), `${path}\n`);
  writePrivateFile(publicFile(home), `${publicKey.line}\n`);
}

export function findPublicKey(home: KeyFolder): PublicKey | undefined {
  const line = readTextIfPresent(publicFile(home));
  return line === undefined ? undefined : parsePublicKey(line);
}

export const noKey = (home: KeyFolder): Refusal =>
  new Refusal(
    "signature_required",
    `There is no signing key in ${home.folder}. Make one with \`outturn keys create\`. ` +
      "If yours is on an offline machine, use `outturn login --offline`, `--propose` and `outturn offline export`.",
  );

/** The private key is PKCS #8 in an armored age file, so `age --decrypt` opens it too. */
export async function createKeyFile(home: KeyFolder, passphrase: string): Promise<KeyObject> {
  const { Encrypter, armor } = await import("age-encryption");
  const privateKey = newPrivateKey("ed25519");
  const encrypter = new Encrypter();
  encrypter.setPassphrase(passphrase.normalize());
  encrypter.setScryptWorkFactor(WORK_FACTOR);
  const encrypted = await encrypter.encrypt(privateKey.export({ format: "pem", type: "pkcs8" }));
  writePrivateFile(privateFile(home), armor.encode(encrypted), { replace: false });
  writePrivateFile(publicFile(home), `${publicKeyOf(privateKey).line}\n`);
  return privateKey;
}

/** Undefined if the passphrase is wrong. */
export async function unlockKeyFile(home: KeyFolder, passphrase: string): Promise<KeyObject | undefined> {
  const armored = readTextIfPresent(privateFile(home));
  if (armored === undefined) throw noKey(home);
  const { Decrypter, armor } = await import("age-encryption");
  const decrypter = new Decrypter();
  decrypter.addPassphrase(passphrase.normalize());
  try {
    return createPrivateKey(await decrypter.decrypt(armor.decode(armored), "text"));
  } catch (error) {
    if (String(error).includes("no identity matched")) return undefined;
    throw new Refusal(
      "failed",
      `${privateFile(home)} is damaged. Restore it from a backup, or enrol a new key.`,
    );
  }
}
