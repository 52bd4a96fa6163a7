import { rmSync } from "node:fs";
import { Refusal } from "../base/errors.ts";
import { readTextIfPresent, writePrivateFile } from "../files/private-files.ts";
import type { Profile } from "./home.ts";

export const loginTokenFile = (profile: Profile): string => profile.path("login.token");

const freezeTokenFile = (profile: Profile): string => profile.path("freeze.token");

const loggedOut = () => new Refusal("not_logged_in", "You are not logged in. Run `outturn login`.");

/** Loaded late, as `freeze` never needs it. The folder names the entry, so two homes share none. */
async function keychainOf({ folder: account }: Profile) {
  const { callKeychain, keychainError } = await import("./keychain.ts");
  return { account, callKeychain, keychainError };
}

/** Chooses where a login token is stored. It refuses, before anything is created, if the keychain fails. */
export async function chooseTokenStore(profile: Profile, useKeychain: boolean): Promise<"keychain" | "file"> {
  if (!useKeychain) return "file";
  const { account, callKeychain } = await keychainOf(profile);
  const probe = `${account} probe`;
  if (!(await callKeychain({ action: "set", account: probe, secret: "probe" }))) return "file";
  await callKeychain({ action: "delete", account: probe });
  return "keychain";
}

export async function saveTokens(
  profile: Profile,
  tokens: { token: string; freeze_token: string },
  store: "keychain" | "file",
) {
  writePrivateFile(freezeTokenFile(profile), tokens.freeze_token);
  if (store === "file") {
    writePrivateFile(loginTokenFile(profile), tokens.token);
  } else {
    const { account, callKeychain } = await keychainOf(profile);
    await callKeychain({ action: "set", account, secret: tokens.token });
    rmSync(loginTokenFile(profile), { force: true });
  }
  profile.save({ ...profile.read(), token_store: store });
}

export async function readLoginToken(profile: Profile): Promise<string> {
  if (profile.read().token_store !== "keychain") return readTokenFile(loginTokenFile(profile));
  const { account, callKeychain, keychainError } = await keychainOf(profile);
  const reply = await callKeychain({ action: "get", account });
  if (!reply) throw keychainError("holds this login, and cannot be reached from this shell");
  if (!reply.secret) throw keychainError("is locked, or no longer has this login");
  return reply.secret;
}

export const findFreezeToken = (profile: Profile): string | undefined =>
  readTextIfPresent(freezeTokenFile(profile))?.trim();

export function readFreezeToken(profile: Profile): string {
  profile.read();
  return readTokenFile(freezeTokenFile(profile));
}

function readTokenFile(path: string): string {
  const token = readTextIfPresent(path)?.trim();
  if (!token) throw loggedOut();
  return token;
}

/** Call this once the plane has revoked the tokens, so that one left in a locked keychain does no harm. */
export async function forgetTokens(profile: Profile): Promise<void> {
  const record = profile.read();
  profile.save({ ...record, token_store: undefined });
  for (const file of [loginTokenFile(profile), freezeTokenFile(profile)]) rmSync(file, { force: true });
  if (record.token_store !== "keychain") return;
  const { account, callKeychain } = await keychainOf(profile);
  await callKeychain({ action: "delete", account }).catch(() => {});
}
