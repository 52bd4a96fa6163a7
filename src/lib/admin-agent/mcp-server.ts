import packageJson from "../../../package.json" with { type: "json" };
import { Refusal } from "../base/errors.ts";
import { type JsonObject, objectIn, textOf } from "../base/json-values.ts";
import { MINUTE } from "../base/time.ts";
import type { ApiClient } from "../client/api-client.ts";
import { Lease } from "../enforce/lease.ts";
import { writeJson } from "../enforce/mcp/json.ts";
import {
  errorReply,
  idIn,
  type Message,
  readMessage,
  refusalReply,
  VERSION_KEY,
} from "../enforce/mcp/messages.ts";
import { whenSignalled } from "../enforce/mcp/signals.ts";
import { type Line, linesOf } from "../files/lines.ts";
import { callTool, toolNamed } from "./call-tool.ts";
import { GUIDE } from "./guide.ts";
import type { TurnCredentials } from "./manage-client.ts";
import { loadSkill, type Tool } from "./skill.ts";

const HANDSHAKE_VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const STATELESS_VERSION = "2026-07-28";
const METHOD_NOT_FOUND = -32601;

const SERVER_INFO = { name: "outturn-manage", version: packageJson.version };
const ABOUT = { capabilities: { tools: {} }, instructions: GUIDE };
const CACHING = { ttlMs: 5 * MINUTE, cacheScope: "private" };

const toMcpTool = ({ name, description, parameters, isRead }: Tool) => ({
  name,
  description,
  inputSchema: parameters,
  annotations: { readOnlyHint: isRead, destructiveHint: false, openWorldHint: false },
});

/** An MCP client can outlive a management turn. An expired turn is replaced, but one that was ended is not. */
class RenewingTurn {
  readonly #api: ApiClient;
  #lease: Lease;

  constructor(api: ApiClient, first: Lease) {
    this.#api = api;
    this.#lease = first;
  }

  /** Calls must not overlap. */
  async use<T>(work: (turn: TurnCredentials) => Promise<T>): Promise<T> {
    const attempt = () => work({ ...this.#lease.turn, caFile: this.#api.connection.caFile });
    return attempt().catch(async (error) => {
      if (!(error instanceof Refusal && error.details.lapsed)) throw error;
      const lapsed = this.#lease;
      this.#lease = await Lease.startManagement(this.#api, { mcp: true });
      await lapsed.end();
      return attempt();
    });
  }

  end(): Promise<void> {
    return this.#lease.end();
  }
}

async function resultFor(turns: RenewingTurn, tools: Tool[], { method, params }: Message, isModern: boolean) {
  const { protocolVersion: requested, name, arguments: given } = params ?? {};
  switch (method) {
    case "initialize": {
      const protocolVersion =
        HANDSHAKE_VERSIONS.find((known) => known === requested) ?? HANDSHAKE_VERSIONS[0];
      return { protocolVersion, serverInfo: SERVER_INFO, ...ABOUT };
    }
    case "server/discover": {
      const _meta = { "io.modelcontextprotocol/serverInfo": SERVER_INFO };
      return { supportedVersions: [STATELESS_VERSION, ...HANDSHAKE_VERSIONS], _meta, ...ABOUT, ...CACHING };
    }
    case "ping":
      return {};
    case "tools/list":
      return { tools: tools.map(toMcpTool), ...(isModern && CACHING) };
    case "tools/call": {
      const tool = toolNamed(tools, textOf(name));
      return {
        content: [{ type: "text", text: await turns.use((turn) => callTool(turn, tool, objectIn(given))) }],
      };
    }
    default:
      return undefined;
  }
}

async function replyTo(turns: RenewingTurn, tools: Tool[], line: Line): Promise<Message | undefined> {
  let request: Message | undefined;
  try {
    request = readMessage(line, "client");
    if (!request) throw new Refusal("invalid_input", "Send one JSON-RPC message on each line.");
    const { id, method, params } = request;
    if (id === undefined || method === undefined) return undefined;
    const isModern = VERSION_KEY in objectIn(params?._meta);
    const result: JsonObject | undefined = await resultFor(turns, tools, request, isModern);
    if (!result)
      return { jsonrpc: "2.0", id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
    return { jsonrpc: "2.0", id, result: { ...(isModern && { resultType: "complete" }), ...result } };
  } catch (error) {
    return request ? refusalReply(request, error) : errorReply(idIn(line) ?? null, error);
  }
}

/** Offers the admin agent's tools on standard input and output, until the client leaves. */
export async function serveManage(api: ApiClient): Promise<void> {
  const signalled = whenSignalled();
  const turns = new RenewingTurn(api, await Lease.startManagement(api, { mcp: true }));
  const serve = async () => {
    const tools = await turns.use(loadSkill);
    // No call waits for a person, so each is answered before the next is read.
    for await (const line of linesOf(process.stdin)) {
      const reply = line.text === "" ? undefined : await replyTo(turns, tools, line);
      if (reply) process.stdout.write(`${writeJson(reply)}\n`);
    }
  };
  try {
    await Promise.race([serve(), signalled]);
  } finally {
    process.stdin.destroy();
    await turns.end();
  }
}
