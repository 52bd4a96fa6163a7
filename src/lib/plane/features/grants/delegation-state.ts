import type { AgentRow } from "../../../store/tables/agents.ts";
import type { SigningKeyRow } from "../../../store/tables/delegation.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Claims } from "../../auth/token-signer.ts";
import { totalSetBack } from "../../state/clock-steps.ts";
import { agentById } from "../agents/agents.ts";
import { ceilingOf } from "../agents/ceiling.ts";
import { hasClientKey } from "../agents/client-keys.ts";
import { epochOf, isDelegated } from "./delegated-tokens.ts";
import { findGrant, type Grant } from "./grants.ts";
import { signingKeys } from "./signing-keys.ts";
import { isRevoked } from "./spent.ts";

/** Everything that a subject token or a delegated token depends on, cached together. */
export interface DelegationState {
  grant: Grant;
  agent: AgentRow;
  ceiling: string[];
  epoch: string;
  setBackMs: number;
  revoked: boolean;
  /** These three are about a delegated token alone. */
  subjectRevoked: boolean;
  clientKeyRevoked: boolean;
  signingKey: SigningKeyRow | undefined;
}

const isSubjectRevoked = (reader: Reader, jti: string): Promise<boolean> =>
  reader.cached(["subject revoked", jti], () => isRevoked(reader, jti));

export const findDelegationState = (reader: Reader, claims: Claims): Promise<DelegationState | undefined> =>
  reader.cached(["delegationState", claims.jti], async () => {
    const grant = claims.via && (await findGrant(reader, claims.via.grant));
    if (!grant) return undefined;
    const agent = await agentById(reader, grant.agent_id);
    const delegated = isDelegated(claims);
    return {
      grant,
      agent,
      ceiling: await ceilingOf(reader, agent),
      epoch: await epochOf(reader, agent),
      setBackMs: await totalSetBack(reader),
      revoked: await isRevoked(reader, claims.jti),
      subjectRevoked: delegated && (await isSubjectRevoked(reader, claims.via.subject)),
      clientKeyRevoked: delegated && !(await hasClientKey(reader, agent.id, claims.via.key)),
      signingKey: delegated
        ? (await signingKeys(reader)).find(({ id }) => id === claims.signingKey)
        : undefined,
    };
  });
