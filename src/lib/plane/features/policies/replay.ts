import { DAY, iso, parseDuration } from "../../../base/time.ts";
import type { Replay } from "../../../protocol/api/policies.ts";
import type { GatedCall } from "../../../protocol/kinds/approvals.ts";
import type { PolicyRule } from "../../../protocol/model/policy.ts";
import type { Reader } from "../../../store/transaction.ts";
import { agentById, agentsOf } from "../agents/agents.ts";
import { walkHistory } from "../approvals/history.ts";
import { requestById } from "../approvals/requests.ts";
import { gateName, gatesOf, isAbove, riskLimit, selectedBy, whyNotCovered } from "./coverage.ts";
import { evaluatorOf, type PolicyEvaluator } from "./evaluator.ts";

const MAX_DECLINED_SHOWN = 10;

export interface Span {
  since: number;
  until?: number | null;
}

export const lastOf = (reader: Reader, duration: string): Span => ({
  since: reader.now - (parseDuration(duration) ?? 0),
});

/** The caps as they would have filled, for calls that are given in order. It says which one stops a call. */
function capsOverTime(judge: PolicyEvaluator) {
  const turns = new Map<string, number>();
  const [times, weights]: [number[], bigint[]] = [[], []];
  let [oldest, sum] = [0, 0n];
  return (session: string, at: number, weight: bigint): string | undefined => {
    for (; (times[oldest] ?? at) <= at - DAY; oldest += 1) sum -= weights[oldest] ?? 0n;
    const turn = turns.get(session) ?? 0;
    const reached = judge.capReached({ turn, day: times.length - oldest, sum }, weight);
    if (reached) return reached;
    turns.set(session, turn + 1);
    times.push(at);
    weights.push(weight);
    sum += weight;
    return undefined;
  };
}

/** What a rule makes of each set of gates that past calls met. Null for a set that it does not select. */
async function gateVerdicts(reader: Reader, workspaceId: string, rule: PolicyRule, limit: string) {
  const gates = selectedBy(rule, await gatesOf(reader, workspaceId));
  const selected = new Map(gates.map((gate) => [gate.name, gate]));
  const verdictOn = (skill: string, json: string) => {
    const met = (JSON.parse(json) as GatedCall["gates"]).map(({ operation }) =>
      selected.get(gateName(skill, operation)),
    );
    if (!met.some(Boolean)) return null;
    const bars = met.map((gate) =>
      gate ? whyNotCovered(rule, gate) : "it also meets a gate that is not selected",
    );
    return {
      bar: bars.find(Boolean),
      isOverLimit: met.some((each) => each && isAbove(each.gate.risk, limit)),
    };
  };
  const known = new Map(
    gates.map(({ skill }) => [skill.name, new Map<string, ReturnType<typeof verdictOn>>()]),
  );
  return {
    skills: [...known.keys()],
    of(skill: string, json: string) {
      const ofSkill = known.get(skill);
      if (!ofSkill?.has(json)) ofSkill?.set(json, verdictOn(skill, json));
      return ofSkill?.get(json);
    },
  };
}

async function declinedCall(reader: Reader, id: string): Promise<Replay["declined_calls"][number]> {
  const { asked_at, agent_id, gist, answered_by, reason } = await requestById(reader, id);
  const agent = (await agentById(reader, agent_id)).name;
  return { id, at: iso(asked_at), agent, gist, declined_by: answered_by, reason };
}

function sentenceFor(
  counts: Omit<Replay, "summary" | "since" | "declined_calls" | "reasons">,
  limit: string,
) {
  const { requests, would_pass, would_ask, declined, over_risk_limit } = counts;
  if (requests === 0) return "No call has come to the gates that it selects.";
  const held =
    over_risk_limit > 0
      ? ` While auto_approve_max_risk is ${limit}, ${over_risk_limit === would_pass ? "all" : over_risk_limit} of those that pass will ask all the same.`
      : "";
  return (
    `${would_pass} would have gone through, ${would_ask} would still ask, ` +
    `${declined || "none"} of those that pass ${declined > 1 ? "were" : "was"} declined by a person.${held}`
  );
}

/**
 * What a rule would have done with past writes. The workspace's risk limit is counted apart, since a
 * person who signs must see all that the rule can pass once that is raised.
 */
export async function replay(
  reader: Reader,
  workspaceId: string,
  rule: PolicyRule,
  span: Span,
): Promise<Replay> {
  const { since, until } = span;
  const limit = await riskLimit(reader, workspaceId);
  const verdicts = await gateVerdicts(reader, workspaceId, rule, limit);
  const judge = evaluatorOf(rule);
  const stoppedByCap = capsOverTime(judge);
  const counts = { requests: 0, would_pass: 0, would_ask: 0, approved: 0, declined: 0, over_risk_limit: 0 };
  const reasons = new Map<string, number>();
  const declined: string[] = [];

  const named = rule.select.agent;
  const agents = named && agentsOf(reader, workspaceId).where("name", "in", named).clearSelect().select("id");
  const past = walkHistory(reader, workspaceId, since, (intents) => {
    let calls = intents
      .select(["id", "skill", "gates", "bound", "unlisted", "session_id", "outcome", "asked_at"])
      .where("skill", "in", ["", ...verdicts.skills]);
    if (until) calls = calls.where("asked_at", "<=", until);
    return agents ? calls.where("agent_id", "in", agents) : calls;
  });
  for await (const calls of past) {
    for (const call of calls) {
      const verdict = verdicts.of(call.skill, call.gates);
      if (!verdict) continue;
      counts.requests += 1;
      const weight = verdict.bar ?? judge.weigh(call);
      const reason =
        typeof weight === "string" ? weight : stoppedByCap(call.session_id, call.asked_at, weight);
      counts[reason ? "would_ask" : "would_pass"] += 1;
      if (reason) reasons.set(reason, (reasons.get(reason) ?? 0) + 1);
      else if (call.outcome === "denied") counts.declined = declined.push(call.id);
      else if (call.outcome === "watcher" || call.outcome === "token") counts.approved += 1;
      if (!reason && verdict.isOverLimit) counts.over_risk_limit += 1;
    }
  }

  const latest = declined.slice(-MAX_DECLINED_SHOWN).reverse();
  return {
    summary: sentenceFor(counts, limit),
    since: iso(since),
    declined_calls: await Promise.all(latest.map((id) => declinedCall(reader, id))),
    ...counts,
    reasons: [...reasons].map(([reason, count]) => ({ reason, count })).sort((a, b) => b.count - a.count),
  };
}
