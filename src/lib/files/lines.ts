import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { decoderFor } from "../base/file-text.ts";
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

/** A file of another kind may have no line breaks, and must be refused before it fills the memory. */
const MAX_FIRST_LINE = 1024 * 1024;
const MAX_LINE = 128 * 1024 * 1024;

/** Decodes a stream as `decodeFileLoosely` does a whole file. */
async function* textIn(input: Readable): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let start = Buffer.alloc(0);
  for await (const chunk of input) {
    if (decoder) yield decoder.decode(Buffer.from(chunk), { stream: true });
    else {
      start = Buffer.concat([start, Buffer.from(chunk)]);
      // A byte-order mark may come in pieces.
      if (start.length < 3) continue;
      decoder = decoderFor(start);
      yield decoder.decode(start, { stream: true });
    }
  }
  yield decoder ? decoder.decode() : start.toString();
}

/**
 * A file's lines, with any ending and without the blank ones, as many at a time as have come. A line that is
 * too long is cut short, and is the last.
 */
export async function* linesIn(input: Readable): AsyncGenerator<string[]> {
  let [open, limit] = ["", MAX_FIRST_LINE];
  for await (const text of textIn(input)) {
    const pieces = text.replaceAll("\r", "\n").split("\n");
    pieces[0] = open + pieces[0];
    open = pieces.pop() ?? "";
    const lines = pieces.map((line) => line.trim()).filter(Boolean);
    if (lines.length > 0) limit = MAX_LINE;
    yield lines;
    if (open.length > limit) return yield [`${open.slice(0, KEPT_BYTES)}…`];
  }
  if (open.trim()) yield [open.trim()];
}
