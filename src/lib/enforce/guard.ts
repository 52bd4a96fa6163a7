import { randomUUID } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { gatewayClient } from "../client/agent-keys.ts";
import { Home } from "../client/home.ts";
import { DEFAULT_WAIT_MS, gatewayFor, ToolGate } from "./tool-gate.ts";

export interface GuardOptions {
  /** The agent whose saved key is used, unless `OUTTURN_AGENT_KEY` is set. */
  agent?: string | undefined;
  /** A key from your own configuration, which overrides both the saved key and the variable. */
  key?: { agentKey: string; gatewayUrl: string } | undefined;
  /** Where the saved key is. By default, `OUTTURN_WORKSPACE` and `OUTTURN_PROFILE`. */
  workspace?: string | undefined;
  profile?: string | undefined;
  /** How long a write waits for a person before `approval_required` is thrown. By default, 50 seconds. */
  waitMs?: number | undefined;
  /** Calls with the same name share one session. By default, all calls of this process share one. */
  session?: string | undefined;
  /** Called with the approval request's id when a write starts to wait. */
  onWaiting?: ((approval: string) => void) | undefined;
}

export interface GuardedCallOptions {
  /** Aborts a call that has not started. It then never runs. */
  signal?: AbortSignal | undefined;
  /** A headless token or a chat echo. */
  confirmation?: string | undefined;
  /** Overrides the guard's session, for a server that has many conversations. */
  session?: string | undefined;
}

const DEFAULT_SESSION = randomUUID();

const notJson = (path: string): Refusal =>
  new Refusal(
    "invalid_input",
    `${path.slice(0, 200)} cannot be shown on a card as it is. Use plain objects, arrays, strings, finite numbers, bigints, booleans and null.`,
  );

/** Returns a private copy and its JSON text. Each value is read once, so the two agree. */
function snapshot(value: unknown, path: string, depth = 0): [unknown, string] {
  if (typeof value === "bigint") return [value, String(value)];
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value))
    return [value, JSON.stringify(value)];
  if (typeof value !== "object" || depth >= LIMITS.jsonDepth) throw notJson(path);
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) => snapshot(item, `${path}[${index}]`, depth + 1));
    return [items.map(([copy]) => copy), `[${items.map(([, text]) => text)}]`];
  }
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) throw notJson(path);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => [key, ...snapshot(member, `${path}.${key}`, depth + 1)] as const);
  return [
    Object.fromEntries(members.map(([key, copy]) => [key, copy])),
    `{${members.map(([key, , text]) => `${JSON.stringify(key)}:${text}`)}}`,
  ];
}

function gatewayOf({ key, agent, workspace, profile }: GuardOptions) {
  const { OUTTURN_PROFILE, OUTTURN_WORKSPACE } = process.env;
  const saved = new Home().profile(profile ?? (OUTTURN_PROFILE || undefined));
  return key
    ? gatewayClient(saved, { agent_key: key.agentKey, gateway_url: key.gatewayUrl })
    : gatewayFor(saved, workspace ?? (OUTTURN_WORKSPACE || undefined), agent);
}

/**
 * Wraps a function as the tool named `tool`. Each call asks the plane first, and runs with a copy of
 * the arguments that were checked. If it may not run, it rejects with a `Refusal`.
 */
export function guard<Args extends object, Result>(
  tool: string,
  run: (args: Args) => Result,
  options: GuardOptions = {},
): (args: Args, call?: GuardedCallOptions) => Promise<Awaited<Result>> {
  const { agent, waitMs = DEFAULT_WAIT_MS, onWaiting } = options;
  if (typeof run !== "function" || !(waitMs >= 0 && waitMs < 2 ** 30))
    throw new Refusal("invalid_input", "Call guard(name, function, options), with waitMs from 0 to 12 days.");
  let gateway: ReturnType<typeof gatewayOf> | undefined;

  return async (args, { signal, confirmation, session } = {}): Promise<Awaited<Result>> => {
    const [copy, text] = snapshot(args ?? {}, "arguments");
    gateway ??= gatewayOf(options);
    const gate = new ToolGate(gateway, { agent, session: session ?? options.session ?? DEFAULT_SESSION });
    await gate.authorize(() => ({ tool, arguments: text, confirmation }), { waitMs, signal, onWaiting });
    return await run(copy as Args);
  };
}
