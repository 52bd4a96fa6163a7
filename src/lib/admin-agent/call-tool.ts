import { type ErrorCode, Refusal } from "../base/errors.ts";
import { quoteName } from "../base/exact-json.ts";
import { isObject, type JsonObject, objectIn } from "../base/json-values.ts";
import { writeJson } from "../enforce/mcp/json.ts";
import { shortId, workspaceFlag } from "../protocol/model/names.ts";
import { callManage, type TurnCredentials, tryParseJson } from "./manage-client.ts";
import type { Tool } from "./skill.ts";

const MAX_RESULT_LENGTH = 60_000;

/** After these errors every other call would fail too, so the model is not asked to retry. */
const FATAL_CODES: ErrorCode[] = [
  "frozen",
  "turn_ended",
  "agent_inactive",
  "invalid_token",
  "unavailable",
  "unreachable",
];

export const isFatal = (error: unknown): boolean =>
  !(error instanceof Refusal) || FATAL_CODES.includes(error.code);

export function toolNamed(tools: Tool[], name: string): Tool {
  const tool = tools.find((each) => each.name === name);
  if (tool) return tool;
  throw new Refusal("not_found", `There is no tool ${quoteName(name)}. Use one that is listed.`);
}

const asText = (value: unknown): string =>
  (typeof value === "string" ? value : writeJson(value)).toWellFormed();

function requestFor({ path, inQuery, isRead }: Tool, given: JsonObject): [target: string, body?: string] {
  const rest = new Map(Object.entries(given));
  const take = (name: string) => {
    const value = rest.get(name) ?? "";
    rest.delete(name);
    return asText(value);
  };
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = take(name);
    if (/^\.{0,2}$/.test(value)) throw new Refusal("invalid_input", `Give ${name}.`);
    return encodeURIComponent(value);
  });
  // Models fill an optional field with null or nothing as often as they leave it out.
  const pairs = inQuery
    .map((name): [string, string] => [name, take(name)])
    .filter(([, value]) => value !== "");
  const target = pairs.length > 0 ? `${filled}?${new URLSearchParams(pairs)}` : filled;
  if (!isRead) return [target, writeJson(Object.fromEntries(rest))];
  const [unknown] = rest.keys();
  if (unknown === undefined) return [target];
  throw new Refusal("invalid_input", `This tool takes no ${quoteName(unknown)}. Leave it out.`);
}

function proposalNotice(answer: string): string {
  const { proposal } = objectIn(tryParseJson(answer));
  if (proposal === null) return "That is already the case, so nothing was proposed.\n";
  if (!isObject(proposal)) return "";
  const command = `outturn proposals confirm ${shortId(String(proposal.id))}${workspaceFlag(proposal.workspace as string | null)}`;
  return `Proposed. Nothing has changed, and only the person can confirm it, at their own terminal: \`${command}\`.\n`;
}

/** What the plane answered, as the model is to read it. A refusal is thrown. */
export async function callTool(turn: TurnCredentials, tool: Tool, given: JsonObject): Promise<string> {
  const answer = await callManage(turn, ...requestFor(tool, given));
  const result = (tool.isRead ? "" : proposalNotice(answer)) + answer;
  if (result.length <= MAX_RESULT_LENGTH) return result;
  const cut = `\n[Cut: ${result.length - MAX_RESULT_LENGTH} more characters. Ask for less at a time.]`;
  return result.slice(0, MAX_RESULT_LENGTH).toWellFormed() + cut;
}
