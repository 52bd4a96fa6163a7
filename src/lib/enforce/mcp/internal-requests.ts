import { randomUUID } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { type JsonObject, objectIn } from "../../base/json-values.ts";
import { LIMITS } from "../../base/limits.ts";
import { SECOND } from "../../base/time.ts";
import type { Line } from "../../files/lines.ts";
import { TOOL_GLOB } from "../../skills/pattern.ts";
import { toolPin } from "../../skills/tool-pin.ts";
import { writeJson } from "./json.ts";
import type { Message } from "./messages.ts";
import type { ServerProcess } from "./server-process.ts";

const TIMEOUT_MS = 30 * SECOND;

/** Returns a tool's name in the skill and the hash of its definition, or undefined if either is invalid. */
export function identifyTool(skill: string, definition: unknown): { tool: string; hash: string } | undefined {
  const { name } = objectIn(definition);
  const tool = `mcp__${skill}__${name}`;
  if (typeof name !== "string" || tool.length > LIMITS.toolNameLength || !TOOL_GLOB.test(tool))
    return undefined;
  try {
    return { tool, hash: toolPin(definition as object) };
  } catch {
    return undefined;
  }
}

/** The requests that Outturn itself sends to a server. The MCP client never sees them. */
export class InternalRequests {
  readonly #server: ServerProcess;
  readonly #prefix = `outturn-${randomUUID()}-`;
  readonly #pending = new Map<unknown, (reply: Message | Refusal) => void>();
  #count = 0;
  /**
   * The last reply, split around its id. A server nearly always sends the same list again, so parsing is
   * skipped.
   */
  #last: { before: string; after: string; reply: Message } | undefined;

  constructor(server: ServerProcess) {
    this.#server = server;
  }

  request(method: string, params: JsonObject, timeoutMs = TIMEOUT_MS): Promise<JsonObject> {
    this.#count += 1;
    const id = this.#prefix + this.#count;
    return new Promise((resolve, reject) => {
      const settle = (reply: Message | Refusal) => {
        clearTimeout(timer);
        this.#pending.delete(id);
        if (reply instanceof Refusal) return reject(reply);
        if (reply.result) return resolve(objectIn(reply.result));
        const reason = this.#server.redactor.text(String(reply.error?.message)).slice(0, 500);
        reject(new Refusal("upstream_failed", `The server refused ${method}: ${reason}`));
      };
      const timer = setTimeout(() => {
        const message = `The server did not answer ${method} within ${timeoutMs / SECOND} seconds.`;
        settle(new Refusal("upstream_timeout", `${message} Check that it speaks MCP over stdio.`));
      }, timeoutMs);
      this.#pending.set(id, settle);
      this.#server.send(writeJson({ jsonrpc: "2.0", id, method, params }));
    });
  }

  /** Returns true if the line was the reply to one of these requests. */
  handleReply({ text, isWhole }: Line): boolean {
    const at = isWhole ? text.indexOf(`"${this.#prefix}`) : -1;
    if (at < 0) return false;
    try {
      const reply = this.#parse(text, at + 1);
      const settle = reply.method === undefined ? this.#pending.get(reply.id) : undefined;
      settle?.(reply);
      return settle !== undefined;
    } catch {
      return false;
    }
  }

  /** `from` is the offset at which the reply's id may start. */
  #parse(text: string, from: number): Message {
    const to = text.indexOf('"', from);
    const [before, id, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
    if (before === this.#last?.before && after === this.#last.after) return { ...this.#last.reply, id };
    const reply: Message = JSON.parse(text);
    if (reply.id === id) this.#last = { before, after, reply };
    return reply;
  }

  failAll(cause: Refusal): void {
    for (const settle of [...this.#pending.values()]) settle(cause);
  }

  /** Every page of the server's tools, as it defines them now. */
  async listTools(_meta?: JsonObject): Promise<unknown[]> {
    let [tools, cursor] = [[] as unknown[], undefined as unknown];
    for (let pages = 0; pages < LIMITS.skillFiles && tools.length <= LIMITS.skillFiles; pages += 1) {
      const page = await this.request("tools/list", { cursor, _meta });
      if (!Array.isArray(page.tools))
        throw new Refusal("upstream_failed", "The server sent no list of tools.");
      tools = tools.concat(page.tools);
      cursor = page.nextCursor;
      if (!cursor) return tools;
    }
    throw new Refusal("too_large", `The server's list of tools goes past the limit of ${LIMITS.skillFiles}.`);
  }
}
