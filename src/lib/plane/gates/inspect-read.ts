import { isUtf8 } from "node:buffer";
import { unquoted } from "../../base/exact-json.ts";
import { walkJson } from "../../base/json-walk.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { type Condition, parseCondition } from "../../skills/conditions.ts";
import { overridesMethod } from "../../skills/match.ts";
import { tryDecompress } from "./decompress.ts";
import { type BodySource, bytesIn, sizeOf } from "./source.ts";

/** Why a call that its skill declares a read is a write after all. */
export interface HiddenWrite {
  /** It completes "That call is a write because". */
  reason: string;
  /** The method that a server might act on in place of the real one. */
  method?: string;
}

/** Whether a server might look for a method in a body of this type. */
export const canOverrideMethod = (contentType = ""): boolean =>
  /^\s*$|json|form|multipart/i.test(contentType);

const MULTIPART_FIELD = /name\*?=\s*"?(?:utf-8'')?([^"\r\n;]{1,64})(?=.{0,256}?\r?\n\r?\n(\w{1,16})|)/gis;

const override = (method: string): HiddenWrite => ({ reason: "its body overrides the method", method });

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Whether some object meets the condition, and lacks the field beside it that would make it an exception. */
function hasNoException(text: string, condition: Condition, exception: Condition): boolean {
  const depth = condition.path.split(".").length;
  const objects: { isExcepted?: boolean }[] = [];
  let current: (typeof objects)[number] = {};
  walkJson(text, depth, (path, json) => {
    if (path.length < depth) current = {};
    else if (path.join(".") === exception.path)
      current.isExcepted = current.isExcepted !== false && exception.holdsFor(json);
    else if (path.join(".") === condition.path && condition.holdsFor(json)) objects.push(current);
  });
  return objects.some(({ isExcepted }) => !isExcepted);
}

function inspectJson(text: string, unless: string[]): HiddenWrite | undefined {
  const conditions = unless.map((entry) => ({ entry, ...parseCondition(entry) }));
  const byPath = Map.groupBy(conditions, ({ path }) => path);
  const depth = Math.max(1, ...conditions.map(({ path }) => path.split(".").length));
  const held = new Set<(typeof conditions)[number]>();
  let found: HiddenWrite | undefined;
  walkJson(text, depth, (path, json) => {
    const name = path.join(".");
    if (path.length === 1 && overridesMethod(name)) found = override(unquoted(json));
    for (const condition of byPath.get(name) ?? []) if (condition.holdsFor(json)) held.add(condition);
  });
  const met = held.values().find((one) => !one.exception || hasNoException(text, one, one.exception));
  return found ?? (met && { reason: `its body meets the skill's condition ${met.entry}` });
}

function inspectForm(text: string, contentType: string): HiddenWrite | undefined {
  const fields: IteratorObject<readonly [string, string]> = /^\s*multipart/i.test(contentType)
    ? text.matchAll(MULTIPART_FIELD).map(([, name = "", value = ""]) => [name, value] as const)
    : text.matchAll(/([^&;=]+)=?([^&;]*)/g).map(([pair]) => [...new URLSearchParams(pair)][0] ?? ["", ""]);
  const field = fields.find(([name]) => overridesMethod(name));
  return field && override(field[1]);
}

/** Looks in a read's body for a method override, and for the conditions in its operation's `unless`. */
export function inspectRead(source: BodySource, unless: string[]): HiddenWrite | undefined {
  const most = LIMITS.inspectedBodyBytes;
  if (sizeOf(source) === 0) return undefined;
  const bytes = sizeOf(source) <= most ? tryDecompress(bytesIn(source), source.encoding, most) : undefined;
  if (!bytes) return { reason: `its body cannot be decoded, or is over ${formatBytes(most)}` };
  const { type = "" } = source;
  const text = new TextDecoder().decode(bytes);
  const holdsJson = isUtf8(bytes) && isJson(text);
  const isOtherCharset = /charset\*?\s*=\s*"?(?!"|utf-?8|us-ascii|iso-8859-1)/i.test(type);
  if (unless.length > 0 && (isOtherCharset || !holdsJson)) return { reason: "its body is not JSON in UTF-8" };
  // `curl -d` labels JSON a form, and servers differ on which they believe.
  const asForm = /^[^;,]*json\s*(;|$)/i.test(type) ? undefined : inspectForm(text, type);
  // Some servers read JSON in UTF-16, or with bytes that are not UTF-8.
  const lenient = holdsJson ? text : text.replaceAll("\0", "").replace(/^\ufffd+/, "");
  return asForm ?? (holdsJson || isJson(lenient) ? inspectJson(lenient, unless) : undefined);
}
