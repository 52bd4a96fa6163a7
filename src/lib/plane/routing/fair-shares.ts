import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { TIME_SLICE_MS } from "../../scheduling/thresholds.ts";
import { type Claims, callerKeyOf } from "../auth/token-signer.ts";
import type { OnLimit } from "../plane.ts";

/** How many of one agent's requests are decided at once. Others, and a freeze, wait behind no more than these. */
export const PLACES = 32;

/** An agent with no more than this at work is never made to rest. */
const FEW = 4;

/** Only callers that hang up without waiting can make a line this long. */
export const MAX_IN_LINE = 10_000;

/** Work that takes longer is waiting for something outside the plane, and gives up its place. */
const MAX_PLACE_MS = SECOND;

/** An agent rests for as long as it has worked, or this many times as long if it has more requests than places. */
const FLOOD_FACTOR = 8;

/** How long after another agent's last request a flood still makes room for its next one. */
const FLOOD_PATIENCE_MS = 100;

const MAX_REST_MS = SECOND;
const REST_TICK_MS = 2;

const STRANGERS: Claims = { aud: "outturn:gateway", use: "agent", jti: "" };

class Share {
  readonly line: (() => void)[] = [];
  working = 0;
  isResting = false;
  isScheduled = false;
  /** How long it would have to rest to make up for its work. */
  owedMs = 0;
  changedAt = performance.now();

  #floodedAt = Number.NEGATIVE_INFINITY;

  /** It lasts a while, because a flood's requests come in waves. */
  get isFlooding(): boolean {
    return this.changedAt - this.#floodedAt < SECOND;
  }

  /** Must come before each change, to account for the time since the last one. */
  settle(): void {
    const now = performance.now();
    if (this.working + this.line.length > PLACES) this.#floodedAt = now;
    const load = this.working + (this.isResting ? 0 : this.line.length);
    const busyRate = this.isFlooding ? FLOOD_FACTOR : 1;
    const owed = this.owedMs + (now - this.changedAt) * (load > FEW ? busyRate : -1);
    this.owedMs = Math.min(Math.max(owed, 0), MAX_REST_MS);
    this.changedAt = now;
  }
}

/**
 * Shares the plane between agents. One request can cost fifty times as much as another, so it shares out time and
 * not requests: an agent that has kept the plane busy rests while others have work. Alone, it never rests.
 */
export class FairShares {
  readonly #shares = new Map<string, Share>();
  readonly #onLimit: OnLimit;

  constructor(onLimit: OnLimit) {
    this.#onLimit = onLimit;
  }

  /** Runs work when it is this agent's turn, and anyone else's at once. The work must not wait for a person. */
  async run<T>(claims: Claims | undefined, work: () => Promise<T>): Promise<T> {
    if (claims?.aud !== "outturn:gateway") return work();
    const share = this.#shares.getOrInsertComputed(callerKeyOf(claims), () => new Share());
    if (this.#hasPlace(share) && share.line.length === 0) share.working += 1;
    else await this.#waitInLine(share, claims);
    let holdsPlace = true;
    const leave = () => {
      if (!holdsPlace) return;
      holdsPlace = false;
      clearTimeout(overdue);
      share.settle();
      share.working -= 1;
      this.#schedule(share);
    };
    const overdue = setTimeout(leave, MAX_PLACE_MS);
    try {
      return await work();
    } finally {
      leave();
    }
  }

  /** Callers whose token is refused share one turn, or an agent could flood by leaving its token out. */
  waitAsStranger(): Promise<void> {
    return this.run(STRANGERS, async () => {}).catch(() => {});
  }

  #waitInLine(share: Share, claims: Claims): Promise<void> {
    if (share.line.length >= MAX_IN_LINE) {
      const message = `This agent has reached the limit of ${MAX_IN_LINE} requests in line. Send fewer at once.`;
      throw new Refusal("too_many", message, { limit: "agent_line" });
    }
    this.#onLimit("agent_share", claims);
    return new Promise((start) => {
      share.line.push(start);
      this.#schedule(share);
    });
  }

  #hasPlace(share: Share): boolean {
    share.settle();
    const isDue = share.owedMs > (share.isResting ? 0 : TIME_SLICE_MS);
    share.isResting = isDue && this.#othersHaveWork(share);
    if (isDue && !share.isResting) share.owedMs = 0;
    return !share.isResting && share.working < PLACES;
  }

  /** An agent that was here a moment ago counts, because its next request is probably on its way. */
  #othersHaveWork(own: Share): boolean {
    const patienceMs = own.isFlooding ? FLOOD_PATIENCE_MS : TIME_SLICE_MS;
    for (const [key, share] of this.#shares) {
      if (share === own) continue;
      const idleMs = share.working + share.line.length > 0 ? 0 : own.changedAt - share.changedAt;
      if (idleMs > FLOOD_PATIENCE_MS) this.#shares.delete(key);
      // A flood gives way to ordinary work, and never the reverse. Of two equals, only one rests at a time.
      else if (
        idleMs <= patienceMs &&
        (own.isFlooding === share.isFlooding ? !share.isResting : own.isFlooding)
      )
        return true;
    }
    return false;
  }

  /** The line moves on a later turn of the event loop, so that a long one cannot keep the thread. */
  #schedule(share: Share): void {
    if (share.isScheduled || share.line.length === 0) return;
    share.isScheduled = true;
    const admit = () => {
      share.isScheduled = false;
      if (this.#hasPlace(share)) {
        const admitted = share.line.splice(0, PLACES - share.working);
        share.working += admitted.length;
        for (const start of admitted) start();
      } else if (share.isResting) this.#schedule(share);
    };
    if (share.isResting) setTimeout(admit, REST_TICK_MS);
    else setImmediate(admit);
  }
}
