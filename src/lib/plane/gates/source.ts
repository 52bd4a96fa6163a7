import { parseExactJson } from "../../base/exact-json.ts";
import { LIMITS } from "../../base/limits.ts";
import type { GatedCall } from "../../protocol/kinds/approvals.ts";
import { toByteString } from "../../redact/scanner.ts";
import type { Classification } from "../../skills/match.ts";
import { type Content, readContent } from "./content.ts";
import { tryDecompress } from "./decompress.ts";
import type { HiddenWrite } from "./inspect-read.ts";
import { refuseMarker } from "./marker.ts";
import {
  hashSpooled,
  overlappingBlocksOf,
  readSpooled,
  readSpooledMultipart,
  type SpooledBody,
} from "./spooled-body.ts";
import { type Destination, describeWrite, type Write } from "./write.ts";

/** A request's body, in memory or in a file. */
export interface BodySource {
  data: Uint8Array | SpooledBody;
  type: string | undefined;
  encoding: string | undefined;
}

/** What content is read from: a request's body, or the JSON text of a tool check. */
export type Source = BodySource | { check: string };

/** How much of a large body is read for what leads it, such as the refs of a push. */
const HEAD_BYTES = 1024 * 1024;

export const sizeOf = ({ data }: BodySource): number => ("fd" in data ? data.size : data.length);

export const bytesIn = ({ data }: BodySource): Buffer =>
  "fd" in data ? readSpooled(data) : Buffer.from(data.buffer, data.byteOffset, data.length);

/** The file of a body that is too large to parse. */
const largeBodyOf = ({ data }: BodySource): SpooledBody | undefined =>
  "fd" in data && data.size > LIMITS.gatedBodyBytes ? data : undefined;

function readSource(source: Source): Content {
  if ("check" in source) {
    const check = parseExactJson(source.check);
    const value = check instanceof Map ? check.get("arguments") : undefined;
    return { format: "json", value: value instanceof Map ? value : new Map() };
  }
  const large = largeBodyOf(source);
  if (!large) return readContent(bytesIn(source), source.type, source.encoding);
  const parts = readSpooledMultipart(large, source.type ?? "");
  if (parts) return { format: "opaque", body: parts };
  const { bytes, sha256 } = hashSpooled(large);
  return readContent(readSpooled(large, 0, HEAD_BYTES), source.type, source.encoding, { bytes, sha256 });
}

/** Refuses a source that two parsers could read differently. */
export const formatOfSource = (source: Source): Content["format"] => readSource(source).format;

/** The source as Latin-1 text, in pieces if it is large. */
function* textsOf(source: Source): Generator<string> {
  if ("check" in source) return yield toByteString(source.check);
  const [large, most] = [largeBodyOf(source), LIMITS.inspectedBodyBytes];
  const isCompressed = source.encoding !== undefined && sizeOf(source) <= most;
  const decoded = isCompressed ? tryDecompress(bytesIn(source), source.encoding, most) : undefined;
  if (large && !decoded) yield* overlappingBlocksOf(large).map(([block]) => block.toString("latin1"));
  else yield (decoded ?? bytesIn(source)).toString("latin1");
}

export function describeSource(
  source: Source,
  skill: GatedCall["skill"],
  gates: Classification["gates"],
  to: Destination,
  hiddenWrite?: HiddenWrite,
): Write {
  // A conversation with a model quotes the redacted replies that the agent has had, and overwrites nothing.
  if (!hiddenWrite || hiddenWrite.method !== undefined) {
    refuseMarker(JSON.stringify(to));
    textsOf(source).forEach(refuseMarker);
  }
  return describeWrite(skill, gates, to, readSource(source), hiddenWrite?.method !== undefined);
}
