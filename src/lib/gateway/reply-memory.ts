import type { Readable } from "node:stream";
import { MIB } from "../store/disk-reserve.ts";

const MAX_HELD_BYTES = 8 * MIB;
const MAX_HELD_IN_ALL = 64 * MIB;

/** A brotli or zstd decoder takes up to 16 MiB, whatever the size of the reply. */
const MAX_LARGE_DECODERS = 4;

export interface HeldBody {
  /** All of the body if `isWhole`. Otherwise its start, and the rest is on the stream. */
  bytes: Buffer;
  isWhole: boolean;
  release(): void;
}

/** Bounds the memory that replies take, however many there are and however slowly they are read. */
export class ReplyMemory {
  #held = 0;
  #decoders = 0;
  readonly #waiting: (() => void)[] = [];

  /** Gathers a body for up to `ms`, while it fits. */
  async hold(body: Readable, ms: number): Promise<HeldBody> {
    const chunks: Buffer[] = [];
    let size = 0;
    const release = () => {
      this.#held -= size;
      size = 0;
    };
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const stop = (isWhole: boolean) => {
      body.off("readable", take);
      resolve(isWhole);
    };
    const take = () => {
      for (let chunk = body.read(); chunk !== null; chunk = body.read()) {
        if (size + chunk.length > MAX_HELD_BYTES || this.#held + chunk.length > MAX_HELD_IN_ALL) {
          body.unshift(chunk);
          return stop(false);
        }
        chunks.push(chunk);
        size += chunk.length;
        this.#held += chunk.length;
      }
    };
    const timer = setTimeout(stop, ms, false);
    if (body.errored) reject(body.errored);
    body
      .on("readable", take)
      .once("end", () => stop(true))
      .once("error", reject);
    try {
      const isWhole = await promise;
      return { bytes: Buffer.concat(chunks), isWhole, release };
    } catch (error) {
      release();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Runs `decode` when one of the few places for a large decoder is free. */
  async withLargeDecoder<Result>(decode: () => Promise<Result>): Promise<Result> {
    if (this.#decoders < MAX_LARGE_DECODERS) this.#decoders += 1;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await decode();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#decoders -= 1;
    }
  }
}
