import type { Readable } from "node:stream";
import type { Claims } from "../plane/core/token-signer.ts";
import { Refusal } from "../protocol/errors.ts";
import { formatBytes } from "../protocol/limits.ts";
import { MIB } from "../store/reserve.ts";

/** A body takes several times its size once it is parsed, hashed and stored. */
const BYTES_PER_CALLER = 16 * MIB;
const BYTES_IN_ALL = 48 * MIB;

/** Small enough that connections are the tighter limit, so that no crowd stands in the way of a no. */
const UNCOUNTED_BYTES = 16 * 1024;

/** One request's share of the memory for bodies. */
export interface Room {
  /** Refuses if the body may not be this large now. */
  growTo(bytes: number): void;
  release(): void;
}

const noRoom = () =>
  new Refusal(
    "too_many",
    `Too many large requests are under way: the limit is ${formatBytes(BYTES_PER_CALLER)} of bodies from one ` +
      `caller and ${formatBytes(BYTES_IN_ALL)} in all. Try again when one has been answered.`,
  );

/** Bounds the bodies that one port holds at once. Or an agent could end the plane by using up its memory. */
export class HeldBodies {
  readonly #byCaller = new Map<string, number>();
  #inAll = 0;

  /** An agent has one share, however many sessions it starts. */
  roomFor({ workspace, agent, person, name }: Claims): Room {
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
        caller = `${workspace} ${agent} ${person} ${name}`;
        // A caller's only body is held to its route's limit alone.
        const others = (this.#byCaller.get(caller) ?? 0) - own;
        if (others > 0 && others + bytes > BYTES_PER_CALLER) throw noRoom();
        if (this.#inAll - own + bytes > BYTES_IN_ALL) throw noRoom();
        resize(bytes);
      },
      release: () => void (own > 0 && resize(0)),
    };
  }
}

/** Most bodies come with their headers, and need no stream to flow. */
async function arrived(body: Readable, admit: (bytes: number) => void): Promise<Buffer> {
  admit(body.readableLength);
  return body.read() ?? Buffer.alloc(0);
}

/** Reads a body into memory. `admit` throws for a size that is not allowed, first the declared one. */
export function readWhole(
  body: Readable,
  declared: string | string[] | undefined,
  admit: (bytes: number) => void,
): Promise<Buffer> {
  if (Number(declared) === body.readableLength && body.readable) return arrived(body, admit);
  // Listeners, because an async iterator costs a small request as much as its decision does.
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = () => resolve(Buffer.concat(chunks.splice(0)));
    const fail = (error: unknown) => {
      chunks.length = 0;
      // The connection must outlive a body that is refused, to carry the refusal.
      body.off("data", take).off("end", finish).resume();
      reject(
        error instanceof Refusal
          ? error
          : new Refusal("invalid_input", "The body ended early. Send it again."),
      );
    };
    const admits = (bytes: number) => {
      try {
        admit(bytes);
        return true;
      } catch (error) {
        fail(error);
        return false;
      }
    };
    const take = (chunk: Buffer) => {
      size += chunk.length;
      if (admits(size)) chunks.push(chunk);
    };
    if (!body.readable) return fail(undefined);
    if (!admits(Number(declared ?? 0))) return;
    body.on("data", take).on("end", finish).on("error", fail);
    body.on("close", () => body.readableEnded || fail(undefined));
  });
}
