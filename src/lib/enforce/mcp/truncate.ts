import { isObject, type JsonObject } from "../../base/json-values.ts";
import { formatBytes } from "../../base/limits.ts";
import { writeJson } from "./json.ts";

/** Twice this, as content and as structured content, fits the 10 MiB that the MCP SDK reads. */
const MAX_MEDIA_BYTES = 4 * 1024 * 1024;
/** A string this short may be one of a set that a schema lists, so it is never cut. */
const MIN_CUT_BYTES = 64;
const TRUNCATION_MARK = "… «more not shown»";

/** The member that holds base64, in an image, a sound or a binary resource. */
export function mediaKey(node: JsonObject): string | undefined {
  if (typeof node.blob === "string" && typeof node.uri === "string") return "blob";
  return typeof node.data === "string" && typeof node.mimeType === "string" ? "data" : undefined;
}

export interface Truncated {
  value: unknown;
  wasCut: boolean;
}

/** Cuts a value down to about `bytes`, keeping its shape as far as it can. */
export function truncate(root: unknown, bytes: number, { keepsStringsWhole = false } = {}): Truncated {
  let [left, mediaLeft, wasCut] = [bytes, MAX_MEDIA_BYTES, false];

  function text(whole: string): string {
    const [size, budget] = [Buffer.byteLength(whole), Math.max(left, MIN_CUT_BYTES)];
    left -= Math.min(size, budget) + 2;
    if (size <= budget || keepsStringsWhole) return whole;
    wasCut = true;
    const start = Buffer.from(whole.slice(0, budget)).toString("utf8", 0, budget);
    return start.replace(/\ufffd$/, "") + TRUNCATION_MARK;
  }

  function media(base64: string): string {
    const fits = base64.length <= mediaLeft;
    if (fits) mediaLeft -= base64.length;
    else wasCut = true;
    return fits ? base64 : "";
  }

  /** Takes items while `left` is above `floor`. */
  function takeWhileFits<Item, Kept>(items: Item[], floor: number, keep: (item: Item) => Kept): Kept[] {
    const kept: Kept[] = [];
    for (const item of items) {
      if (left <= floor) break;
      left -= 1;
      kept.push(keep(item));
    }
    wasCut ||= kept.length < items.length;
    return kept;
  }

  function visit(value: unknown): unknown {
    if (typeof value === "string") return text(value);
    if (Array.isArray(value)) return takeWhileFits(value, 0, visit);
    if (!isObject(value)) {
      left -= writeJson(value).length;
      return value;
    }
    const base64 = mediaKey(value);
    // Members may exceed the budget, because a schema may require those that follow a long one.
    const members = takeWhileFits(Object.entries(value), -bytes, ([key, member]) => [
      text(key),
      key === base64 ? media(member as string) : visit(member),
    ]);
    return Object.fromEntries(members);
  }

  return { value: visit(root), wasCut };
}

export const truncationNotice = (bytes: number): string =>
  `Outturn: there is more. This was cut at ${formatBytes(bytes)} of text or ${formatBytes(MAX_MEDIA_BYTES)} of media. Ask for a smaller part.`;
