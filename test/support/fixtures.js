import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Decrypter, Encrypter } from "age-encryption";
import { ROOT, scratchFolder } from "./command.js";
import { PASSPHRASE } from "./person.js";

export const FIXTURES = join(ROOT, "test", "fixtures");

/** Its keys guard nothing, but no private key or token lies in the repository in the clear. */
export async function pack(folder, file) {
  const encrypter = new Encrypter();
  encrypter.setPassphrase(PASSPHRASE);
  encrypter.setScryptWorkFactor(2);
  writeFileSync(file, await encrypter.encrypt(execFileSync("tar", ["-cz", "-C", folder, "."])));
}

export async function unpack(file) {
  const [decrypter, folder] = [new Decrypter(), scratchFolder()];
  decrypter.addPassphrase(PASSPHRASE);
  const input = await decrypter.decrypt(readFileSync(file));
  execFileSync("tar", ["-xz", "--no-same-owner", "-C", folder], { input });
  return folder;
}
