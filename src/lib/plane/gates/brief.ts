import { unquoted } from "../../base/exact-json.ts";
import type { JsonObject } from "../../base/json-values.ts";
import type { GatedCall } from "../../protocol/kinds/approvals.ts";
import { redactForRecord } from "../../redact/text.ts";
import { redactTree } from "../../redact/value.ts";
import { type KnownTool, knownTool, namedPaths, namedUrls, textsIn } from "../../skills/known-tools.ts";

/** Short, redacted summaries of a call for lists and the audit log. Only its card shows all of it. */

const MAX_VALUE_LENGTH = 200;
const MAX_SUMMARY_LENGTH = 160;
const MAX_DETAIL_LENGTH = 1000;

/** The likeliest names, for a tool that is not known. */
const OTHER_TOOL: KnownTool = {
  does: "run",
  paths: ["file_path", "filePath", "path", "paths"],
  urls: ["url"],
};

const truncate = (text: string, most: number): string =>
  (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed().replaceAll("\0", "\\0");

/** Redacts before it cuts, so that no half of a secret is left. */
export const briefText = (text: string, most = MAX_VALUE_LENGTH): string =>
  truncate(redactForRecord(text.slice(0, 20 * most)), most);

/** What a tool call runs, opens or fetches, as fields of its audit entry. */
export function briefToolDetail(tool: string, input: JsonObject): Record<string, string> {
  const known = knownTool(tool) ?? OTHER_TOOL;
  const details = {
    command: known.does === "run" ? textsIn(input, ["command"]) : [],
    path: namedPaths(known, input),
    pattern: known.does === "search" ? textsIn(input, known.globs ?? ["pattern"]) : [],
    url: namedUrls(known, input),
  };
  return Object.fromEntries(
    Object.entries(details)
      .filter(([, texts]) => texts.length > 0)
      .map(([name, texts]) => [name, briefText(texts.join(" "), MAX_DETAIL_LENGTH)]),
  );
}

/** A number that a double would round stays text. */
export function briefBoundFields({ bound }: GatedCall): Record<string, unknown> {
  const plain = (json: string) => {
    if (json === "true" || json === "false" || json === "null") return JSON.parse(json);
    const isExact = String(Number(json)) === json && Math.abs(Number(json)) <= Number.MAX_SAFE_INTEGER;
    return isExact ? Number(json) : unquoted(json);
  };
  const sent = bound.flatMap(({ name, value }) => (value === null ? [] : [[name, plain(value)]]));
  return redactTree(Object.fromEntries(sent), (text) => briefText(text)) as Record<string, unknown>;
}

export function summarizeCall(call: GatedCall): string {
  const { to, body } = call;
  const fields = Object.entries(briefBoundFields(call)).map(([name, value]) => `${name}=${value}`);
  const what = "tool" in to ? to.tool : `${to.method} ${to.path}`;
  if (body?.format === "git-push") {
    const refs = body.updates.map(({ action, ref }) => `${action} ${ref}`).join(", ");
    return truncate(`${briefText(refs, MAX_SUMMARY_LENGTH)}: ${briefText(what)}`, MAX_SUMMARY_LENGTH);
  }
  const rest = fields.length === 0 && body && "text" in body ? [briefText(body.text)] : fields;
  return truncate([briefText(what), ...rest].join(" "), MAX_SUMMARY_LENGTH);
}
