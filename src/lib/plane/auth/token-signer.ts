import { createPublicKey, type KeyObject } from "node:crypto";
import { jwtVerify, SignJWT } from "jose";
import { LRUCache } from "lru-cache";
import { Refusal } from "../../base/errors.ts";
import { hasCanonicalSignature } from "../../crypto/jwt.ts";
import { ADMIN_AGENT } from "../../protocol/model/names.ts";

/** Stands for every resource server's URL. A delegated token names its own in `resource`. */
export const RESOURCE_SERVER = "a resource server";

/** What each token is for, and so the one audience that takes it. */
const AUDIENCES = {
  login: "outturn:api",
  freeze: "outturn:api",
  service: "outturn:api",
  agent: "outturn:gateway",
  turn: "outturn:gateway",
  manage: "outturn:manage",
  subject: "outturn:exchange",
  delegated: RESOURCE_SERVER,
} as const;

export type TokenUse = keyof typeof AUDIENCES;

export type Audience = (typeof AUDIENCES)[TokenUse];

/**
 * A token says only who holds it. Whether it still counts, and what it may do, is looked up by `jti`
 * on each request. The names are for the audit log, which must say whose token was refused.
 */
export interface Claims {
  aud: string;
  use: TokenUse;
  /** Its row in `tokens`, or for a turn or manage token its session. */
  jti: string;
  workspace?: string;
  /** The person's id. */
  sub?: string;
  person?: string;
  agent?: string;
  /** A service token's name. */
  name?: string;
  /** In a management turn's token: the manage token, sealed to the gateway, in base64. */
  sealed?: string;
  /** In a subject or delegated token: the grant and the login that it ends with. */
  via?: { grant: string; login: string };
}

/** Whose share of a limit a request counts against. An agent has one, however many sessions it starts. */
export const callerKeyOf = ({ workspace, agent, person, name }: Claims): string =>
  agent === undefined || agent === ADMIN_AGENT
    ? `${workspace} ${agent} ${person} ${name}`
    : `${workspace} ${agent}`;

/** Gives the claims of a delegated token, which has keys of its own, if this plane signed it. */
type DelegatedReader = (token: string) => Promise<Claims | undefined>;

const TYPE = "outturn+jwt";

export class TokenSigner {
  readonly #privateKey: KeyObject;
  readonly #publicKey: KeyObject;
  readonly #readDelegated: DelegatedReader;
  /** Caches the signature check alone, whose result can never change. */
  readonly #verified = new LRUCache<string, { token: string; claims: Claims }>({ max: 50_000 });

  constructor(privateKey: KeyObject, readDelegated: DelegatedReader) {
    this.#readDelegated = readDelegated;
    this.#privateKey = privateKey;
    this.#publicKey = createPublicKey(privateKey);
  }

  sign(claims: Omit<Claims, "aud">): Promise<string> {
    return new SignJWT({ ...claims, aud: AUDIENCES[claims.use] })
      .setProtectedHeader({ alg: "EdDSA", typ: TYPE })
      .setIssuedAt()
      .sign(this.#privateKey);
  }

  /** Checks that this plane signed the token. The caller must still check its audience and that it is active. */
  async verify(token: string | undefined): Promise<Claims> {
    if (!token) {
      throw new Refusal(
        "not_logged_in",
        "No token came with the request. Send one as `Authorization: Bearer`.",
      );
    }
    // Hashing a whole token would cost more than the rest of this.
    const tail = token.slice(-24);
    const known = this.#verified.get(tail);
    if (known?.token === token) return known.claims;
    const claims = (await this.#readDelegated(token)) ?? (await this.#readOwn(token));
    if (!claims) {
      throw new Refusal(
        "invalid_token",
        "This plane did not issue that token. Check that it is whole, or run `outturn login`.",
      );
    }
    this.#verified.set(tail, { token, claims });
    return claims;
  }

  async claimsIfValid(token: string | undefined): Promise<Claims | undefined> {
    return token === undefined ? undefined : this.verify(token).catch(() => undefined);
  }

  async #readOwn(token: string): Promise<Claims | undefined> {
    const options = { algorithms: ["EdDSA"], typ: TYPE };
    const verified = await jwtVerify<Claims>(token, this.#publicKey, options).catch(() => undefined);
    return hasCanonicalSignature(token) ? verified?.payload : undefined;
  }
}

export function requireAudience(claims: Claims, audience: Audience): void {
  if (claims.aud === audience) return;
  throw new Refusal(
    "wrong_audience",
    `That token is for ${claims.aud}, and this route takes only one for ${audience}.`,
  );
}
