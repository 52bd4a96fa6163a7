import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import type { Classification } from "../../skills/match.ts";
import type { Reader } from "../../store/transaction.ts";
import type { Claims } from "../auth/token-signer.ts";
import { ceilingOf } from "../features/agents/ceiling.ts";
import { type DelegatedClaims, isDelegated } from "../features/grants/delegated-tokens.ts";
import type { DelegationState } from "../features/grants/delegation-state.ts";
import { grantState, grantsBetween, intersectScopes } from "../features/grants/grants.ts";
import { isTrusted } from "../features/grants/signing-keys.ts";
import type { AgentCaller } from "./agent-caller.ts";

/** A subject token or a delegated token, and the grant behind it. */
export interface Delegation {
  claims: Claims;
  state: DelegationState;
}

/** To use a grant at a resource server. With no `scopes`, whichever of them can be used now. */
export interface DelegatedAction {
  type: "delegated";
  audience: string;
  scopes?: string[] | undefined;
}

const invalidToken = (cause: string) => new Refusal("invalid_token", cause);

function requireValidDelegatedToken(
  { exp, via }: DelegatedClaims,
  delegationState: DelegationState,
  now: number,
): void {
  if (via.epoch !== delegationState.epoch) {
    throw new Refusal("turn_ended", "A freeze or a suspension ended this token. Exchange for a new one.");
  }
  const setBackSince = delegationState.setBackMs - (via.set_back_ms ?? 0);
  if (exp * SECOND - setBackSince <= now)
    throw invalidToken("This token has expired. Exchange for a new one.");
  if (delegationState.subjectRevoked) throw invalidToken("This token's subject token was revoked.");
  if (delegationState.clientKeyRevoked) throw invalidToken("This token's client key was revoked.");
  if (!delegationState.signingKey || !isTrusted(delegationState.signingKey, now)) {
    throw invalidToken("The key that signed this token was revoked. Exchange for a new one.");
  }
}

/** The scope step: person ∩ ceiling ∩ `granted` must hold all of `wanted`, or without it, anything. */
function usableScopes(
  { person, agent }: AgentCaller,
  ceiling: string[],
  granted: string[],
  wanted?: string[],
) {
  if (!person) {
    throw new Refusal("scope_denied", "This call needs a person's grant, and a trigger runs for nobody.");
  }
  const { usable, obstacle } = intersectScopes(person, agent, ceiling, wanted ?? granted);
  if (obstacle && (wanted || usable.length === 0)) throw new Refusal("scope_denied", obstacle);
  const missing = usable.find((scope) => !granted.includes(scope));
  if (missing === undefined) return usable;
  throw new Refusal(
    "scope_denied",
    `Agent ${agent.name} has no grant of ${missing} from ${person.name} here. ` +
      "They can make one with `outturn grants create`.",
  );
}

/** The scopes that a token's holder may use at an audience, now. */
export function requireDelegated(caller: AgentCaller, act: DelegatedAction, now: number): string[] {
  if (!caller.delegation) throw new Refusal("wrong_audience", "That token carries no grant.");
  const { claims, state: delegationState } = caller.delegation;
  const { grant } = delegationState;
  const state = grantState(grant, now);
  if (state !== "active") throw invalidToken(`The grant is ${state}. Ask ${claims.person} for another.`);
  if (delegationState.revoked) throw invalidToken("This token was revoked.");
  if (isDelegated(claims)) requireValidDelegatedToken(claims, delegationState, now);
  if (!grant.audiences.includes(act.audience)) {
    const named = grant.audiences.join(", ") || "the gateway only";
    throw new Refusal("invalid_target", `The grant is for ${named}. A resource is compared exactly.`);
  }
  return usableScopes(
    caller,
    delegationState.ceiling,
    isDelegated(claims) ? claims.scopes : grant.scopes,
    act.scopes,
  );
}

export const scopesNeededBy = ({ operations }: Classification): string[] =>
  operations.flatMap(({ scope }) => scope ?? []);

/** For a call whose skill names scopes: the grants, from the person that the agent runs for, that allow it. */
export async function requireScopes(reader: Reader, caller: AgentCaller, scopes: string[]) {
  if (scopes.length === 0) return undefined;
  const active = caller.person ? await grantsBetween(reader, caller.person.id, caller.agent.id) : [];
  const giving = scopes.flatMap((scope) => active.find((grant) => grant.scopes.includes(scope)) ?? []);
  const granted = giving.flatMap((grant) => grant.scopes);
  const ceiling = await ceilingOf(reader, caller.agent);
  return { scopes: usableScopes(caller, ceiling, granted, scopes), grants: [...new Set(giving)] };
}
