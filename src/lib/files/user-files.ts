import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { decodeFile } from "../base/file-text.ts";
import { readStream } from "../base/read-stream.ts";

export const STANDARD_INPUT = "-";

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  EACCES: "permission is denied",
  EISDIR: "it is a folder",
  ECONNRESET: "the connection was lost before the end",
  ENOSPC: "the disk is full",
  EROFS: "the disk is read-only",
  ENOTDIR: "it is not a folder",
};

const causeOf = (error: unknown): string => CAUSES[systemCodeOf(error) ?? ""] ?? messageOf(error);

export const cannotRead = (source: string, error: unknown): Refusal =>
  error instanceof Refusal
    ? error
    : new Refusal("invalid_input", `Cannot read ${source}: ${causeOf(error)}.`);

export const cannotWrite = (path: string, error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal("failed", `Cannot write ${path}: ${causeOf(error)}.`);

/**
 * A file that a person named, or standard input for `-`, read to its end or to the limit.
 * Give `label` where the name itself might be a secret typed in the wrong place.
 */
export async function readUserText(path: string, limit: number, label?: string): Promise<string> {
  const source = path === STANDARD_INPUT ? "standard input" : (label ?? path);
  const stream: Readable = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
  if (stream.readableEnded) return "";
  const bytes = await readStream(stream.resume(), { source, maxBytes: limit }).catch((error) => {
    stream.destroy();
    throw cannotRead(source, error);
  });
  return decodeFile(bytes, source);
}
