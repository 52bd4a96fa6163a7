import { setTimeout as sleep } from "node:timers/promises";
import { isErrorCode, messageOf, Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import type { ApiClient } from "../../client/api-client.ts";
import type { LeasedTurn } from "../../protocol/api/sessions.ts";

/** Short, because a plane that hangs is noticed only when a watch outlasts its time by as much again. */
const WATCH_MS = 2 * SECOND;
const TIMEOUT_MS = 5 * SECOND;
const RETRY_MS = SECOND / 2;

/** After these no wait will help: the session was ended on purpose, or the key is no longer good. */
const FINAL_CODES = new Set(["turn_ended", "invalid_token", "not_found"]);

export interface SessionEvents {
  /** Nothing may run from now on. Called as soon as there is doubt. */
  onInterrupted?(): void;
  /** The interruption is lasting, and this is why. */
  onHeld?(cause: Refusal): void;
  onResumed?(): void;
  onEnded(cause: Refusal): void;
  onStarted?(id: string): void;
}

const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal("failed", messageOf(error));

/**
 * The session of one run. It renews the lease, hears of a freeze at once, and goes on in a new session after
 * a lift or after the machine has slept.
 */
export class RunSession {
  readonly #gateway: ApiClient;
  readonly #sandboxed: boolean;
  readonly #ending = new AbortController();
  /** From two of the plane's times, so this machine's clock may be wrong. */
  readonly #leaseMs: number;
  #turn: LeasedTurn;
  /** By this machine's wall clock, which goes on while it sleeps. */
  #renewedAt = Date.now();
  #events: SessionEvents | undefined;
  #renewing: Promise<void> | undefined;

  /** `gateway` holds the agent key. */
  static async start(gateway: ApiClient, agent: string, sandboxed: boolean): Promise<RunSession> {
    return new RunSession(
      gateway,
      sandboxed,
      await gateway.call("POST /sessions", { body: { agent, sandboxed } }),
    );
  }

  private constructor(gateway: ApiClient, sandboxed: boolean, turn: LeasedTurn) {
    [this.#gateway, this.#sandboxed, this.#turn] = [gateway, sandboxed, turn];
    this.#leaseMs = Date.parse(turn.expires_at) - Date.parse(turn.started_at);
  }

  get id(): string {
    return this.#turn.id;
  }

  /** The token for the next call. Just after the machine wakes, that takes a new session. */
  async token(): Promise<string> {
    if (Date.now() - this.#renewedAt >= this.#leaseMs) await this.#renew().catch(() => {});
    return this.#turn.turn_token;
  }

  /** Keeps the session until it is ended. */
  async keep(events: SessionEvents): Promise<void> {
    this.#events = events;
    const { signal } = this.#ending;
    while (!signal.aborted) {
      const failure = await this.#watch().then(() => undefined, asRefusal);
      if (!failure || signal.aborted) continue;
      events.onInterrupted?.();
      const cause = await this.#recover(events);
      if (signal.aborted) return;
      if (cause) return events.onEnded(cause);
      events.onResumed?.();
    }
  }

  /** Never fails, because a session that cannot be ended expires by itself. */
  async end(): Promise<void> {
    this.#ending.abort();
    await this.#renewing?.catch(() => {});
    const params = { id: this.id };
    await this.#gateway.call("POST /sessions/{id}/end", { params, timeoutMs: TIMEOUT_MS }).catch(() => {});
  }

  async #watch(): Promise<void> {
    const intervalMs = this.#leaseMs / 3;
    if (Date.now() - this.#renewedAt >= intervalMs) await this.#renew();
    const seconds = Math.floor(Math.min(WATCH_MS, intervalMs / 2) / SECOND);
    await this.requireAllowed(seconds);
    if (seconds === 0)
      await sleep(Math.min(intervalMs, RETRY_MS) / 2, undefined, { signal: this.#ending.signal });
  }

  /** Throws as soon as the session may not go on, if that is within `seconds`. */
  async requireAllowed(seconds = 0): Promise<void> {
    const { refusal } = await this.#gateway.call("GET /sessions/{id}/watch", {
      params: { id: this.id },
      headers: { prefer: `wait=${seconds}` },
      signal: this.#ending.signal,
      timeoutMs: seconds > 0 ? seconds * SECOND + WATCH_MS : TIMEOUT_MS,
    });
    if (refusal) throw new Refusal(isErrorCode(refusal.code) ? refusal.code : "failed", refusal.detail);
  }

  /** Tries until the run may go on. Gives the refusal if it never will. */
  async #recover(events: SessionEvents): Promise<Refusal | undefined> {
    const { signal } = this.#ending;
    let told: string | undefined;
    while (!signal.aborted) {
      const cause = await this.#renew().then(() => undefined, asRefusal);
      if (!cause || FINAL_CODES.has(cause.code)) return cause;
      if (cause.code !== told && !signal.aborted) events.onHeld?.(cause);
      told = cause.code;
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
    return undefined;
  }

  #renew(): Promise<void> {
    this.#renewing ??= this.#renewOrContinue().finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  /** It looks first, so that waiting for a lift leaves no refusals in the audit log. */
  async #renewOrContinue(): Promise<void> {
    const [{ id }, askedAt] = [this.#turn, Date.now()];
    try {
      await this.requireAllowed();
      await this.#gateway.call("POST /sessions/{id}/renew", { params: { id }, timeoutMs: TIMEOUT_MS });
    } catch (error) {
      if (asRefusal(error).code !== "turn_ended") throw error;
      const body = { sandboxed: this.#sandboxed, continues: id };
      this.#turn = await this.#gateway.call("POST /sessions", { body, timeoutMs: TIMEOUT_MS });
      this.#events?.onStarted?.(this.id);
    }
    this.#renewedAt = askedAt;
  }
}
