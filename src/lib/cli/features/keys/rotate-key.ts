import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import type { Home } from "../../../client/home.ts";
import { findPublicKey, type KeyFolder, noKey } from "../../../client/key-file.ts";
import { handshakeWithPlane, logIn } from "../../../client/login.ts";
import { nextKeyFolder, promoteNextKey, retireNextKey } from "../../../client/next-key.ts";
import type { PublicKey } from "../../../crypto/ssh-keys.ts";
import { keyAdd, keyRevoke } from "../../../protocol/kinds/people.ts";
import { Operator } from "../../framework/operator.ts";
import { done, EXIT, type Outcome } from "../../framework/outcome.ts";
import { confirmedOutcome, makeChange } from "../../signing/make-change.ts";
import { requireAbleToSign, unlockKey } from "../../signing/signing-key.ts";
import { createKey, useSshKey } from "./new-key.ts";
import { ownKeys } from "./own-keys.ts";

export interface RotationFlags {
  ssh?: string | undefined;
  restart?: boolean;
  "passphrase-file"?: string | undefined;
  "new-passphrase-file"?: string | undefined;
}

/** One key signs for all of a home's planes, so each must be in reach before any is changed. */
async function planesOf(home: Home): Promise<Operator[]> {
  const profiles = home.profiles();
  const away = profiles.find((profile) => !profile.read().token_store);
  if (away || profiles.length === 0) {
    throw new Refusal(
      "not_logged_in",
      `Rotating needs a login to each plane of this home${away ? `, and profile ${away.name} has none` : ""}. ` +
        "Run `outturn login`. On an offline machine, make the new key in another OUTTURN_HOME and enrol it with `outturn people keys add --propose`.",
    );
  }
  if (process.env.OUTTURN_URL || process.env.OUTTURN_TOKEN) {
    throw new Refusal(
      "invalid_input",
      "Rotating uses this home's own logins. Unset OUTTURN_URL and OUTTURN_TOKEN.",
    );
  }
  const planes = profiles.map(({ name }) => new Operator({ profile: name }));
  for (const operator of planes) await ownKeys(operator);
  return planes;
}

async function prepareNextKey(next: KeyFolder, ssh: string | undefined, passphraseFile: string | undefined) {
  const waiting = findPublicKey(next);
  if (ssh === undefined) return waiting ?? (await createKey(next, passphraseFile)).publicKey;
  const { publicKey } = await useSshKey(next, ssh).catch((error) => {
    if (error?.code !== "already_exists") throw error;
    throw new Refusal(
      "already_exists",
      `A rotation to ${waiting?.fingerprint} is unfinished. Finish it with \`outturn keys rotate\`, or pass --restart.`,
    );
  });
  return publicKey;
}

const isEnrolled = async (operator: Operator, { line }: PublicKey) =>
  (await ownKeys(operator)).some(({ public_key }) => public_key === line);

/** A proposal that this person has signed already is waited for, and not made again. */
async function enrol(operator: Operator, { line }: PublicKey, flags: RotationFlags): Promise<Outcome> {
  const change = { name: operator.profile.read().person, key: line };
  const api = await operator.api();
  const { items } = await api.call("GET /v1/proposals", { query: { limit: LIMITS.pageMax } });
  for (const { id } of items.filter(
    ({ kind, origin }) => kind === keyAdd.kind && origin.person === change.name,
  )) {
    const proposal = await api
      .call("GET /v1/proposals/{id}", { params: { id }, query: { to_sign: true } })
      .catch(() => undefined);
    if (
      proposal &&
      sameJson(proposal.effect.change, change) &&
      proposal.context.signed_by.includes(change.name)
    ) {
      return confirmedOutcome(operator, proposal);
    }
  }
  return makeChange(operator, keyAdd, change, flags);
}

/** Each step first looks whether it is done, so a rotation that was cut short can be run again. */
export async function rotateKey(home: Home, flags: RotationFlags): Promise<Outcome> {
  const old = findPublicKey(home);
  if (!old) throw noKey(home);
  requireAbleToSign(home, flags["passphrase-file"]);
  const planes = await planesOf(home);
  if (flags.restart) retireNextKey(home);
  const next = nextKeyFolder(home);
  const passphraseFile = flags["new-passphrase-file"] ?? flags["passphrase-file"];
  const key = await prepareNextKey(next, flags.ssh, passphraseFile);
  const json = { public_key: key.line, fingerprint: key.fingerprint };
  if (key.line === old.line) {
    promoteNextKey(home);
    return { json: { ...json, changed: false }, text: done("That is your key already.") };
  }

  for (const operator of planes) {
    if (await isEnrolled(operator, key)) continue;
    const added = await enrol(operator, key, flags);
    if (added.exit !== EXIT.waiting) continue;
    const text = [
      ...(added.text ?? []),
      "Then run `outturn keys rotate` again. Your old key works until you do.",
    ];
    return { ...added, json: { ...json, ...(added.json as object) }, text };
  }

  // Logging in shows that the new key signs, and outlives the old key's logins, which end with it.
  const { sign } = await unlockKey(next, passphraseFile, "log in with the new key");
  for (const { profile, connection } of planes) {
    const { person, token_store = "file" } = profile.read();
    await logIn(profile, await handshakeWithPlane(connection), person, sign, token_store);
    const operator = new Operator({ profile: profile.name }, next);
    if (!(await isEnrolled(operator, old))) continue;
    await makeChange(
      operator,
      keyRevoke,
      { name: person, fingerprint: old.fingerprint },
      { "passphrase-file": passphraseFile },
    );
  }
  promoteNextKey(home);
  return {
    json: { ...json, changed: true, revoked: old.fingerprint },
    text: done(`You now sign with ${key.fingerprint}.`, `${old.fingerprint} is revoked.`),
  };
}
