import { parseExactJson } from "../../base/exact-json.ts";
import type { GatedCall } from "../../protocol/kinds/approvals.ts";
import type { Classification } from "../../skills/match.ts";
import { type Content, readContent } from "./content.ts";
import { type Destination, describeWrite, type Write } from "./write.ts";

export interface BodySource {
  bytes: Uint8Array;
  type: string | undefined;
  encoding: string | undefined;
}

/** What content is read from: a request's body, or the JSON text of a tool check. */
export type Source = BodySource | { check: string };

function readSource(source: Source): Content {
  if ("bytes" in source) {
    const { buffer, byteOffset, length } = source.bytes;
    return readContent(Buffer.from(buffer, byteOffset, length), source.type, source.encoding);
  }
  const check = parseExactJson(source.check);
  const value = check instanceof Map ? check.get("arguments") : undefined;
  return { format: "json", value: value instanceof Map ? value : new Map() };
}

/** Refuses a source that two parsers could read differently. */
export const formatOfSource = (source: Source): Content["format"] => readSource(source).format;

export const describeSource = (
  source: Source,
  skill: GatedCall["skill"],
  gates: Classification["gates"],
  to: Destination,
): Write => describeWrite(skill, gates, to, readSource(source));
