import { resolve } from "node:path";
import { Refusal } from "../../../base/errors.ts";
import { createKeyFile, findPublicKey, type KeyFolder, pointAtSshKey } from "../../../client/key-file.ts";
import { inspectSshKey, type SshKey } from "../../../client/ssh-key-file.ts";
import { isSecurityKey } from "../../../crypto/ssh-keys.ts";
import { askHidden } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import { ONE_LINE, readNewPassphraseFile } from "../../signing/passphrase-file.ts";
import {
  MAX_PASSPHRASE_ATTEMPTS,
  needsPassphrase,
  type SigningKey,
  signingKeyOf,
} from "../../signing/signing-key.ts";

async function choosePassphrase(): Promise<string> {
  if (!canPrompt()) throw new Refusal("invalid_input", needsPassphrase().message);
  note(
    "Your key signs everything that you approve. Its passphrase is asked for each time, and cannot be recovered.",
  );
  for (let tries = MAX_PASSPHRASE_ATTEMPTS; tries > 0; tries -= 1) {
    const passphrase = await askHidden("New passphrase:", ONE_LINE);
    if (passphrase.trim() === "")
      note("A key needs a passphrase, or any program that you run could sign with it.");
    else if (passphrase === (await askHidden("The same passphrase again:", ONE_LINE))) return passphrase;
    else note("Those differ. Try again.");
  }
  throw new Refusal("invalid_input", "No passphrase was chosen, so no key was made.");
}

const hasKeyAlready = (home: KeyFolder) =>
  new Refusal(
    "already_exists",
    `${home.folder} already has a key, and it was left as it is. See \`outturn keys show\`, or replace it with \`outturn keys rotate\`.`,
  );

/** Naming the same key again is how its file is moved, or handed to ssh-agent. */
export async function useSshKey(home: KeyFolder, file: string): Promise<SshKey> {
  const key = await inspectSshKey(resolve(file));
  if ((findPublicKey(home) ?? key.publicKey).line !== key.publicKey.line) throw hasKeyAlready(home);
  pointAtSshKey(home, key.path, key.publicKey);
  if (key.inAgent && !isSecurityKey(key.publicKey.type)) {
    note(
      "Outturn cannot tell whether your ssh-agent asks before it signs. If it does not, any program that you run can sign with this key.\n" +
        "Load the key with `ssh-add -c`, so that it asks each time.",
    );
  }
  return key;
}

export async function createKey(home: KeyFolder, passphraseFile: string | undefined): Promise<SigningKey> {
  if (findPublicKey(home)) throw hasKeyAlready(home);
  const passphrase = await (passphraseFile === undefined
    ? choosePassphrase()
    : readNewPassphraseFile(passphraseFile));
  return signingKeyOf(await createKeyFile(home, passphrase));
}
