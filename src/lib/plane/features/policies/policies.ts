import { iso } from "../../../base/time.ts";
import type { PolicyRule } from "../../../protocol/model/policy.ts";
import { policyInWords } from "../../../protocol/model/policy-words.ts";
import { type PageRequest, page } from "../../../store/lookup.ts";
import type { PolicyRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { type Caller, holds, notFound, requireAuthority } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";
import { digestOf, gatesOf } from "./coverage.ts";

export const policiesOf = (reader: Reader, workspaceId: string) =>
  reader.db.selectFrom("policies").selectAll().where("workspace_id", "=", workspaceId);

export const findPolicy = (reader: Reader, workspaceId: string, name: string) =>
  policiesOf(reader, workspaceId).where("name", "=", name.toLowerCase()).executeTakeFirst();

export async function policyNamed(reader: Reader, workspace: Workspace, name: string): Promise<PolicyRow> {
  const policy = await findPolicy(reader, workspace.id, name);
  if (!policy) throw notFound("policy", name, workspace, "policies");
  return policy;
}

export const ruleOf = (row: PolicyRow): PolicyRule => JSON.parse(row.rule);

export const signedGatesOf = (row: Pick<PolicyRow, "signed_gates">): Record<string, string> =>
  JSON.parse(row.signed_gates);

export function summarizePolicy(row: PolicyRow) {
  const { id, name, state, created_by, enabled_by } = row;
  const rule = ruleOf(row);
  const in_words = policyInWords(rule).join(" ");
  return { id, name, state, rule, in_words, created_by, created_at: iso(row.created_at), enabled_by };
}

export const listPolicies = (reader: Reader, workspace: Workspace, query: PageRequest) =>
  page(policiesOf(reader, workspace.id), ["name", "asc"], query, summarizePolicy);

export async function updatePolicy(tx: Tx, row: PolicyRow, changes: Partial<PolicyRow>): Promise<PolicyRow> {
  await tx.db.updateTable("policies").set(changes).where("id", "=", row.id).execute();
  return { ...row, ...changes };
}

export const turnPolicyOff = (tx: Tx, row: PolicyRow): Promise<PolicyRow> =>
  updatePolicy(tx, row, {
    state: "off",
    signed_gates: "{}",
    enabled_by: null,
    trial_ended_at: row.trial_ended_at ?? tx.now,
  });

/** This only restricts, so it needs no signature. */
export async function disablePolicy(tx: Tx, caller: Caller, name: string) {
  if (!holds(caller, "approvals:delegate")) requireAuthority(caller, "access:revoke");
  const row = await policyNamed(tx, caller.workspace, name);
  if (row.state === "off") return { ...summarizePolicy(row), changed: false };
  const off = await turnPolicyOff(tx, row);
  const about = { policy: row.name, summary: `turn off policy ${row.name}` };
  tx.record("policy.disable", { visible_to: row.workspace_id, ...caller.actor, ...about });
  return { ...summarizePolicy(off), changed: true };
}

/** A gate that changes or goes leaves every policy for good. Only a new signature brings it back. */
export async function dropChangedGates(tx: Tx, workspaceId: string): Promise<void> {
  const rows = await policiesOf(tx, workspaceId).where("state", "=", "on").execute();
  if (rows.length === 0) return;
  const digests = new Map((await gatesOf(tx, workspaceId)).map((gate) => [gate.name, digestOf(gate)]));
  for (const row of rows) {
    const signed = Object.entries(signedGatesOf(row));
    const kept = signed.filter(([name, digest]) => digests.get(name) === digest);
    if (kept.length === signed.length) continue;
    await updatePolicy(tx, row, { signed_gates: JSON.stringify(Object.fromEntries(kept)) });
    tx.record("policy.narrowed", {
      visible_to: workspaceId,
      policy: row.name,
      gates: signed.filter(([name, digest]) => digests.get(name) !== digest).map(([name]) => name),
      summary: `policy ${row.name} no longer covers gates that changed`,
    });
  }
}
