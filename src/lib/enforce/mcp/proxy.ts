import { randomUUID } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import type { ApiClient } from "../../client/api-client.ts";
import { onLines } from "../../files/lines.ts";
import { ToolGate } from "../tool-gate.ts";
import { Relay, type RelayOptions } from "./relay.ts";
import { ServerProcess, waitAtMost } from "./server-process.ts";
import { whenSignalled } from "./signals.ts";
import type { StartServer } from "./start-server.ts";

/** How long calls that were already sent may take once the client has closed its end. */
const DRAIN_MS = 3 * SECOND;
const EXIT_GRACE_MS = SECOND / 2;

export interface ProxyOptions extends RelayOptions {
  agent: string;
  command: string[];
  envFile: string | undefined;
  start: StartServer;
}

/** Serves standard input and output until the client leaves. Throws if the server ends first. */
export async function runProxy(gateway: ApiClient, options: ProxyOptions): Promise<void> {
  const signalled = whenSignalled();
  const server = await ServerProcess.start(options.command, options.envFile, options.start);
  const gate = new ToolGate(gateway, { agent: options.agent, session: randomUUID() });
  const relay = new Relay(server, gate, options);

  const clientLeft = onLines(process.stdin, (line) => relay.fromClient(line)).then(() =>
    waitAtMost(DRAIN_MS, relay.drain()),
  );
  const outputClosed = onLines(server.output, (line) => {
    relay.fromServer(line);
    if (process.stdout.writableNeedDrain) server.output.pause();
  });
  process.stdout.on("drain", () => server.output.resume());
  // Either can come first: the server's children may keep its output open, or it may close it and keep
  // running.
  const serverEnded = Promise.race([outputClosed, server.exited]).then(async () => {
    await waitAtMost(EXIT_GRACE_MS, outputClosed);
    const how = (await waitAtMost(EXIT_GRACE_MS, server.exited)) ?? "it closed its output";
    return new Refusal("upstream_failed", `The MCP server ended (${how}). Connect to it again.`);
  });

  const cause = await Promise.race([serverEnded, clientLeft, signalled]);
  process.stdin.destroy();
  relay.failAll(cause instanceof Refusal ? cause : new Refusal("cancelled", "The proxy is closing."));
  await Promise.all([server.stop(), gate.end()]);
  if (cause instanceof Refusal) throw cause;
}
