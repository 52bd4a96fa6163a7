import { Refusal } from "../../base/errors.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Claims } from "../auth/token-signer.ts";
import { findFooting } from "../features/grants/footing.ts";
import type { Presented } from "./agent-caller.ts";
import { decide } from "./decide.ts";
import type { DelegatedAct } from "./scope.ts";

/** The holder of a subject token or a delegated token. It is valid only while its person's login is. */
export async function presentedWithGrant(reader: Reader, claims: Claims) {
  const footing = await findFooting(reader, claims);
  if (!claims.via || !footing)
    throw new Refusal("invalid_token", "This plane has no record of that token's grant.");
  return {
    agent: footing.agent,
    starterId: claims.via.login,
    actor: { person: claims.person, agent: claims.agent },
    delegation: { claims, footing },
  } satisfies Presented;
}

/** Calls `decide` for a delegated token, and returns the scopes that it may use. */
export const decideDelegated = async (
  tx: Tx,
  presented: Presented,
  { audience, scopes }: Omit<DelegatedAct, "type">,
): Promise<string[]> => (await decide(tx, presented, { type: "delegated", audience, scopes })).scopes ?? [];
