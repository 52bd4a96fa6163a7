import { hashOf } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { fieldsOf, type PolicyRule } from "../../../protocol/model/policy.ts";
import { type Gate, RISKS, type Risk, type Skill } from "../../../skills/skill.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Workspace } from "../../state/directory.ts";
import { setting } from "../../state/settings.ts";
import { agentNamed } from "../agents/agents.ts";
import { activeSkillOf } from "../skills/active-skills.ts";
import { skillsOf } from "../skills/skills.ts";

/** Which of a workspace's gates a rule reaches. */

export interface NamedGate {
  name: string;
  skill: Skill;
  version: number;
  operation: string;
  gate: Gate;
}

export const gateName = (skill: string, operation: string): string => `${skill}/${operation}`;

/** It changes with anything that lets other calls come to the gate, and not with prose. */
export const digestOf = ({ gate, skill: { hosts, tools, shell_tools } }: NamedGate): string =>
  hashOf({ gate, hosts, tools, shell_tools });

export const gatesOf = (reader: Reader, workspaceId: string): Promise<NamedGate[]> =>
  reader.cached(`gates ${workspaceId}`, async () => {
    const gates: NamedGate[] = [];
    for (const row of await skillsOf(reader, workspaceId).orderBy("name").execute()) {
      const { skill } = await activeSkillOf(reader, row);
      for (const { name: operation, gate } of skill.operations)
        if (gate)
          gates.push({ name: gateName(row.name, operation), skill, version: row.version, operation, gate });
    }
    return gates;
  });

/** `limit` may be `none`, which every risk is above. */
export const isAbove = (risk: Risk, limit: string): boolean =>
  RISKS.indexOf(risk) > (RISKS as readonly string[]).indexOf(limit);

export const riskLimit = (reader: Reader, workspaceId: string): Promise<string> =>
  setting(reader, "auto_approve_max_risk", workspaceId);

const isAmong = (names: string[] | undefined, name: string): boolean => names?.includes(name) ?? true;

/** An exclusion holds in any letter case, so that a typo in it cannot widen a policy. */
export const hasName = ({ gate, operation, name }: NamedGate, excepted: string): boolean =>
  [gate.requires, operation, name].some((each) => each.toLowerCase() === excepted.toLowerCase());

export const selectedBy = ({ select }: PolicyRule, gates: NamedGate[]): NamedGate[] =>
  gates.filter(
    (each) =>
      isAmong(select.act, each.gate.requires) &&
      isAmong(select.operation, each.operation) &&
      isAmong(select.skill, each.skill.name) &&
      !select.except?.some((excepted) => hasName(each, excepted)),
  );

const unboundAt = (rule: PolicyRule, { gate }: NamedGate): string[] =>
  fieldsOf(rule).filter((field) => !gate.binds.includes(field));

/** Why a rule cannot cover a gate that it selects. */
export function whyNotCovered(rule: PolicyRule, named: NamedGate): string | undefined {
  const { auto, risk } = named.gate;
  if (auto === "never") return "its gate says auto: never";
  if (isAbove(risk, rule.select.max_risk ?? "high")) return "its risk is above the policy's max_risk";
  const unbound = unboundAt(rule, named);
  return unbound.length > 0 ? `its gate does not bind ${unbound.join(", ")}` : undefined;
}

export const gatesCoveredBy = (rule: PolicyRule, gates: NamedGate[]): NamedGate[] =>
  selectedBy(rule, gates).filter((each) => whyNotCovered(rule, each) === undefined);

export function someOf(names: string[], most = 12): string {
  const distinct = [...new Set(names)];
  const more = distinct.length > most ? ` and ${distinct.length - most} more` : "";
  return `${distinct.slice(0, most).join(", ") || "none"}${more}`;
}

/** Refuses a rule that names what is not there, since that is probably a typo and would silently pass nothing. */
export async function requireKnownNames(
  reader: Reader,
  workspace: Workspace,
  rule: PolicyRule,
): Promise<void> {
  const invalid = (message: string) => new Refusal("invalid_input", message);
  const gates = await gatesOf(reader, workspace.id);
  const known = {
    act: gates.map(({ gate }) => gate.requires),
    operation: gates.map(({ operation }) => operation),
    skill: gates.map(({ skill }) => skill.name),
  };
  for (const key of ["act", "operation", "skill"] as const) {
    const stray = rule.select[key]?.find((name) => !known[key].includes(name));
    if (stray) throw invalid(`select.${key}: no gate here has ${stray}. There are: ${someOf(known[key])}.`);
  }
  for (const name of rule.select.agent ?? [])
    if ((await agentNamed(reader, workspace, name)).name !== name)
      throw invalid("select.agent: give an agent's name, and not its id.");

  const selected = selectedBy(rule, gates);
  if (selected.length === 0) throw invalid("select: no gate fits all of it. See `outturn skills show`.");
  if (selected.some((each) => unboundAt(rule, each).length === 0)) return;
  const bound = selected.flatMap(({ gate }) => gate.binds);
  const unbound = fieldsOf(rule).filter((field) => !bound.includes(field));
  throw invalid(
    `A policy can test only bound fields, and no gate that it selects binds ${unbound.join(", ") || "all of these"}. ` +
      `They bind: ${someOf(bound)}.`,
  );
}
