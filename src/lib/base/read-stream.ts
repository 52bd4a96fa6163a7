import type { Readable } from "node:stream";
import getRawBody, { type RawBodyError } from "raw-body";
import { tooLarge } from "./limits.ts";

export interface ReadOptions {
  /** What to call the stream in the refusal, such as "The body". */
  source: string;
  maxBytes: number;
  /** The length that the sender declared. Reading fails if the stream has any other. */
  length?: number | undefined;
}

/** Reads a stream to its end. After a failure the stream is left paused, for the caller to drain or close. */
export const readStream = (stream: Readable, { source, maxBytes, length }: ReadOptions): Promise<Buffer> =>
  getRawBody(stream, { limit: maxBytes, length: length ?? null }).catch((error: RawBodyError) => {
    throw error.type === "entity.too.large" ? tooLarge(source, maxBytes) : error;
  });
