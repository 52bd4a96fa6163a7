import { resolve } from "node:path";
import { Args } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import { findAgentKey, noAgentKey } from "../../client/agent-keys.ts";
import type { AgentProgram } from "../../enforce/agents/agent-program.ts";
import { claudeCode } from "../../enforce/agents/claude-code/program.ts";
import { AGENT_PROGRAMS } from "../../enforce/agents/programs.ts";
import { governsTool } from "../../skills/overlap.ts";
import type { Operator } from "../framework/operator.ts";
import { findListed } from "./setup/steps.ts";

export const programArg = Args.string({
  description: "The agent program",
  options: AGENT_PROGRAMS.map(({ name }) => name),
  default: claudeCode.name,
  ignoreStdin: true,
});

export const programNamed = (name: string): AgentProgram =>
  AGENT_PROGRAMS.find((program) => program.name === name) ?? claudeCode;

export const settingsOf = (program: AgentProgram, given: string | undefined): string =>
  resolve(given ?? program.defaultSettings());

async function requireGovernedShell(operator: Operator, { title, shellTool, skill }: AgentProgram) {
  const api = await operator.api();
  const governing = await findListed(
    (cursor) => api.call("GET /v1/skills", { query: { cursor } }),
    (each) => governsTool(each, shellTool),
  );
  if (governing) return;
  throw new Refusal(
    "invalid_input",
    `No skill governs ${shellTool}, which is ${title}'s shell, so the hook was not installed. ` +
      `Run \`outturn skills publish builtin:${skill} --writes\` first.`,
  );
}

export async function installHook(
  operator: Operator,
  program: AgentProgram,
  { agent, wait, ...given }: { agent: string; wait: number; settings?: string | undefined },
) {
  if (!findAgentKey(operator.profile, operator.workspace, agent)) throw noAgentKey(agent);
  const installation = { agent, settings: settingsOf(program, given.settings), operator, waitMs: wait };
  const changed = !(await program.hasHook(installation));
  await requireGovernedShell(operator, program);
  if (changed) await program.installHook(installation);
  return { settings: installation.settings, agent, changed };
}
