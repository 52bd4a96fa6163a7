import { Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { readUserText } from "../../files/user-files.ts";

export const ONE_LINE = "A passphrase is one line.";

export async function readPassphraseFile(path: string): Promise<string> {
  const text = await readUserText(path, LIMITS.secretBytes, "the passphrase file");
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim() !== "");
  if (lines.length === 1 && lines[0]) return lines[0];
  throw new Refusal("invalid_input", `The passphrase file has ${lines.length} lines of text. ${ONE_LINE}`);
}

/** For locking something: a space that nobody sees, as `echo` on Windows adds, would lock its owner out. */
export async function readNewPassphraseFile(path: string): Promise<string> {
  const passphrase = await readPassphraseFile(path);
  if (passphrase === passphrase.trim()) return passphrase;
  throw new Refusal(
    "invalid_input",
    "The passphrase in that file starts or ends with a space. Remove the space.",
  );
}
