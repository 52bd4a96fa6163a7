import type { IncomingMessage, ServerResponse } from "node:http";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";

export const OPEN_PER_ADDRESS = 128;
const OPEN_IN_ALL = 512;

/** How many more requests may queue at the OAuth routes, where one orchestrator speaks for many agents. */
export const AGENTS_WAITING = 2048;
const WAITING_PATIENCE_MS = 5 * SECOND;

/** The most that a request with no token may carry, unless its route says otherwise. */
export const STRANGERS_BODY_BYTES = 128 * 1024;

const BODY_PATIENCE_MS = 10 * SECOND;

function tooMany(response: ServerResponse): Refusal {
  response.setHeader("retry-after", "1");
  return new Refusal(
    "too_many",
    `Too many requests without a token are under way: the limit is ${OPEN_PER_ADDRESS} from one address and ${OPEN_IN_ALL} in all. Try again in a second.`,
  );
}

/**
 * Bounds the work that callers with no token can have under way. It limits concurrency and not rate, since behind one
 * address a flood would then lock everyone out of logging in. A freeze has a token, and never comes here.
 */
export class Strangers {
  readonly #byAddress = new Map<string, number>();
  readonly #queues = new Map<string, Set<() => void>>();
  #open = 0;
  #seats: number;

  /** Up to `queueSize` requests may wait, unread, until another request from the same address finishes. */
  constructor(seats = 0) {
    this.#seats = seats;
  }

  admit(address: string, request: IncomingMessage, response: ServerResponse): Promise<void> | undefined {
    // Its close event has passed, so its slot would never be released.
    if (request.socket.destroyed) throw new Refusal("cancelled", "The caller hung up.");
    const held = this.#byAddress.get(address) ?? 0;
    if (this.#open < OPEN_IN_ALL && held < OPEN_PER_ADDRESS) this.#enter(address, request, response);
    else if (held > 0 && this.#seats > 0) return this.#wait(address, request, response);
    else throw tooMany(response);
    return undefined;
  }

  #wait(address: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const queue = this.#queues.get(address) ?? new Set();
    this.#queues.set(address, queue);
    this.#seats -= 1;
    return new Promise((resolve, reject) => {
      const rise = (hasPlace = true) => {
        clearTimeout(patience);
        queue.delete(rise);
        if (queue.size === 0) this.#queues.delete(address);
        this.#seats += 1;
        if (!hasPlace || request.socket.destroyed) reject(tooMany(response));
        else resolve(this.#enter(address, request, response));
      };
      const patience = setTimeout(rise, WAITING_PATIENCE_MS, false);
      queue.add(rise);
    });
  }

  #enter(address: string, request: IncomingMessage, response: ServerResponse): void {
    this.#count(address, 1);
    const slow = request.complete
      ? undefined
      : setTimeout(() => request.complete || request.destroy(), BODY_PATIENCE_MS);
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
