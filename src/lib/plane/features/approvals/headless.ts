import { randomBytes } from "node:crypto";
import { sha256Hex } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { formatDuration, iso } from "../../../base/time.ts";
import { approvalIssue, type GatedCall, requirePlainTarget } from "../../../protocol/kinds/approvals.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { findById } from "../../../store/lookup.ts";
import type { AllowanceRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { type Caller, holds, notFound, requireAuthority } from "../../auth/caller.ts";
import type { Write } from "../../gates/write.ts";
import { implementKind } from "../../signing/kind.ts";
import type { Workspace } from "../../state/directory.ts";
import { refuseIfFrozen } from "../../state/frozen.ts";
import { lifetime } from "../../state/settings.ts";
import { agentNamed } from "../agents/agents.ts";
import { activeSkillOf } from "../skills/active-skills.ts";
import { skillNamed, skillsOf } from "../skills/skills.ts";
import { endAllowances, findAllowance, grantAllowance, isUsable, spendAllowance } from "./allowances.ts";
import type { Requester } from "./requests.ts";

const PREFIX = "outturn_yes_";

interface HeadlessTokenTerms {
  skill: NonNullable<GatedCall["skill"]>;
  action: string;
  target: string;
}

export const isHeadlessToken = (confirmation: string): boolean => confirmation.startsWith(PREFIX);

/** The one skill that has this act with a target, and its operations that do. */
async function findAct(reader: Reader, workspace: Workspace, action: string, skillName?: string) {
  const rows = skillName
    ? [await skillNamed(reader, workspace, skillName)]
    : await skillsOf(reader, workspace.id).orderBy("name").execute();
  const found = [];
  for (const row of rows) {
    const operations = (await activeSkillOf(reader, row)).skill.operations.flatMap(
      ({ name, gate, target }) =>
        gate?.requires === action && target !== null ? { name, target_field: target, risk: gate.risk } : [],
    );
    if (operations.length > 0) found.push({ row, operations });
  }
  const [only, ...others] = found;
  if (only && others.length === 0) return only;
  throw new Refusal(
    only ? "invalid_input" : "not_found",
    only
      ? `Skills ${found.map(({ row }) => row.name).join(" and ")} each have the act ${action}. Pass --skill.`
      : `No operation with a target has a gate that requires ${action}. See \`outturn skills show\`.`,
  );
}

export const issueHeadlessToken = implementKind(approvalIssue, {
  authority: "approvals:answer",
  secretResult: true,
  async derive(tx, { agent: name, action, target, skill }, { workspace }) {
    requirePlainTarget(target);
    const agent = await agentNamed(tx, workspace, name);
    await refuseIfFrozen(tx, workspace.id, agent.id);
    if (agent.state !== "active")
      throw new Refusal(
        "agent_inactive",
        `Agent ${agent.name} is ${agent.state}, so it could not use a token.`,
      );
    const { row, operations } = await findAct(tx, workspace, action, skill);
    const fields = [...new Set(operations.map(({ target_field }) => target_field))].join(" or ");
    return {
      becomes: {
        skill: { name: row.name, version: row.version },
        operations,
        lasts: formatDuration(await lifetime(tx, "approval_ttl", workspace.id)),
      },
      safety: [
        loosens(`only ${fields} is fixed: every other field is open, and nobody will see the call first`),
        notes("the first use spends the token, even a wrong one"),
        ...(row.writes === "off" ? [notes(`writes are off for ${row.name}, so it cannot be used yet`)] : []),
      ],
    };
  },
  async apply(tx, { agent, action, target }, applying) {
    const token = PREFIX + randomBytes(32).toString("hex");
    const terms: HeadlessTokenTerms = { skill: applying.effect.becomes.skill, action, target };
    const { id, expires_at } = await grantAllowance(tx, applying, {
      agent_id: (await agentNamed(tx, applying.workspace, agent)).id,
      opens: sha256Hex(token),
      terms: JSON.stringify(terms),
      uses_left: 1,
    });
    return { id, token, expires_at: iso(expires_at) };
  },
});

/** This only restricts, so it needs no signature. */
export async function revokeToken(tx: Tx, caller: Caller, reference: string) {
  if (!holds(caller, "approvals:answer")) requireAuthority(caller, "access:revoke");
  const { workspace, actor } = caller;
  const tokens = tx.db
    .selectFrom("allowances")
    .selectAll()
    .where("workspace_id", "=", workspace.id)
    .where("terms", "is not", null);
  const token = await findById(tokens, reference);
  if (!token) throw notFound("headless token", reference, workspace, "proposals");
  const { id } = token;
  const changed = isUsable(token, tx.now);
  if (changed) {
    await endAllowances(tx, { id });
    tx.record("approval.revoked", {
      visible_to: workspace.id,
      ...actor,
      subject: id,
      summary: "revoke a headless token",
    });
  }
  return { id, changed };
}

const invalid = (cause: string): Refusal =>
  new Refusal(
    "invalid_confirmation",
    `${cause} Ask a person for a new one, or leave it out to request an approval.`,
  );

/** Spends the token, and then throws unless it was for this very act and target. */
export async function spendHeadlessToken(
  tx: Tx,
  { agent }: Requester,
  write: Write,
  token: string,
): Promise<AllowanceRow> {
  const allowance = await findAllowance(tx, sha256Hex(token));
  if (!allowance?.terms)
    throw invalid(
      "That token is spent, revoked or expired, its signer can no longer approve, or it was never issued.",
    );
  await spendAllowance(tx, allowance);
  const { skill, action, target }: HeadlessTokenTerms = JSON.parse(allowance.terms);
  const { call, targets, isWithinGates } = write;
  const isForThisAct =
    isWithinGates &&
    allowance.agent_id === agent.id &&
    skill.name === call.skill?.name &&
    skill.version === call.skill.version &&
    call.gates.every(({ act }) => act === action);
  if (!isForThisAct)
    throw invalid("That token was for another agent, act or version of the skill. It is now spent.");
  if (targets.some((each) => requirePlainTarget(each ?? "") !== target))
    throw invalid("That token was for another target. It is now spent.");
  return allowance;
}
