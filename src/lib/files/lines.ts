import type { Readable } from "node:stream";

/** A stream's lines with any ending, trimmed and without the blank ones, as many at a time as have come. */
export async function* linesIn(input: Readable): AsyncGenerator<string[]> {
  const filled = (lines: string[]) => lines.map((line) => line.trim()).filter(Boolean);
  let pending = "";
  for await (const chunk of input.setEncoding("utf8")) {
    const lines = String(chunk).replaceAll("\r", "\n").split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? "";
    yield filled(lines);
  }
  yield filled([pending]);
}
