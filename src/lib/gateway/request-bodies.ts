import type { IncomingMessage } from "node:http";
import { finished, type Readable, Transform } from "node:stream";
import { Refusal } from "../base/errors.ts";
import { formatBytes } from "../base/limits.ts";
import { readStream } from "../base/read-stream.ts";
import { type Claims, callerKeyOf } from "../plane/auth/token-signer.ts";
import { MIB } from "../store/disk-reserve.ts";

/** A body takes several times its size once it is parsed, hashed and stored. */
const MAX_BYTES_PER_CALLER = 16 * MIB;
const MAX_TOTAL_BYTES = 48 * MIB;

/** Bodies this small are not counted, so that a flood of large ones cannot block a denial or a revocation. */
const UNCOUNTED_BYTES = 16 * 1024;

/** One request's share of the memory for bodies. */
export interface MemoryShare {
  /** Refuses if the body may not be this large now. */
  growTo(bytes: number): void;
  release(): void;
}

export interface BodyLimit {
  maxBytes: number;
  refusal(): Refusal;
}

export const endedEarly = () => new Refusal("invalid_input", "The body ended early. Send it again.");

const outOfMemory = () =>
  new Refusal(
    "too_many",
    `Too many large requests are under way: the limit is ${formatBytes(MAX_BYTES_PER_CALLER)} of bodies from one ` +
      `caller and ${formatBytes(MAX_TOTAL_BYTES)} in all. Try again when one has been answered.`,
    { limit: "body_memory" },
  );

/** Bounds the bodies that one port holds at once. Otherwise an agent could use up the plane's memory. */
export class BodyMemory {
  readonly #byCaller = new Map<string, number>();
  #inAll = 0;

  shareFor(claims: Claims): MemoryShare {
    let caller = "";
    let own = 0;
    const resize = (bytes: number) => {
      const held = (this.#byCaller.get(caller) ?? 0) + bytes - own;
      if (held > 0) this.#byCaller.set(caller, held);
      else this.#byCaller.delete(caller);
      this.#inAll += bytes - own;
      own = bytes;
    };
    return {
      growTo: (bytes) => {
        if (bytes <= Math.max(own, UNCOUNTED_BYTES)) return;
        caller = callerKeyOf(claims);
        // A caller's only body is held to its route's limit alone.
        const others = (this.#byCaller.get(caller) ?? 0) - own;
        if (others > 0 && others + bytes > MAX_BYTES_PER_CALLER) throw outOfMemory();
        if (this.#inAll - own + bytes > MAX_TOTAL_BYTES) throw outOfMemory();
        resize(bytes);
      },
      release: () => void (own > 0 && resize(0)),
    };
  }
}

/** Counts a body of undeclared length against the caller's share as it arrives. */
function metered(body: Readable, memory: MemoryShare): Readable {
  let size = 0;
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      size += chunk.length;
      try {
        memory.growTo(size);
      } catch (error) {
        return done(error as Error);
      }
      done(null, chunk);
    },
  });
  finished(body, (error) => error && meter.destroy(error));
  return body.pipe(meter.on("error", () => {}));
}

/** Reads a request's whole body into memory, or refuses it. */
export async function readBody(
  request: IncomingMessage,
  limit: BodyLimit,
  memory?: MemoryShare,
): Promise<Buffer> {
  const declared = request.headers["content-length"];
  const length = declared === undefined ? undefined : Number(declared);
  try {
    if (length !== undefined && length <= limit.maxBytes) memory?.growTo(length);
    const source = length === undefined && memory ? metered(request, memory) : request;
    return await readStream(source, { source: "The body", maxBytes: limit.maxBytes, length });
  } catch (error) {
    // Discard the rest, so that the connection can still carry the refusal.
    request.unpipe().resume();
    if (!(error instanceof Refusal)) throw endedEarly();
    throw error.code === "too_large" ? limit.refusal() : error;
  }
}
