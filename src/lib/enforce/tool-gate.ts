import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { SECOND } from "../base/time.ts";
import { findAgentKey, gatewayClient, noAgentKey } from "../client/agent-keys.ts";
import type { ApiClient, CallOptions } from "../client/api-client.ts";
import type { Profile } from "../client/home.ts";
import { uptimeMs } from "../client/transport.ts";
import { CONFIRMATION_HEADER } from "../protocol/api/headers.ts";
import type { Api, ReplyOf } from "../protocol/api/index.ts";
import type { ToolCheck } from "../protocol/api/tool-checks.ts";

/** If the plane takes longer than this to answer, the call is blocked. */
const DECISION_TIMEOUT_MS = 10 * SECOND;

/** Under the minute that the MCP SDK gives a call. */
export const DEFAULT_WAIT_MS = 50 * SECOND;

export interface ToolCallToCheck extends Pick<ToolCheck, "tool" | "via" | "findings" | "pin" | "continues"> {
  /** As JSON text, so that every digit reaches the card. */
  arguments: string;
  confirmation?: string | undefined;
}

export type AllowedCall = Pick<ReplyOf<"POST /turn/check">, "redact">;

export interface WaitOptions {
  waitMs: number;
  /** Aborts the call. */
  signal?: AbortSignal | undefined;
  /** Aborts only the wait for an approval. */
  stopWaiting?: AbortSignal | undefined;
  onWaiting?(approval: string): void;
}

/** A gateway client with the agent's key or, under `outturn run`, its turn token. It never uses a login. */
export function gatewayFor(profile: Profile, workspace?: string, agent?: string): ApiClient {
  const { OUTTURN_TURN_TOKEN: agent_key, OUTTURN_GATEWAY_URL: gateway_url } = process.env;
  const key =
    findAgentKey(profile, workspace, agent) ?? (agent_key && gateway_url && { agent_key, gateway_url });
  if (key) return gatewayClient(profile, key);
  if (agent) throw noAgentKey(agent);
  throw new Refusal("forbidden", "Name the agent, or set OUTTURN_AGENT_KEY and OUTTURN_GATEWAY_URL.");
}

/** Asks the plane about one run's tool calls. It caches no decision, and throws unless the call is allowed. */
export class ToolGate {
  readonly #gateway: ApiClient;
  readonly #caller: Pick<ToolCheck, "agent" | "session">;
  #sessionId: string | undefined;

  /** Calls under one `session` name are one session on the plane. */
  constructor(gateway: ApiClient, caller: Pick<ToolCheck, "agent" | "session">) {
    this.#gateway = gateway;
    this.#caller = caller;
  }

  /**
   * Waiting does not consume the approval: the call is described and checked again afterwards. So an
   * aborted call leaves its approval for a retry, and a decision is never older than one round trip.
   */
  async authorize(
    describe: () => ToolCallToCheck | Promise<ToolCallToCheck>,
    wait: WaitOptions,
  ): Promise<AllowedCall & Pick<ReplyOf<"POST /turn/check">, "kind" | "sandboxed">> {
    const { signal, stopWaiting } = wait;
    const deadline = uptimeMs() + wait.waitMs;
    for (;;) {
      try {
        const allowed = await this.#check(await describe(), signal);
        signal?.throwIfAborted();
        return allowed;
      } catch (error) {
        const id = error instanceof Refusal && error.code === "approval_required" && error.details.approval;
        const seconds = Math.round((deadline - uptimeMs()) / SECOND);
        if (typeof id !== "string" || seconds <= 0) throw error;
        wait.onWaiting?.(id);
        const waiting = { params: { id }, headers: { prefer: `wait=${seconds}` } };
        await this.#request(
          "GET /approvals/{id}",
          waiting,
          [signal, stopWaiting],
          seconds * SECOND + DECISION_TIMEOUT_MS,
        );
      }
    }
  }

  /**
   * Records in the audit log a call that names a protected path. The hook must then deny it, unless the
   * plane answers that the session is sandboxed.
   */
  async reportDenied(tool: string, path: string): Promise<"denied" | "sandboxed"> {
    const report = { tool, via: "hook-denied", arguments: JSON.stringify({ path }) } as const;
    const reply = await this.#check(report).catch(() => undefined);
    return reply?.sandboxed === true ? "sandboxed" : "denied";
  }

  /** For each tool, whether the skill pins it with that hash. */
  async pinned(skill: string, tools: { tool: string; hash: string }[]): Promise<boolean[]> {
    const body = { ...this.#caller, skill, tools };
    const { pinned, session } = await this.#request("POST /turn/tools", { body });
    if (!Array.isArray(pinned) || pinned.length !== tools.length) throw this.#noDecision();
    this.#sessionId = session;
    return pinned.map((answer) => answer === true);
  }

  /** Never fails, because a session that cannot be ended expires by itself. */
  async end(): Promise<void> {
    const id = this.#sessionId;
    if (id === undefined || this.#gateway.connection.token === process.env.OUTTURN_TURN_TOKEN) return;
    const signal = AbortSignal.timeout(SECOND);
    await this.#gateway.call("POST /sessions/{id}/end", { params: { id }, signal }).catch(() => {});
  }

  async #check({ arguments: given, confirmation, ...call }: ToolCallToCheck, signal?: AbortSignal) {
    if (Buffer.byteLength(given) > LIMITS.gatedBodyBytes) {
      const limit = formatBytes(LIMITS.gatedBodyBytes);
      throw new Refusal("too_large", `The arguments are over the limit of ${limit}. Send less at a time.`);
    }
    const body = `${JSON.stringify({ ...this.#caller, ...call }).slice(0, -1)},"arguments":${given}}`;
    const headers: Record<string, string> = confirmation ? { [CONFIRMATION_HEADER]: confirmation } : {};
    const { allowed, kind, session, sandboxed, redact } = await this.#request(
      "POST /turn/check",
      { body, headers },
      [signal],
    );
    if (allowed !== true || typeof kind !== "string") throw this.#noDecision();
    this.#sessionId = session;
    return { kind, sandboxed, redact };
  }

  async #request<Key extends keyof Api>(
    key: Key,
    options: CallOptions<Key>,
    signals: (AbortSignal | undefined)[] = [],
    timeoutMs = DECISION_TIMEOUT_MS,
  ): Promise<ReplyOf<Key>> {
    const refusal = () => this.#noDecision(` within ${timeoutMs / SECOND} seconds`);
    const deadline = { at: uptimeMs() + timeoutMs, refusal };
    try {
      const signal = AbortSignal.any(signals.filter((each) => each !== undefined));
      return await this.#gateway.call(key, { ...options, signal, deadline });
    } catch (error) {
      for (const signal of signals) signal?.throwIfAborted();
      throw error;
    }
  }

  #noDecision(when = ""): Refusal {
    return new Refusal(
      "unreachable",
      `The plane at ${this.#gateway.connection.url} gave no decision${when}. ` +
        "See `outturn plane status`, and start it with `outturn plane start`.",
    );
  }
}
