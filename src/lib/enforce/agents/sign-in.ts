// A refresh token is often good only once, so a program in a sandbox and the same program outside must
// share it. Their file cannot be shared: a sign-in that was written inside could be another account's, and
// bring that account's settings. So the token stays outside, and only the provider's replies change the file.
import { realpathSync } from "node:fs";
import { type JsonObject, objectIn, textOf } from "../../base/json-values.ts";
import { SECOND } from "../../base/time.ts";
import { writePrivateFile } from "../../files/private-files.ts";
import { jsonText, readJsonObject } from "./own-files.ts";

/** What a program in a sandbox has in place of its refresh token. */
export const REFRESH_PLACEHOLDER = "kept-outside-by-outturn";

/** Where a program keeps its subscription's OAuth tokens. */
export interface SignIn {
  file: string;
  /** The file's usual place in a home. */
  usualPath: string;
  tokenUrl: string;
  /** The key of the object that holds them, unless they are at the top of the file. */
  section?: string;
  /** The file's other keys that the program needs. It can hold sign-ins to other services too. */
  alsoCopied?: string[];
  /** The tokens' keys. The expiry is in milliseconds since 1970. */
  keys: { access: string; refresh: string; id?: string; expiry?: string };
}

const tokensIn = ({ section }: SignIn, saved: JsonObject) => (section ? objectIn(saved[section]) : saved);

/** Empty if nobody is signed in. It is read afresh, since the program outside may have used it. */
export const refreshTokenOf = (signIn: SignIn): string =>
  textOf(tokensIn(signIn, readJsonObject(signIn.file))[signIn.keys.refresh]);

/**
 * What a sandbox gets of a sign-in: `files` for its home, and `signIn` if the run must refresh it.
 * With a sealed key the file is emptied, in case an earlier run had a sign-in.
 */
export function signInInside(
  signIn: SignIn,
  isSealed: boolean,
): { files: Record<string, string>; signIn?: SignIn | undefined } {
  const { file, usualPath, section, alsoCopied = [], keys } = signIn;
  if (isSealed) return { files: { [usualPath]: "{}\n" } };
  const saved = readJsonObject(file);
  const tokens = tokensIn(signIn, saved);
  const canRefresh = Boolean(tokens[keys.refresh]);
  if (canRefresh) tokens[keys.refresh] = REFRESH_PLACEHOLDER;
  const copy = Object.entries(saved).filter(([key]) => !section || [section, ...alsoCopied].includes(key));
  // With nothing to copy, a sign-in that was made inside stays.
  const files = copy.length > 0 ? { [usualPath]: jsonText(Object.fromEntries(copy)) } : {};
  return { files, signIn: canRefresh ? signIn : undefined };
}

/** Saves the token URL's reply, as the program itself would. */
export function saveTokens(signIn: SignIn, reply: JsonObject): void {
  const saved = readJsonObject(signIn.file);
  const { access, refresh, id, expiry } = signIn.keys;
  const fresh = [
    [access, textOf(reply.access_token)],
    [refresh, textOf(reply.refresh_token)],
    [id, textOf(reply.id_token)],
    [expiry, Date.now() + Number(reply.expires_in) * SECOND],
  ];
  Object.assign(tokensIn(signIn, saved), Object.fromEntries(fresh.filter(([key, value]) => key && value)));
  writePrivateFile(realpathSync(signIn.file), jsonText(saved));
}
