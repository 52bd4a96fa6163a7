import { Refusal } from "../../base/errors.ts";
import { HOUR } from "../../base/time.ts";
import type { Reader } from "../../store/transaction.ts";
import { findPerson, type Person, personName } from "../state/directory.ts";
import { lifetime } from "../state/settings.ts";
import { findToken, type StoredToken, tokenState } from "./token-rows.ts";

/** A token with its person, cached together. It does not depend on the time; the checks below do. */
export interface TokenOwner {
  token: StoredToken;
  /** Undefined once they are removed. */
  person: Person | undefined;
  name: string;
  loginTtl: number;
}

export const findTokenOwner = (reader: Reader, tokenId: string): Promise<TokenOwner | undefined> =>
  reader.cached(["holder", tokenId], async () => {
    const token = await findToken(reader, tokenId);
    if (!token) return undefined;
    const person = await findPerson(reader, token.person_id);
    const name = person?.name ?? (await personName(reader, token.person_id));
    return { token, person, name, loginTtl: await lifetime(reader, "login_ttl") };
  });

export const isActiveToken = (holder: TokenOwner | undefined, now: number): holder is TokenOwner =>
  holder !== undefined && tokenState(holder.token, now) === "active";

export const unknownToken = () =>
  new Refusal("invalid_token", "This plane has no record of that token. Get a new one.");

const INACTIVE_TOKEN_MESSAGES = {
  login: (state: string) => `This login was ${state === "revoked" ? "ended" : state}. Run \`outturn login\`.`,
  service: (state: string) => `This service token is ${state}. Make another with \`outturn tokens create\`.`,
  agent: (state: string) => `This agent key is ${state}. Make another with \`outturn agents keys create\`.`,
};

/** The refusal for a token that is unknown, revoked or expired. */
export const inactiveToken = (holder: TokenOwner | undefined, now: number): Refusal =>
  holder
    ? new Refusal("invalid_token", INACTIVE_TOKEN_MESSAGES[holder.token.type](tokenState(holder.token, now)))
    : unknownToken();

/** The person behind a token, who must still be on the plane. A login also ends when its key is revoked. */
export function requirePersonOf({ token, person, name }: TokenOwner): Person {
  if (!person) {
    throw new Refusal(
      "forbidden",
      `${name} has been removed from this plane. Ask an admin if that is a mistake.`,
    );
  }
  const { key } = token.terms;
  if (key !== undefined && !person.keys.some(({ fingerprint }) => fingerprint === key)) {
    throw new Refusal(
      "invalid_token",
      "The key that made this login was revoked. Run `outturn login` with another.",
    );
  }
  return person;
}

/** A login lasts from its last use. */
export function requireFreshLogin({ token, loginTtl }: TokenOwner, now: number): void {
  if (now - token.last_used_at < loginTtl) return;
  throw new Refusal("invalid_token", "This login has lapsed. Run `outturn login`.");
}

/** A login's last use is stored coarsely, so that a read seldom writes. */
export const shouldStoreLastUse = ({ token, loginTtl }: TokenOwner, now: number): boolean =>
  now - token.last_used_at > Math.min(HOUR, loginTtl / 10);
