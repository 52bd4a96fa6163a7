import type { Refusal } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json-values.ts";
import type { HookFindings } from "../../protocol/api/tool-checks.ts";
import type { ToolDestination } from "../../protocol/kinds/approvals.ts";
import { classifyTool } from "../../skills/match.ts";
import type { Reader } from "../../store/transaction.ts";
import { skillForTool } from "../features/skills/active-skills.ts";
import { findPinnedTool, isPinned, type Pin, toolChanged } from "../features/skills/pins.ts";
import type { AgentCaller, PresentedCredentials } from "./agent-caller.ts";
import type { Evaluation } from "./decide.ts";
import { requireScopes, scopesNeededBy } from "./scope.ts";
import { whyUnnamedToolAsks } from "./unnamed-tool.ts";
import { noSkillFor, requireWritesOn } from "./write-gate.ts";

export interface ToolCall {
  type: "tool";
  tool: string;
  arguments: JsonObject;
  /** The refusal to give if two parsers could read the arguments differently. */
  ambiguity?: Refusal | undefined;
  /** The hook and the MCP proxy also ask about calls that no skill governs. */
  via?: "hook" | "proxy" | undefined;
  findings?: HookFindings | undefined;
  pin?: Pin | undefined;
  /** The proxy is taking up a call that was already approved, after the server asked for input. */
  continues?: boolean | undefined;
}

export const isSandboxed = ({ session }: PresentedCredentials): boolean => session?.sandboxed === 1;

/** A yes for the hook is bound to the session and the folder. The sandbox makes its other findings moot. */
function destinationOf(caller: AgentCaller, { via, findings }: ToolCall, tool: string): ToolDestination {
  if (via !== "hook" || !caller.session) return { tool };
  const found = isSandboxed(caller) ? findings && { folder: findings.folder } : findings;
  return { tool, session: caller.session.id, ...found };
}

/** Whatever such a tool does in a sandbox stays there, or meets the gateway on its way out. */
async function evaluateUnnamed(reader: Reader, caller: AgentCaller, call: ToolCall): Promise<Evaluation> {
  if (!call.via) throw noSkillFor("that tool");
  const caution =
    call.via === "hook" &&
    !isSandboxed(caller) &&
    (call.findings?.caution ?? (await whyUnnamedToolAsks(reader, caller, call.tool, call.arguments)));
  if (!caution) return { ...caller, exemption: "ungoverned" };
  if (call.ambiguity) throw call.ambiguity;
  const to = { ...destinationOf(caller, call, call.tool), caution };
  return { ...caller, gated: { skill: null, gates: [], to } };
}

export async function evaluateTool(reader: Reader, caller: AgentCaller, call: ToolCall): Promise<Evaluation> {
  const { via, pin } = call;
  const governing = await skillForTool(reader, caller.workspace.id, call.tool);
  if (pin && !isPinned(governing, call.tool, pin)) throw toolChanged(pin);
  const proxied =
    via === "hook" ? await findPinnedTool(reader, caller.workspace.id, call.tool, governing) : undefined;
  const activeSkill = proxied?.activeSkill ?? governing;
  if (!activeSkill) return evaluateUnnamed(reader, caller, call);
  if (call.ambiguity) throw call.ambiguity;

  const to = destinationOf(caller, call, proxied?.tool ?? call.tool);
  const mustAsk = to.caution !== undefined;
  const classified = classifyTool(activeSkill.skill, to.tool, call.arguments, { mustAsk });
  const granted = await requireScopes(reader, caller, scopesNeededBy(classified));
  const evaluation = { ...caller, ...granted, redact: activeSkill.skill.redact };
  if (classified.kind === "read") return evaluation;
  requireWritesOn(caller, activeSkill);
  const { gates } = classified;
  const isLocal = gates.length > 0 && gates.every(({ operation }) => operation.local);
  if (isLocal && isSandboxed(caller)) return { ...evaluation, exemption: "local" };
  if (pin && call.continues) return { ...evaluation, exemption: "continued" };
  const handover = proxied ? "leave" : pin && "take";
  return { ...evaluation, gated: { skill: activeSkill.row, gates, to, handover } };
}
