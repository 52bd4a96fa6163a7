import { unquoted } from "../../base/exact-json.ts";
import type { GatedCall } from "../../protocol/kinds/approvals.ts";
import { redactForRecord } from "../../redact/text.ts";
import { redactTree } from "../../redact/value.ts";

/** Short, redacted summaries of a call for lists and the audit log. Only its card shows all of it. */

const MAX_VALUE_LENGTH = 200;
const MAX_SUMMARY_LENGTH = 160;

const truncate = (text: string, most: number): string =>
  (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed().replaceAll("\0", "\\0");

/** Redacts before it cuts, so that no half of a secret is left. */
export const briefText = (text: string, most = MAX_VALUE_LENGTH): string =>
  truncate(redactForRecord(text.slice(0, 20 * most)), most);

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
