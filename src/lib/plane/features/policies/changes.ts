import { v7 as uuid } from "uuid";
import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { policyCreate, policyEnable, policyRemove } from "../../../protocol/kinds/policies.ts";
import { fieldsOf, type PolicyRule } from "../../../protocol/model/policy.ts";
import { loosens, notes, type SafetyNote, tightens } from "../../../protocol/model/safety.ts";
import type { Reader } from "../../../store/transaction.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import {
  digestOf,
  gatesCoveredBy,
  gatesOf,
  hasName,
  isAbove,
  requireKnownNames,
  riskLimit,
  selectedBy,
  someOf,
  whyNotCovered,
} from "./coverage.ts";
import {
  findPolicy,
  policiesOf,
  policyNamed,
  ruleOf,
  signedGatesOf,
  summarizePolicy,
  updatePolicy,
} from "./policies.ts";
import { historyForCard } from "./views.ts";

const MAX_POLICIES = 500;

/** To delegate approvals, a person must be able to give them. */
const DELEGATORS = [[oneSignerWith("approvals:delegate", "approvals:answer")]];

/** The gates that a rule reaches now, and what a signer must know of them. */
async function describeCoverage(reader: Reader, workspaceId: string, rule: PolicyRule) {
  const [all, limit] = [await gatesOf(reader, workspaceId), await riskLimit(reader, workspaceId)];
  const reached = gatesCoveredBy(rule, all);
  const tested = fieldsOf(rule);
  const open = reached
    .flatMap(({ gate }) => [...gate.binds, ...gate.free])
    .filter((field) => !tested.includes(field));
  const overLimit = reached.filter(({ gate }) => isAbove(gate.risk, limit)).map(({ name }) => name);
  const barred = new Map<string, string[]>();
  for (const gate of selectedBy(rule, all)) {
    const bar = whyNotCovered(rule, gate);
    if (bar) barred.set(bar, [...(barred.get(bar) ?? []), gate.name]);
  }
  const idle = rule.select.except?.filter((name) => !all.some((gate) => hasName(gate, name))) ?? [];
  const cautions = [
    open.length > 0 && `it does not test ${[...new Set(open)].join(", ")}`,
    ...[...barred].map(([bar, names]) => `a call at ${someOf(names)} still asks: ${bar}`),
    idle.length > 0 && `except names ${idle.join(", ")}, and no gate is called that`,
    overLimit.length > 0 &&
      `auto_approve_max_risk is ${limit}, so a call at ${someOf(overLimit)} asks until \`outturn settings set\` raises that`,
  ];
  return {
    gates: reached.map(({ name }) => name),
    skill_versions: Object.fromEntries(reached.map(({ skill, version }) => [skill.name, version])),
    cautions: cautions.flatMap((text): SafetyNote[] => (text ? [notes(text)] : [])),
  };
}

export const create = implementKind(policyCreate, {
  authority: "approvals:delegate",
  agentMayPropose: true,
  async derive(tx, rule, { workspace }) {
    const present = await findPolicy(tx, workspace.id, rule.name);
    if (present && sameJson(ruleOf(present), rule)) return { unchanged: summarizePolicy(present) };
    await requireKnownNames(tx, workspace, rule);
    if (
      !present &&
      (await policiesOf(tx, workspace.id)
        .offset(MAX_POLICIES - 1)
        .limit(1)
        .executeTakeFirst())
    )
      throw new Refusal("too_many", `This workspace has the limit of ${MAX_POLICIES} policies. Remove one.`);
    const { cautions, ...reach } = await describeCoverage(tx, workspace.id, rule);
    return {
      replaces: present ? { state: present.state, rule: ruleOf(present) } : null,
      becomes: { state: "trial" as const, ...reach },
      safety: [
        ...(present?.state === "on" ? [tightens("the rule that is on now stops passing calls")] : []),
        notes(`in trial it only records: every call asks until \`outturn policies enable ${rule.name}\``),
        ...cautions,
      ],
      signers: DELEGATORS,
    };
  },
  async apply(tx, rule, { workspace, lastSigner: last }) {
    const fresh = {
      rule: JSON.stringify(rule),
      state: "trial" as const,
      signed_gates: "{}",
      created_by: last.person.name,
      created_at: tx.now,
      trial_ended_at: null,
      enabled_by: null,
    };
    // A new rule keeps the id, and with it what the day has used of the caps.
    const row = await tx.db
      .insertInto("policies")
      .values({ id: uuid(), workspace_id: workspace.id, name: rule.name, ...fresh })
      .onConflict((conflict) => conflict.columns(["workspace_id", "name"]).doUpdateSet(fresh))
      .returningAll()
      .executeTakeFirstOrThrow();
    return summarizePolicy(row);
  },
  history: (reader, workspaceId, { change }) => historyForCard(reader, workspaceId, change),
});

export const enable = implementKind(policyEnable, {
  authority: "approvals:delegate",
  async derive(tx, { name }, { workspace }) {
    const row = await policyNamed(tx, workspace, name);
    const [rule, signed] = [ruleOf(row), signedGatesOf(row)];
    const { cautions, ...reach } = await describeCoverage(tx, workspace.id, rule);
    const added = reach.gates.filter((gate) => !(gate in signed));
    if (row.state === "on" && added.length === 0) return { unchanged: summarizePolicy(row) };
    const passing = `up to ${plural(rule.caps.per_day, "call")} a day at ${someOf(added)} will go ahead with no person's yes`;
    return {
      replaces: { state: row.state, ...(row.state === "on" && { gates: Object.keys(signed) }) },
      becomes: { state: "on" as const, ...reach, rule },
      safety: [
        added.length > 0 ? loosens(passing) : notes("it reaches no gate, so it will pass nothing"),
        ...cautions,
        notes("a gate that is added or changed later asks until the policy is turned on again"),
      ],
      signers: DELEGATORS,
    };
  },
  async apply(tx, { name }, { workspace, lastSigner: last }) {
    const row = await policyNamed(tx, workspace, name);
    const gates = gatesCoveredBy(ruleOf(row), await gatesOf(tx, workspace.id));
    const on = await updatePolicy(tx, row, {
      state: "on",
      signed_gates: JSON.stringify(Object.fromEntries(gates.map((gate) => [gate.name, digestOf(gate)]))),
      enabled_by: last.person.name,
      trial_ended_at: row.trial_ended_at ?? tx.now,
    });
    return summarizePolicy(on);
  },
  history: async (reader, workspaceId, { change, becomes }) =>
    historyForCard(reader, workspaceId, becomes.rule, await findPolicy(reader, workspaceId, change.name)),
});

export const remove = implementKind(policyRemove, {
  authority: "approvals:delegate",
  async derive(tx, { name }, { workspace }) {
    const row = await policyNamed(tx, workspace, name);
    const safety = row.state === "on" ? [tightens("the calls that it passes will ask again")] : [];
    return { replaces: { state: row.state, rule: ruleOf(row) }, safety };
  },
  async apply(tx, { name }, { workspace }) {
    const { id } = await policyNamed(tx, workspace, name);
    await tx.db.deleteFrom("policy_uses").where("policy_id", "=", id).execute();
    await tx.db.deleteFrom("policies").where("id", "=", id).execute();
    return { name };
  },
});
