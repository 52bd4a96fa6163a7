import { messageOf, Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { ApiClient } from "../client/api-client.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { ADMIN_AGENT } from "../protocol/model/names.ts";

const MIN_INTERVAL_MS = SECOND / 4;
const RETRY_MS = 5 * SECOND;
const TIMEOUT_MS = 5 * SECOND;

/** These errors are temporary, so the renewal is tried again. */
const TRANSIENT_CODES = new Set(["unreachable", "unavailable", "failed", "too_many"]);

type SessionsPath = "/sessions" | "/v1/sessions";

/** A session whose lease is renewed until it is ended, so that its first turn token stays good. */
export class Lease {
  readonly turn: LeasedTurn;
  /** Resolves, with the cause, if the plane refuses a renewal. The turn is then over for good. */
  readonly lost: Promise<Refusal>;
  readonly #client: ApiClient;
  readonly #basePath: SessionsPath;
  readonly #intervalMs: number;
  #resolveLost!: (cause: Refusal) => void;
  #timer: NodeJS.Timeout | undefined;
  #isEnded = false;

  /** `gateway` holds the agent key. */
  static async start(gateway: ApiClient, agent?: string): Promise<Lease> {
    return new Lease(gateway, "/sessions", await gateway.call("POST /sessions", { body: { agent } }));
  }

  /** Starts a management session, which belongs to a person's login and not to an agent key. */
  static async startManagement(api: ApiClient, { mcp = false } = {}): Promise<Lease> {
    return new Lease(
      api,
      "/v1/sessions",
      await api.call("POST /v1/sessions", { body: { agent: ADMIN_AGENT, mcp } }),
    );
  }

  private constructor(client: ApiClient, basePath: SessionsPath, turn: LeasedTurn) {
    this.#client = client;
    this.#basePath = basePath;
    this.turn = turn;
    this.lost = new Promise((resolve) => {
      this.#resolveLost = resolve;
    });
    // Both times are the plane's, so this machine's clock may be wrong.
    this.#intervalMs = Math.max(
      MIN_INTERVAL_MS,
      (Date.parse(turn.expires_at) - Date.parse(turn.started_at)) / 3,
    );
    this.#renewIn(this.#intervalMs);
  }

  /** Never fails, because a session that cannot be ended expires by itself. */
  async end(): Promise<void> {
    this.#isEnded = true;
    clearTimeout(this.#timer);
    await this.#send("end").catch(() => {});
  }

  #send(verb: "renew" | "end"): Promise<unknown> {
    return this.#client.call(`POST ${this.#basePath}/{id}/${verb}`, {
      params: { id: this.turn.id },
      timeoutMs: TIMEOUT_MS,
    });
  }

  #renewIn(ms: number): void {
    if (!this.#isEnded) this.#timer = setTimeout(() => this.#renew(), ms).unref();
  }

  async #renew(): Promise<void> {
    try {
      await this.#send("renew");
      this.#renewIn(this.#intervalMs);
    } catch (error) {
      const cause = error instanceof Refusal ? error : new Refusal("failed", messageOf(error));
      if (TRANSIENT_CODES.has(cause.code)) this.#renewIn(Math.min(RETRY_MS, this.#intervalMs));
      else if (!this.#isEnded) this.#resolveLost(cause);
    }
  }
}
