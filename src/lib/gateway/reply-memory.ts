import type { Readable } from "node:stream";
import { MIB } from "../store/disk-reserve.ts";

const MAX_HELD_BYTES = 8 * MIB;

export interface HeldBody {
  /** All of the body if `isWhole`. Otherwise its start, and the rest is on the stream. */
  bytes: Buffer;
  isWhole: boolean;
  release(): void;
}

/** An amount that all agents share, and of which no one agent can take all. */
class Quota {
  readonly #limits: { each: number; all: number };
  readonly #byAgent = new Map<string, number>();
  #inAll = 0;

  constructor(limits: { each: number; all: number }) {
    this.#limits = limits;
  }

  hasRoom(agent: string, amount: number): boolean {
    return (
      (this.#byAgent.get(agent) ?? 0) + amount <= this.#limits.each &&
      this.#inAll + amount <= this.#limits.all
    );
  }

  add(agent: string, amount: number): void {
    const own = (this.#byAgent.get(agent) ?? 0) + amount;
    if (own > 0) this.#byAgent.set(agent, own);
    else this.#byAgent.delete(agent);
    this.#inAll += amount;
  }
}

/** Bounds the memory that replies take, however many there are and however slowly they are read. */
export class ReplyMemory {
  readonly #heldBytes = new Quota({ each: 32 * MIB, all: 96 * MIB });
  /** A brotli or zstd decoder takes up to 16 MiB, whatever the size of the reply. */
  readonly #decoders = new Quota({ each: 3, all: 8 });
  readonly #waiting: { agent: string; start(): void }[] = [];

  /** Gathers a body for up to `ms`, while it fits. */
  async hold(agent: string, body: Readable, ms: number): Promise<HeldBody> {
    const chunks: Buffer[] = [];
    let size = 0;
    const release = () => this.#heldBytes.add(agent, -size);
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const stop = (isWhole: boolean) => {
      body.off("readable", take);
      resolve(isWhole);
    };
    const take = () => {
      for (let chunk = body.read(); chunk !== null; chunk = body.read()) {
        // The first chunk is always taken, because it tells text from binary.
        const fits = size + chunk.length <= MAX_HELD_BYTES && this.#heldBytes.hasRoom(agent, chunk.length);
        if (size > 0 && !fits) {
          body.unshift(chunk);
          return stop(false);
        }
        chunks.push(chunk);
        size += chunk.length;
        this.#heldBytes.add(agent, chunk.length);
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
      return { bytes: Buffer.concat(chunks.splice(0)), isWhole, release };
    } catch (error) {
      release();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Runs `decode` when one of the few places for a large decoder is free. */
  async withLargeDecoder<Result>(agent: string, decode: () => Promise<Result>): Promise<Result> {
    if (this.#decoders.hasRoom(agent, 1)) this.#decoders.add(agent, 1);
    else await new Promise<void>((start) => this.#waiting.push({ agent, start }));
    try {
      return await decode();
    } finally {
      this.#decoders.add(agent, -1);
      this.#startNext();
    }
  }

  #startNext(): void {
    const index = this.#waiting.findIndex(({ agent }) => this.#decoders.hasRoom(agent, 1));
    const [next] = index < 0 ? [] : this.#waiting.splice(index, 1);
    if (!next) return;
    this.#decoders.add(next.agent, 1);
    next.start();
  }
}
