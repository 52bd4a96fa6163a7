import type { Claims } from "./token-signer.ts";

/** The identities that an audit entry names for a token's holder. */
export interface Actor {
  person?: string | undefined;
  agent?: string | undefined;
  session?: string | undefined;
  token?: string | undefined;
}

export const actorOf = (claims: Claims): Actor => ({
  person: claims.person,
  agent: claims.agent,
  session: claims.use === "turn" || claims.use === "manage" ? claims.jti : undefined,
  token: claims.name,
});
