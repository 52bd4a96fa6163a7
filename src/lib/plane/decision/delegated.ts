import { Refusal } from "../../base/errors.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Claims } from "../auth/token-signer.ts";
import { findDelegationState } from "../features/grants/delegation-state.ts";
import type { PresentedCredentials } from "./agent-caller.ts";
import { decide } from "./decide.ts";
import type { DelegatedAction } from "./scope.ts";

/** The holder of a subject token or a delegated token. It is valid only while its person's login is. */
export async function presentedWithGrant(reader: Reader, claims: Claims) {
  const delegationState = await findDelegationState(reader, claims);
  if (!claims.via || !delegationState)
    throw new Refusal("invalid_token", "This plane has no record of that token's grant.");
  return {
    agent: delegationState.agent,
    tokenId: claims.via.login,
    actor: { person: claims.person, agent: claims.agent },
    delegation: { claims, state: delegationState },
  } satisfies PresentedCredentials;
}

/** Calls `decide` for a delegated token, and returns the scopes that it may use. */
export const decideDelegated = async (
  tx: Tx,
  presented: PresentedCredentials,
  { audience, scopes }: Omit<DelegatedAction, "type">,
): Promise<string[]> => (await decide(tx, presented, { type: "delegated", audience, scopes })).scopes ?? [];
