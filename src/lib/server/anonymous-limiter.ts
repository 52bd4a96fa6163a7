import type { IncomingMessage, ServerResponse } from "node:http";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";

export const MAX_OPEN_PER_ADDRESS = 128;
const MAX_OPEN_TOTAL = 512;

/** How many more requests may queue at the OAuth routes, where one orchestrator speaks for many agents. */
export const OAUTH_QUEUE_SIZE = 2048;
const QUEUE_TIMEOUT_MS = 5 * SECOND;

/** The most that a request with no token may carry, unless its route says otherwise. */
export const MAX_ANONYMOUS_BODY_BYTES = 128 * 1024;

const BODY_TIMEOUT_MS = 10 * SECOND;

function tooMany(response: ServerResponse): Refusal {
  response.setHeader("retry-after", "1");
  return new Refusal(
    "too_many",
    `Too many requests without a token are under way: the limit is ${MAX_OPEN_PER_ADDRESS} from one address and ${MAX_OPEN_TOTAL} in all. Try again in a second.`,
    { limit: "anonymous_requests" },
  );
}

/**
 * Bounds the work that callers with no token can have under way. It limits concurrency and not rate, since behind one
 * address a flood would then lock everyone out of logging in. A freeze has a token, and never comes here.
 */
export class AnonymousLimiter {
  readonly #byAddress = new Map<string, number>();
  readonly #queues = new Map<string, Set<() => void>>();
  #open = 0;
  #queueSize: number;

  /** Up to `queueSize` requests may wait, unread, until another request from the same address finishes. */
  constructor(queueSize = 0) {
    this.#queueSize = queueSize;
  }

  admit(address: string, request: IncomingMessage, response: ServerResponse): Promise<void> | undefined {
    // Its close event has passed, so its slot would never be released.
    if (request.socket.destroyed) throw new Refusal("cancelled", "The caller hung up.");
    const held = this.#byAddress.get(address) ?? 0;
    if (this.#open < MAX_OPEN_TOTAL && held < MAX_OPEN_PER_ADDRESS) this.#enter(address, request, response);
    else if (held > 0 && this.#queueSize > 0) return this.#wait(address, request, response);
    else throw tooMany(response);
    return undefined;
  }

  #wait(address: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const queue = this.#queues.get(address) ?? new Set();
    this.#queues.set(address, queue);
    this.#queueSize -= 1;
    return new Promise((resolve, reject) => {
      const rise = (hasPlace = true) => {
        clearTimeout(timeout);
        queue.delete(rise);
        if (queue.size === 0) this.#queues.delete(address);
        this.#queueSize += 1;
        if (!hasPlace || request.socket.destroyed) reject(tooMany(response));
        else resolve(this.#enter(address, request, response));
      };
      const timeout = setTimeout(rise, QUEUE_TIMEOUT_MS, false);
      queue.add(rise);
    });
  }

  #enter(address: string, request: IncomingMessage, response: ServerResponse): void {
    this.#count(address, 1);
    const slow = request.complete
      ? undefined
      : setTimeout(() => request.complete || request.destroy(), BODY_TIMEOUT_MS);
    response.once("close", () => {
      clearTimeout(slow);
      this.#count(address, -1);
      this.#passOn(address);
    });
  }

  /** Admits the first queued request from this address whose caller has not hung up. */
  #passOn(address: string): void {
    const open = this.#open;
    for (const rise of this.#queues.get(address) ?? []) {
      rise();
      if (this.#open > open) return;
    }
  }

  #count(address: string, change: number): void {
    const count = (this.#byAddress.get(address) ?? 0) + change;
    if (count > 0) this.#byAddress.set(address, count);
    else this.#byAddress.delete(address);
    this.#open += change;
  }
}
