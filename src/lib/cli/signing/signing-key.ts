import type { KeyObject } from "node:crypto";
import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import {
  findPublicKey,
  findSshKeyPath,
  type KeyFolder,
  noKey,
  unlockKeyFile,
} from "../../client/key-file.ts";
import { inspectSshKey, type SshKey } from "../../client/ssh-key-file.ts";
import { canUnlockSshKey, signWithSshKey } from "../../client/ssh-keygen.ts";
import { isSecurityKey, type PublicKey, publicKeyOf } from "../../crypto/ssh-keys.ts";
import { signSshsig } from "../../crypto/sshsig.ts";
import type { Sign } from "../../protocol/formats/statement.ts";
import { cancelled } from "../../terminal/keyboard.ts";
import { withoutProgress, withProgress } from "../../terminal/progress.ts";
import { askHidden, askYesNo } from "../../terminal/prompts.ts";
import { canPrompt, note } from "../../terminal/terminal.ts";
import { ONE_LINE, readPassphraseFile } from "./passphrase-file.ts";

export const PASSPHRASE_FLAG = {
  "passphrase-file": Flags.string({
    description: "Read your key's passphrase from this file, for a script",
    helpValue: "FILE",
    helpGroup: "SIGNING",
  }),
};

export interface SigningKey {
  publicKey: PublicKey;
  sign: Sign;
}

export const MAX_PASSPHRASE_ATTEMPTS = 3;

export const signingKeyOf = (privateKey: KeyObject): SigningKey => ({
  publicKey: publicKeyOf(privateKey),
  sign: async (message) => signSshsig(privateKey, message),
});

export const needsPassphrase = () =>
  new Refusal(
    "signature_required",
    "This needs your key's passphrase, and there is no terminal to ask at. Run it at one, or pass --passphrase-file.",
  );

/** Refuses at once, before anything is proposed, if no signature could be made. */
export function requireAbleToSign(home: KeyFolder, passphraseFile: string | undefined): void {
  if (passphraseFile === undefined && !canPrompt()) throw needsPassphrase();
  if (!findPublicKey(home)) throw noKey(home);
}

/** Asks for the passphrase, or reads it, and gives the key. `purpose` follows "Passphrase to". */
export async function unlockKey(
  home: KeyFolder,
  passphraseFile: string | undefined,
  purpose: string,
): Promise<SigningKey> {
  requireAbleToSign(home, passphraseFile);
  const sshKey = await findSshKey(home);
  if (sshKey) return unlockSshKey(sshKey, passphraseFile, purpose);
  return withPassphrase(passphraseFile, purpose, async (passphrase) => {
    const privateKey = await withProgress(() => unlockKeyFile(home, passphrase), {
      doing: "Unlocking your key",
    });
    return privateKey && signingKeyOf(privateKey);
  });
}

/** The file is judged each time, as its passphrase may have been taken off since it was chosen. */
async function findSshKey(home: KeyFolder): Promise<SshKey | undefined> {
  const path = findSshKeyPath(home);
  const key = path === undefined ? undefined : await inspectSshKey(path);
  if (!key || key.publicKey.line === findPublicKey(home)?.line) return key;
  throw new Refusal(
    "invalid_input",
    `${path} is no longer the key that this home signs with. Put that key back, or point at it with \`outturn keys use-ssh\`.`,
  );
}

async function unlockSshKey(
  key: SshKey,
  passphraseFile: string | undefined,
  purpose: string,
): Promise<SigningKey> {
  const signingWith = (passphrase?: string): SigningKey => ({
    publicKey: key.publicKey,
    sign(message) {
      if (isSecurityKey(key.publicKey.type)) note("Touch your security key when it asks.");
      // With no passphrase from here, ssh-keygen has the terminal until it ends.
      return withoutProgress(() => signWithSshKey(key, message, passphrase));
    },
  });
  const { lockedFile, inAgent, publicKey } = key;
  const asksItself = inAgent || isSecurityKey(publicKey.type);
  // Even where an agent would sign without it, a script's passphrase must be the right one.
  if (lockedFile !== undefined && (passphraseFile !== undefined || !asksItself)) {
    return withPassphrase(passphraseFile, purpose, async (passphrase) =>
      (await canUnlockSshKey({ ...key, path: lockedFile }, passphrase)) ? signingWith(passphrase) : undefined,
    );
  }
  if (passphraseFile !== undefined) {
    await readPassphraseFile(passphraseFile);
    const confirmation = isSecurityKey(publicKey.type) ? "the touch" : "whatever ssh-agent asks";
    note(
      `This key has no passphrase here for --passphrase-file to match, so the only confirmation is ${confirmation}.`,
    );
    // ssh-keygen would try the text as a PIN, and a security key locks after a few wrong ones.
    return signingWith("");
  }
  // ssh-agent may sign without asking, and showing a card must never be enough to sign it.
  if (!(await askYesNo(`Use your SSH key to ${purpose}?`))) throw cancelled();
  return signingWith();
}

/** `open` gives undefined for a wrong passphrase. */
async function withPassphrase(
  passphraseFile: string | undefined,
  purpose: string,
  open: (passphrase: string) => Promise<SigningKey | undefined>,
): Promise<SigningKey> {
  for (let tries = passphraseFile === undefined ? MAX_PASSPHRASE_ATTEMPTS : 1; tries > 0; tries -= 1) {
    const passphrase = await (passphraseFile === undefined
      ? askHidden(`Passphrase to ${purpose} (Ctrl-C to cancel):`, ONE_LINE)
      : readPassphraseFile(passphraseFile));
    const key = passphrase === "" ? undefined : await open(passphrase);
    if (key) return key;
    if (passphrase !== passphrase.trim()) note("A space at its start or end counts as part of a passphrase.");
    if (tries > 1) note("That is not the passphrase. Try again.");
  }
  throw new Refusal("invalid_input", "That is not the passphrase of your key, so nothing was signed.");
}
