import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { LIMITS } from "../../protocol/limits.ts";

const NEWLINE = 0x0a;
const KEPT_BYTES = 512;

/** A line past the limit is not held. Its `text` is only its two ends, where an id may be. */
export interface Line {
  text: string;
  isWhole: boolean;
}

/** Takes a stream's chunks in turn, then undefined at its end, and gives the lines that each completes. */
function splitter(): (chunk?: Buffer) => Line[] {
  let [parts, size] = [[] as Buffer[], 0];
  const add = (part: Buffer) => {
    parts.push(part);
    size += part.length;
    if (size <= LIMITS.mcpMessageBytes) return;
    const all = Buffer.concat(parts);
    parts = [Buffer.concat([all.subarray(0, KEPT_BYTES), all.subarray(-KEPT_BYTES)])];
  };
  const take = (): Line => {
    const line = { text: Buffer.concat(parts).toString().trim(), isWhole: size <= LIMITS.mcpMessageBytes };
    [parts, size] = [[], 0];
    return line;
  };
  return (chunk) => {
    if (!chunk) return size > 0 ? [take()] : [];
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      start = end + 1;
      lines.push(take());
    }
    if (start < chunk.length) add(chunk.subarray(start));
    return lines;
  };
}

export async function* linesOf(stream: Readable): AsyncGenerator<Line> {
  const split = splitter();
  for await (const chunk of stream as AsyncIterable<Buffer>) yield* split(chunk);
  yield* split();
}

/** The same with no promise for each line. It resolves when the stream has ended, however it did. */
export async function hearLines(stream: Readable, hear: (line: Line) => void): Promise<void> {
  const split = splitter();
  stream.on("data", (chunk: Buffer) => split(chunk).forEach(hear));
  stream.on("end", () => split().forEach(hear));
  await finished(stream, { writable: false }).catch(() => {});
}
