import { combineRanges, parse as parseRange } from "range-parser";
import type { GatewayCall } from "./call.ts";
import type { ReplyHead } from "./reply-head.ts";

export const RANGE_HEADERS = ["range", "if-range", "request-range", "x-ms-range"];

const MALFORMED = 1;

/** From `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

/** Turns the head of a whole reply of `size` bytes into the answer to the call's `Range`, and gives what to send. */
export function applyRange(head: ReplyHead, { method, headers }: GatewayCall, size: number): Span {
  const [range, ifRange] = [headers["x-ms-range"] ?? headers.range, headers["if-range"]];
  const { etag, "last-modified": modified } = head.headers;
  const isCurrent = ifRange === undefined || ifRange === modified || (ifRange === etag && etag[0] === '"');
  if (typeof range !== "string" || method !== "GET" || head.status !== 200 || !isCurrent)
    return { start: 0, end: size };
  const { type, code, ranges } = parseRange(size, range);
  const [first, second] = combineRanges(ranges);
  // A range that makes no sense is ignored, and several get the whole, as HTTP allows.
  if (type !== "bytes" || code & MALFORMED || second) return { start: 0, end: size };

  const span = first ? { start: first.start, end: first.end + 1 } : { start: 0, end: 0 };
  head.setStatus(first ? 206 : 416);
  head.dropDigests();
  head.headers["content-range"] = `bytes ${first ? `${first.start}-${first.end}` : "*"}/${size}`;
  head.headers["content-length"] = String(span.end - span.start);
  return span;
}
