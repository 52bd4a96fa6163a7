import { Refusal } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import { Home } from "../../client/home.ts";
import { linesOf } from "../../files/lines.ts";
import { InternalRequests } from "./internal-requests.ts";
import { writeJson } from "./json.ts";
import { type Message, readMessage, VERSION_KEY } from "./messages.ts";
import { ServerProcess } from "./server-process.ts";
import { whenSignalled } from "./signals.ts";
import { withoutOutturn } from "./start-server.ts";

const CLIENT = { name: "outturn", version: "1" };
/** `npx` may have to fetch the server first. */
const START_TIMEOUT_MS = 2 * MINUTE;

/** Replaces the handshake from revision 2026-07-28 on. */
const STATELESS = {
  [VERSION_KEY]: "2026-07-28",
  "io.modelcontextprotocol/clientInfo": CLIENT,
  "io.modelcontextprotocol/clientCapabilities": {},
};

async function listTools(server: ServerProcess, requests: InternalRequests): Promise<unknown[]> {
  try {
    const handshake = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: CLIENT };
    await requests.request("initialize", handshake, START_TIMEOUT_MS);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "upstream_failed") throw error;
    return requests.listTools(STATELESS);
  }
  server.send(writeJson({ jsonrpc: "2.0", method: "notifications/initialized" }));
  return requests.listTools();
}

function decline({ id, method }: Message): object {
  const error = { code: -32601, message: "Method not found" };
  return { jsonrpc: "2.0", id, ...(method === "ping" ? { result: {} } : { error }) };
}

async function listen(server: ServerProcess, requests: InternalRequests): Promise<void> {
  for await (const line of linesOf(server.output)) {
    if (requests.handleReply(line)) continue;
    const message = readMessage(line, "server");
    if (!message) server.log(line.text);
    else if (message.method && message.id !== undefined) server.send(writeJson(decline(message)));
  }
}

/** Starts a server just to read its tools. None is called. */
export async function discoverTools(command: string[], envFile: string | undefined) {
  const server = await ServerProcess.start(command, envFile, withoutOutturn(new Home()));
  const requests = new InternalRequests(server);
  const interrupted = Promise.race([
    whenSignalled().then(() => new Refusal("cancelled", "Stopped. Nothing was written.")),
    listen(server, requests)
      .then(() => server.exited)
      .then((how) => new Refusal("failed", `The server ended (${how}) before it listed its tools.`)),
  ]).then((cause) => Promise.reject(cause));
  try {
    const tools = await Promise.race([listTools(server, requests), interrupted]);
    return { tools, redact: (text: string) => server.redactor.text(text) };
  } finally {
    requests.failAll(new Refusal("cancelled", "The server was stopped."));
    await server.stop();
  }
}
