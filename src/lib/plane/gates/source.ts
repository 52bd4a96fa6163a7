import { readExact } from "../../protocol/exact-json.ts";
import { type Content, readContent } from "./content.ts";
import { describeWrite, type Write } from "./write.ts";

/** What content is read from: a request's body, or the JSON text of a tool check. */
export type Source =
  { bytes: Uint8Array; type: string | undefined; encoding: string | undefined } | { check: string };

/** All that describes a write but its content. */
export type Setting = Parameters<typeof describeWrite> extends [...infer Rest, Content] ? Rest : never;

/** Content that is too large to read on the plane's own thread, and so is never in it. */
export interface DistantContent extends Pick<Content, "format"> {
  describe(...setting: Setting): Write;
}

export function readSource(source: Source): Content {
  if ("bytes" in source) {
    const { buffer, byteOffset, length } = source.bytes;
    return readContent(Buffer.from(buffer, byteOffset, length), source.type, source.encoding);
  }
  const check = readExact(source.check);
  const value = check instanceof Map ? check.get("arguments") : undefined;
  return { format: "json", value: value instanceof Map ? value : new Map() };
}

export const formatOfSource = (source: Source): Content["format"] => readSource(source).format;

export const describeSource = (source: Source, setting: Setting): Write =>
  describeWrite(...setting, readSource(source));
