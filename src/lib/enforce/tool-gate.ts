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

/** How long the plane may take over one answer. Then the call is blocked. */
const ANSWER_MS = 10 * SECOND;

/** Under the minute that the MCP SDK gives a call. */
export const USUAL_WAIT_MS = 50 * SECOND;

export interface GatedCall extends Pick<ToolCheck, "tool" | "via" | "pin" | "continues"> {
  /** As JSON text, so that every digit reaches the card. */
  arguments: string;
  confirmation?: string | undefined;
}

export interface Patience {
  waitMs: number;
  /** Gives the call up. */
  signal?: AbortSignal | undefined;
  /** Ends only the waiting. */
  leaving?: AbortSignal | undefined;
  onWaiting?(approval: string): void;
}

/** The agent's key, or under `outturn run` its turn token. Never a login. */
export function gatewayFor(profile: Profile, workspace?: string, agent?: string): ApiClient {
  const { OUTTURN_TURN_TOKEN: agent_key, OUTTURN_GATEWAY_URL: gateway_url } = process.env;
  const key =
    findAgentKey(profile, workspace, agent) ?? (agent_key && gateway_url && { agent_key, gateway_url });
  if (key) return gatewayClient(profile, key);
  if (agent) throw noAgentKey(agent);
  throw new Refusal("forbidden", "Name the agent, or set OUTTURN_AGENT_KEY and OUTTURN_GATEWAY_URL.");
}

/** Asks the plane about one run's tool calls. It keeps no answer, and anything but an allow is thrown. */
export class ToolGate {
  readonly #gateway: ApiClient;
  readonly #asker: Pick<ToolCheck, "agent" | "session">;
  #sessionId: string | undefined;

  /** Calls under one `session` name are one session on the plane. */
  constructor(gateway: ApiClient, asker: Pick<ToolCheck, "agent" | "session">) {
    this.#gateway = gateway;
    this.#asker = asker;
  }

  /**
   * Waiting spends nothing: the call is described and checked afresh after it. So a call that was
   * given up leaves its yes for a retry, and an allow is never older than one round trip.
   */
  async pass(describe: () => GatedCall | Promise<GatedCall>, patience: Patience): Promise<void> {
    const { signal, leaving } = patience;
    const deadline = uptimeMs() + patience.waitMs;
    for (;;) {
      try {
        await this.#check(await describe(), signal);
        signal?.throwIfAborted();
        return;
      } catch (error) {
        const id = error instanceof Refusal && error.code === "approval_required" && error.details.approval;
        const seconds = Math.round((deadline - uptimeMs()) / SECOND);
        if (typeof id !== "string" || seconds <= 0) throw error;
        patience.onWaiting?.(id);
        const waiting = { params: { id }, headers: { prefer: `wait=${seconds}` } };
        await this.#ask("GET /approvals/{id}", waiting, [signal, leaving], seconds * SECOND + ANSWER_MS);
      }
    }
  }

  /** Puts a call that the hook has denied in the audit record. The denial stands if this fails. */
  async reportDenied(tool: string, path: string): Promise<void> {
    const report = { tool, via: "hook-denied", arguments: JSON.stringify({ path }) } as const;
    await this.#check(report).catch(() => {});
  }

  /** For each tool, whether the skill pins it with that hash. */
  async pinned(skill: string, tools: { tool: string; hash: string }[]): Promise<boolean[]> {
    const body = { ...this.#asker, skill, tools };
    const { pinned, session } = await this.#ask("POST /turn/tools", { body });
    if (!Array.isArray(pinned) || pinned.length !== tools.length) throw this.#noDecision();
    this.#sessionId = session;
    return pinned.map((answer) => answer === true);
  }

  /** Never fails: a session that cannot be ended runs out by itself. */
  async end(): Promise<void> {
    const id = this.#sessionId;
    if (id === undefined || this.#gateway.connection.token === process.env.OUTTURN_TURN_TOKEN) return;
    const signal = AbortSignal.timeout(SECOND);
    await this.#gateway.call("POST /sessions/{id}/end", { params: { id }, signal }).catch(() => {});
  }

  async #check({ arguments: given, confirmation, ...call }: GatedCall, giveUp?: AbortSignal) {
    if (Buffer.byteLength(given) > LIMITS.gatedBodyBytes) {
      const limit = formatBytes(LIMITS.gatedBodyBytes);
      throw new Refusal("too_large", `The arguments are over the limit of ${limit}. Send less at a time.`);
    }
    const body = `${JSON.stringify({ ...this.#asker, ...call }).slice(0, -1)},"arguments":${given}}`;
    const headers: Record<string, string> = confirmation ? { [CONFIRMATION_HEADER]: confirmation } : {};
    const { allowed, kind, session } = await this.#ask("POST /turn/check", { body, headers }, [giveUp]);
    if (allowed !== true || typeof kind !== "string") throw this.#noDecision();
    this.#sessionId = session;
  }

  async #ask<Key extends keyof Api>(
    key: Key,
    options: CallOptions<Key>,
    signals: (AbortSignal | undefined)[] = [],
    withinMs = ANSWER_MS,
  ): Promise<ReplyOf<Key>> {
    const refusal = () => this.#noDecision(` within ${withinMs / SECOND} seconds`);
    const deadline = { at: uptimeMs() + withinMs, refusal };
    try {
      // Not AbortSignal.any, which in Node 20 leaks from a signal that outlives the call.
      return await this.#gateway.call(key, { ...options, signal: signals, deadline });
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
