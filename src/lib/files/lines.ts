import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { LIMITS } from "../base/limits.ts";

const NEWLINE = 0x0a;
const KEPT_BYTES = 512;

/** A line past the limit is not held. Its `text` is only its two ends, where an id may be. */
export interface Line {
  text: string;
  isWhole: boolean;
}

/** Takes a stream's chunks in turn, then undefined at its end, and gives the lines that each completes. */
function splitter(maxBytes: number): (chunk?: Buffer) => Line[] {
  let [parts, size] = [[] as Buffer[], 0];
  const add = (part: Buffer) => {
    parts.push(part);
    size += part.length;
    if (size <= maxBytes) return;
    const all = Buffer.concat(parts);
    parts = [Buffer.concat([all.subarray(0, KEPT_BYTES), all.subarray(-KEPT_BYTES)])];
  };
  const take = (): Line => {
    const line = { text: Buffer.concat(parts).toString().trim(), isWhole: size <= maxBytes };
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

/** The lines of an MCP peer's output, each up to the limit of a message. */
export async function* linesOf(stream: Readable): AsyncGenerator<Line> {
  const split = splitter(LIMITS.mcpMessageBytes);
  for await (const chunk of stream as AsyncIterable<Buffer>) yield* split(chunk);
  yield* split();
}

/** The same with no promise for each line. It resolves when the stream has ended, however it did. */
export async function onLines(stream: Readable, hear: (line: Line) => void): Promise<void> {
  const split = splitter(LIMITS.mcpMessageBytes);
  stream.on("data", (chunk: Buffer) => split(chunk).forEach(hear));
  stream.on("end", () => split().forEach(hear));
  await finished(stream, { writable: false }).catch(() => {});
}

/** A file's lines, of any length and with any ending, without the blank ones, as many at a time as have come. */
export async function* linesIn(input: Readable): AsyncGenerator<string[]> {
  const split = splitter(Number.POSITIVE_INFINITY);
  const texts = (lines: Line[]) =>
    lines.flatMap(({ text }) => text.split("\r")).filter((text) => text.trim());
  for await (const chunk of input) yield texts(split(Buffer.from(chunk)));
  yield texts(split());
}
