import { decimalText } from "../../../base/decimal.ts";
import { DEFAULT_REPLAY_PERIOD, type PolicyView, type Replay } from "../../../protocol/api/policies.ts";
import type { PolicyRule } from "../../../protocol/model/policy.ts";
import type { PolicyRow } from "../../../store/tables/approvals.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Workspace } from "../../state/directory.ts";
import {
  gatesOf,
  isAbove,
  type NamedGate,
  requireKnownNames,
  riskLimit,
  selectedBy,
  whyNotCovered,
} from "./coverage.ts";
import { usageInLastDay } from "./ledger.ts";
import { policyNamed, ruleOf, signedGatesOf, summarizePolicy } from "./policies.ts";
import { lastOf, replay } from "./replay.ts";

const MAX_DECLINED_ON_CARD = 5;

/** All of these walk history, so they take a reader of committed state and not a transaction. */

const evidenceOf = (reader: Reader, row: PolicyRow): Promise<Replay> =>
  replay(reader, row.workspace_id, ruleOf(row), { since: row.created_at, until: row.trial_ended_at });

export async function showPolicy(reader: Reader, workspace: Workspace, name: string): Promise<PolicyView> {
  const row = await policyNamed(reader, workspace, name);
  const [rule, signed, limit] = [ruleOf(row), signedGatesOf(row), await riskLimit(reader, workspace.id)];
  const heldBack = ({ name, gate }: NamedGate) => {
    if (row.state === "on" && !(name in signed)) return "it is new or changed since the policy was turned on";
    return isAbove(gate.risk, limit) ? `auto_approve_max_risk is ${limit}` : null;
  };
  const { last, day, sum } = await usageInLastDay(reader, row.id);
  return {
    ...summarizePolicy(row),
    gates: selectedBy(rule, await gatesOf(reader, workspace.id)).map((each) => ({
      gate: each.name,
      act: each.gate.requires,
      risk: each.gate.risk,
      asks_because: whyNotCovered(rule, each) ?? heldBack(each),
    })),
    passed: {
      ever: last?.number ?? 0,
      last_day: day,
      last_day_sum: rule.caps.daily_sum ? decimalText(sum) : null,
    },
    evidence: await evidenceOf(reader, row),
  };
}

export const replayNamed = async (reader: Reader, workspace: Workspace, name: string, since: string) =>
  replay(reader, workspace.id, ruleOf(await policyNamed(reader, workspace, name)), lastOf(reader, since));

export async function replayDraft(reader: Reader, workspace: Workspace, rule: PolicyRule, since: string) {
  await requireKnownNames(reader, workspace, rule);
  return replay(reader, workspace.id, rule, lastOf(reader, since));
}

/** A card's context. It leads with the calls that people declined and the rule would pass. */
export async function historyForCard(
  reader: Reader,
  workspaceId: string,
  rule: PolicyRule,
  tried?: PolicyRow,
) {
  const past = await replay(reader, workspaceId, rule, lastOf(reader, DEFAULT_REPLAY_PERIOD));
  return {
    declined: past.declined_calls
      .slice(0, MAX_DECLINED_ON_CARD)
      .map(
        ({ at, agent, gist, declined_by }) => `by ${declined_by}, ${at.slice(0, 10)}, from ${agent}: ${gist}`,
      ),
    replay: `Over the last ${DEFAULT_REPLAY_PERIOD}: ${past.summary}`,
    still_ask: past.reasons.map(({ count, reason }) => `${count} × ${reason}`),
    ...(tried && { trial: (await evidenceOf(reader, tried)).summary }),
  };
}
