import { LRUCache } from "lru-cache";
import { DAY } from "../../../base/time.ts";
import type { GatedCall } from "../../../protocol/kinds/approvals.ts";
import type { PolicyRule } from "../../../protocol/model/policy.ts";
import type { ApprovalRequestRow, PolicyRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Requester } from "../approvals/requests.ts";
import { gateName, gatesCoveredBy, gatesOf, isAbove, riskLimit } from "./coverage.ts";
import { evaluatorOf, type PolicyEvaluator } from "./evaluator.ts";
import { countAgainstCaps } from "./ledger.ts";
import { policiesOf, signedGatesOf } from "./policies.ts";

/** By a rule's stored text, which is all that they depend on, so a change of state leaves them. */
const evaluators = new LRUCache<string, { rule: PolicyRule; judge: PolicyEvaluator }>({
  maxSize: 4_000_000,
  sizeCalculation: (_, text) => text.length,
  memoMethod(text) {
    const rule: PolicyRule = JSON.parse(text);
    return { rule, judge: evaluatorOf(rule) };
  },
});

type LoadedPolicy = Pick<PolicyRow, "id" | "name" | "rule" | "signed_gates">;

const policiesIn = (reader: Reader, workspaceId: string, state: "trial" | "on"): Promise<LoadedPolicy[]> =>
  reader.cached([`policies ${state}`, workspaceId], () =>
    policiesOf(reader, workspaceId)
      .clearSelect()
      .select(["id", "name", "rule", "signed_gates"])
      .where("state", "=", state)
      .orderBy("name")
      .execute(),
  );

/**
 * The policies that each cover all of these gates. A trial follows the gates as they are. A policy
 * that is on keeps to those that were signed for.
 */
const policiesCovering = (reader: Reader, workspaceId: string, state: "trial" | "on", names: string[]) =>
  reader.cached(`policies ${state} ${workspaceId} ${names.join(" ")}`, async () => {
    const rows = names.length > 0 ? await policiesIn(reader, workspaceId, state) : [];
    const gates =
      rows.length > 0 ? (await gatesOf(reader, workspaceId)).filter(({ name }) => names.includes(name)) : [];
    return rows.flatMap((row) => {
      const { rule, judge } = evaluators.memo(row.rule);
      const reached = gatesCoveredBy(rule, gates).map(({ name }) => name);
      const covers = (name: string) =>
        reached.includes(name) && (state === "trial" || name in signedGatesOf(row));
      return names.every(covers) ? { row, rule, judge } : [];
    });
  });

/** The policies that the call fits, caps aside. One policy must cover every gate that matched. */
async function matchingPolicies(
  reader: Reader,
  state: "trial" | "on",
  requester: Requester,
  call: GatedCall,
  requestRow: ApprovalRequestRow,
) {
  const gates = call.gates.map(({ operation }) => gateName(requestRow.skill, operation));
  return (await policiesCovering(reader, requester.workspace.id, state, gates)).flatMap(
    ({ row, rule, judge }) => {
      if (rule.select.agent?.includes(requester.agent.name) === false) return [];
      const weight = judge.weigh(requestRow);
      return typeof weight === "string" ? [] : { row, judge, weight };
    },
  );
}

const wasRecentlyDenied = async (reader: Reader, { fingerprint }: ApprovalRequestRow): Promise<boolean> =>
  (await reader.db
    .selectFrom("intents")
    .select("id")
    .where("fingerprint", "=", fingerprint)
    .where("open_until", ">", reader.now - DAY)
    .where("outcome", "=", "denied")
    .limit(1)
    .executeTakeFirst()) !== undefined;

/** The first policy, by name, that passes the call. The call has then been counted against its caps. */
export async function passByPolicy(
  tx: Tx,
  requester: Requester,
  call: GatedCall,
  requestRow: ApprovalRequestRow,
): Promise<LoadedPolicy | undefined> {
  const limit = await riskLimit(tx, requester.workspace.id);
  if (call.gates.some(({ risk }) => isAbove(risk, limit))) return undefined;
  const candidates = await matchingPolicies(tx, "on", requester, call, requestRow);
  // A call that a person denied must not pass by policy when it is repeated.
  if (candidates.length === 0 || (await wasRecentlyDenied(tx, requestRow))) return undefined;
  for (const { row, judge, weight } of candidates)
    if (await countAgainstCaps(tx, row.id, judge, requester.session.id, weight)) return row;
  return undefined;
}

/** All that a policy in trial does with a call that is being put to a person. */
export async function recordTrials(
  tx: Tx,
  requester: Requester,
  call: GatedCall,
  requestRow: ApprovalRequestRow,
): Promise<void> {
  const { agent, person, session, workspace } = requester;
  for (const { row } of await matchingPolicies(tx, "trial", requester, call, requestRow)) {
    tx.record("policy.trial", {
      visible_to: workspace.id,
      agent: agent.name,
      person: person?.name,
      session: session.id,
      subject: requestRow.id,
      policy: row.name,
      summary: `policy ${row.name}, in trial, fits this request`,
    });
  }
}
