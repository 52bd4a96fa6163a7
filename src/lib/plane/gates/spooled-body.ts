// Reads a body that waits in a file, a block at a time. This blocks, so it runs in the worker thread.
import { createHash } from "node:crypto";
import { readSync } from "node:fs";
import type { Body, Bytes } from "../../protocol/kinds/approvals.ts";
import { boundaryOf, bytesOf, MAX_PARTS } from "./content.ts";

export interface SpooledBody {
  fd: number;
  size: number;
}

const BLOCK_BYTES = 1024 * 1024;

/** Blocks overlap by this much when they are searched, so that no match is split between two. */
const OVERLAP_BYTES = 256;

/** Parts up to this size are read whole, so that a form's small fields are shown as text. */
const SMALL_PART_BYTES = 4096;

export function readSpooled({ fd, size }: SpooledBody, start = 0, length = size): Buffer {
  const bytes = Buffer.allocUnsafe(Math.min(length, size - start));
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
}

/** Each block with its offset. The buffer is used again for the next one. */
function* blocksOf(
  { fd }: SpooledBody,
  start: number,
  end: number,
  overlap = 0,
): Generator<[Buffer, number]> {
  const buffer = Buffer.allocUnsafe(BLOCK_BYTES + overlap);
  for (let at = start; at < end; at += BLOCK_BYTES)
    yield [buffer.subarray(0, readSync(fd, buffer, 0, Math.min(buffer.length, end - at), at)), at];
}

export const overlappingBlocksOf = (body: SpooledBody) => blocksOf(body, 0, body.size, OVERLAP_BYTES);

export function hashSpooled(body: SpooledBody, start = 0, end = body.size): Bytes & { format: "binary" } {
  const hash = createHash("sha256");
  for (const [block] of blocksOf(body, start, end)) hash.update(block);
  return { format: "binary", bytes: end - start, sha256: hash.digest("hex") };
}

function offsetsOf(body: SpooledBody, text: string): number[] {
  const offsets: number[] = [];
  for (const [block, start] of overlappingBlocksOf(body)) {
    for (let at = block.indexOf(text); at >= 0 && at < BLOCK_BYTES; at = block.indexOf(text, at + 1))
      if (offsets.push(start + at) > MAX_PARTS) return [];
  }
  return offsets;
}

/** The parts without their boundary, which a client picks anew for each attempt. */
export function readSpooledMultipart(body: SpooledBody, contentType: string): Body | undefined {
  const boundary = boundaryOf(contentType);
  if (boundary === undefined) return undefined;
  const delimiter = `--${boundary}`;
  const offsets = offsetsOf(body, delimiter);
  const ending = readSpooled(body, (offsets.at(-1) ?? 0) + delimiter.length, 8).toString("latin1");
  if (offsets[0] !== 0 || !/^--(\r\n)?$/.test(ending)) return undefined;
  const parts = [];
  for (const [index, next] of offsets.slice(1).entries()) {
    const [start, end] = [(offsets[index] as number) + delimiter.length, next - 2];
    const head = readSpooled(body, start, Math.max(0, Math.min(SMALL_PART_BYTES, end - start)));
    const split = head.indexOf("\r\n\r\n");
    const headers = bytesOf(head.subarray(2, split));
    const isWhole = head.indexOf("\r\n") === 0 && split > 0 && readSpooled(body, end, 2).includes("\r\n");
    if (!isWhole || headers.format !== "text") return undefined;
    const isSmall = start + head.length === end;
    const content = isSmall ? bytesOf(head.subarray(split + 4)) : hashSpooled(body, start + split + 4, end);
    parts.push({ headers: headers.text, content });
  }
  return { format: "multipart", parts };
}
