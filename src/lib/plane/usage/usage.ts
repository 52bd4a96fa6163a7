import type { Usage } from "../../protocol/api/usage.ts";
import type { GatedCall } from "../../protocol/kinds/approvals.ts";
import { iso } from "../../protocol/time.ts";
import type { IntentRow } from "../../store/migrations/009-approvals.ts";
import type { Reader } from "../../store/transaction.ts";
import { agentNamed, agentsOf } from "../agents/agents.ts";
import { intentsSince, walkHistory } from "../approvals/history.ts";
import { type Caller, requireAuthority } from "../core/caller.ts";
import { gateName, gatesOf } from "../policies/reach.ts";
import { lastOf } from "../policies/replay.ts";
import { countCalls } from "./calls.ts";

/** Fewer yeses than this say little about a gate. */
const ENOUGH_TO_TELL = 5;

const UNGATED = { operation: null, act: null, risk: "high" as const };

interface PastWrite extends Pick<IntentRow, "outcome" | "used_at"> {
  /** Null for a write that was never put to a person. */
  put_at: number | null;
  decided_at: number | null;
}

class Tally {
  passed = 0;
  readonly #counts = { asks: 0, approved: 0, denied: 0, unanswered: 0, by_policy: 0 };
  readonly #waits: number[] = [];

  add({ outcome, used_at, put_at, decided_at }: PastWrite): void {
    if (used_at !== null) this.passed += 1;
    if (outcome === "policy") this.#counts.by_policy += 1;
    if (put_at === null) return;
    const answer = outcome === "watcher" ? "approved" : outcome === "denied" ? "denied" : "unanswered";
    this.#counts.asks += 1;
    this.#counts[answer] += 1;
    if (answer !== "unanswered" && decided_at !== null) this.#waits.push(Math.max(0, decided_at - put_at));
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
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

async function tallyWrites(reader: Reader, workspaceId: string, since: number, agentId: string | undefined) {
  const past = intentsSince(reader, workspaceId, since)
    .leftJoin("subjects", "subjects.id", "intents.id")
    .select(["intents.id", "intents.agent_id", "skill", "gates", "outcome", "used_at"])
    .select(["subjects.created_at as put_at", "decided_at"])
    .$if(agentId !== undefined, (query) => query.where("intents.agent_id", "=", agentId ?? ""));
  const byAgent = new Map<string, Tally>();
  const byGate = new Map<
    string,
    { about: Pick<Usage["gates"][number], "skill" | "operation" | "act" | "risk">; tally: Tally }
  >();
  for await (const writes of walkHistory(past, since)) {
    for (const write of writes) {
      entryOf(byAgent, write.agent_id, () => new Tally()).add(write);
      const met: GatedCall["gates"] = JSON.parse(write.gates);
      for (const { operation, act, risk } of met.length > 0 ? met : [UNGATED]) {
        const about = { skill: write.skill, operation, act, risk };
        const entry = entryOf(byGate, gateName(write.skill, operation ?? ""), () => ({
          about,
          tally: new Tally(),
        }));
        entry.about = about;
        entry.tally.add(write);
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

  const agents = (only ? [only] : await agentsOf(reader, workspace.id).orderBy("name").execute())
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
    const always_approved = counts.approved >= ENOUGH_TO_TELL && counts.denied === 0;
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
