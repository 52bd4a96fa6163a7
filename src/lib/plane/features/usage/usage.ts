import { sql } from "kysely";
import { iso } from "../../../base/time.ts";
import type { Usage } from "../../../protocol/api/usage.ts";
import type { GatedCall } from "../../../protocol/kinds/approvals.ts";
import type { ApprovalRequestRow } from "../../../store/tables/approvals.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, requireAuthority } from "../../auth/caller.ts";
import { agentNamed, agentsOf } from "../agents/agents.ts";
import { walkHistory } from "../approvals/history.ts";
import { gateName, gatesOf } from "../policies/coverage.ts";
import { lastOf } from "../policies/replay.ts";
import { countCalls } from "./calls.ts";

/** Fewer approvals than this say little about a gate. */
const MIN_APPROVALS_FOR_ADVICE = 5;

const UNGATED = { operation: null, act: null, risk: "high" as const };

const UNDECIDED = -1;

interface PastWrite extends Pick<ApprovalRequestRow, "outcome" | "used_at"> {
  /** From request to answer. Null for a write that was never put to a person. */
  wait: number | null;
}

const WAIT = sql<number | null>`(
  select case when decided_at is null then ${sql.lit(UNDECIDED)} when decided_at < created_at then 0 else decided_at - created_at end
  from subjects where subjects.id = intents.id)`;

class Tally {
  passed = 0;
  readonly #counts = { asks: 0, approved: 0, denied: 0, unanswered: 0, by_policy: 0 };
  readonly #waits: number[] = [];

  add({ outcome, used_at, wait }: PastWrite): void {
    if (used_at !== null) this.passed += 1;
    if (outcome === "policy") this.#counts.by_policy += 1;
    if (wait === null) return;
    const answer = outcome === "watcher" ? "approved" : outcome === "denied" ? "denied" : "unanswered";
    this.#counts.asks += 1;
    this.#counts[answer] += 1;
    if (answer !== "unanswered" && wait !== UNDECIDED) this.#waits.push(wait);
  }

  view() {
    const waits = Float64Array.from(this.#waits).sort();
    return {
      ...this.#counts,
      waited_ms: waits.reduce((sum, wait) => sum + wait, 0),
      median_wait_ms: waits[Math.floor(waits.length / 2)] ?? null,
    };
  }
}

function entryOf<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

interface GateTally {
  about: Pick<Usage["gates"][number], "skill" | "operation" | "act" | "risk">;
  tally: Tally;
}

async function tallyWrites(reader: Reader, workspaceId: string, since: number, agentId: string | undefined) {
  const past = walkHistory(reader, workspaceId, since, (intents) =>
    intents
      .select(["agent_id", "skill", "gates", "outcome", "used_at", WAIT.as("wait")])
      .$if(agentId !== undefined, (query) => query.where("agent_id", "=", agentId ?? "")),
  );
  const [byAgent, byGate] = [new Map<string, Tally>(), new Map<string, GateTally>()];
  function gatesMet(skill: string, json: string) {
    const met: GatedCall["gates"] = JSON.parse(json);
    return (met.length > 0 ? met : [UNGATED]).map(({ operation, act, risk }) => {
      const about = { skill, operation, act, risk };
      return {
        about,
        gate: entryOf(byGate, gateName(skill, operation ?? ""), () => ({ about, tally: new Tally() })),
      };
    });
  }
  const known = new Map<string, Map<string, ReturnType<typeof gatesMet>>>();
  for await (const writes of past) {
    for (const write of writes) {
      const { skill, gates } = write;
      entryOf(byAgent, write.agent_id, () => new Tally()).add(write);
      const ofSkill = entryOf(known, skill, () => new Map());
      for (const { about, gate } of entryOf(ofSkill, gates, () => gatesMet(skill, gates))) {
        gate.about = about;
        gate.tally.add(write);
      }
    }
  }
  return { byAgent, byGate };
}

const busiestFirst = (a: { asks: number; calls: number }, b: typeof a) =>
  b.asks - a.asks || b.calls - a.calls;

/** It walks history, so it takes a reader of committed state and not a transaction. */
export async function usageOf(
  reader: Reader,
  caller: Caller,
  query: { since: string; agent?: string | undefined; limit?: number | undefined },
): Promise<Usage> {
  requireAuthority(caller, "audit:read");
  const { workspace } = caller;
  const { since } = lastOf(reader, query.since);
  const only = query.agent ? await agentNamed(reader, workspace, query.agent) : undefined;
  const calls = await countCalls(reader, workspace.id, since, only?.name);
  const { byAgent, byGate } = await tallyWrites(reader, workspace.id, since, only?.id);
  const published = await gatesOf(reader, workspace.id);
  const open = new Set(published.filter(({ gate }) => gate.auto === "allowed").map(({ name }) => name));

  const agents = (
    only
      ? [only]
      : await agentsOf(reader, workspace.id).clearSelect().select(["id", "name"]).orderBy("name").execute()
  )
    .filter(({ id, name }) => byAgent.has(id) || calls.has(name))
    .map(({ id, name }) => {
      const { reads, writes } = calls.get(name) ?? { reads: 0, writes: 0 };
      return {
        agent: name,
        calls: reads + writes,
        reads,
        writes,
        ...(byAgent.get(id) ?? new Tally()).view(),
      };
    });
  const gates = [...byGate].map(([name, { about, tally }]) => {
    const counts = tally.view();
    const always_approved = counts.approved >= MIN_APPROVALS_FOR_ADVICE && counts.denied === 0;
    return { ...about, calls: tally.passed, ...counts, always_approved, policy_allowed: open.has(name) };
  });
  const { limit = Number.POSITIVE_INFINITY } = query;
  return {
    since: iso(since),
    agents: agents.sort(busiestFirst).slice(0, limit),
    gates: gates.sort(busiestFirst).slice(0, limit),
    more: Math.max(agents.length, gates.length) > limit,
  };
}
