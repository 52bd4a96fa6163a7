import { LIMITS } from "../../../base/limits.ts";
import { FINGERPRINT, parsePublicKey } from "../../../crypto/ssh-keys.ts";
import { readUserText } from "../../../files/user-files.ts";

/** A public key as it was given, or from the file that was named. A key's line always has ` AAAA`. */
export const readPublicKey = async (given: string): Promise<string> =>
  /\sAAAA|^(ssh|sk|ecdsa)-|-----/.test(given)
    ? given
    : readUserText(given, LIMITS.secretBytes, "the key's file");

/** A fingerprint as it was given, or that of a public key. */
export const readFingerprint = async (given: string): Promise<string> =>
  FINGERPRINT.test(given.trim()) ? given.trim() : parsePublicKey(await readPublicKey(given)).fingerprint;
