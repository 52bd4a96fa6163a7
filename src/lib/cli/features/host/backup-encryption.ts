import { Flags } from "@oclif/core";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { readUserText } from "../../../files/user-files.ts";
import type { BackupSecret } from "../../../host/repair/backup-file.ts";
import { askHidden } from "../../../terminal/prompts.ts";
import { canPrompt } from "../../../terminal/terminal.ts";
import { ONE_LINE, readNewPassphraseFile, readPassphraseFile } from "../../signing/passphrase-file.ts";

export const BACKUP_PASSPHRASE_FLAG = {
  "passphrase-file": Flags.string({
    description: "Read the backup's passphrase from this file",
    helpValue: "FILE",
  }),
};

const ask = (question: string) => askHidden(question, ONE_LINE);

export async function backupEncrypter(
  file: string | undefined,
  recipients: string[] = [],
): Promise<BackupSecret> {
  if (recipients.length > 0) return { keys: recipients };
  if (file !== undefined) return { passphrase: await readNewPassphraseFile(file) };
  if (!canPrompt()) {
    throw new Refusal(
      "invalid_input",
      "A backup holds the plane's keys, so it is always encrypted. Pass --recipient or --passphrase-file.",
    );
  }
  const passphrase = await ask("Passphrase for this backup:");
  if (passphrase.trim() !== "" && passphrase === (await ask("The same passphrase again:")))
    return { passphrase };
  throw new Refusal("invalid_input", "The passphrase was empty or the two differ, so no backup was made.");
}

export async function backupDecrypter(
  file: string | undefined,
  identityFile: string | undefined,
): Promise<BackupSecret> {
  if (identityFile !== undefined) {
    const text = await readUserText(identityFile, LIMITS.secretBytes, "the file given to --identity");
    const keys = text.toUpperCase().match(/AGE-SECRET-KEY-[A-Z0-9-]+/g);
    if (keys) return { keys };
    throw new Refusal(
      "invalid_input",
      "The file given to --identity has no line that starts with AGE-SECRET-KEY-.",
    );
  }
  if (file !== undefined) return { passphrase: await readPassphraseFile(file) };
  if (canPrompt()) return { passphrase: await ask("The backup's passphrase:") };
  throw new Refusal("invalid_input", "A backup is encrypted. Pass --identity or --passphrase-file.");
}
