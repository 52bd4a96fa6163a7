import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../base/errors.ts";
import type { ApiClient } from "../../client/api-client.ts";
import { note } from "../../terminal/terminal.ts";
import { HostNetwork } from "../sandbox/host-network.ts";
import type { ChildExit } from "../sandbox/sandbox.ts";
import { createCertificateAuthority, createClientIdentity } from "./certificate-authority.ts";
import { runChild } from "./child.ts";
import { type Egress, type EgressOptions, openEgress } from "./egress.ts";
import { checkPlaceholder, prepareEnvironment } from "./environment.ts";
import type { RunRequest } from "./request.ts";
import { RunSession } from "./session.ts";

export function checkRequest({ command, placeholders }: RunRequest): void {
  if (!command[0]) throw new Refusal("invalid_input", "Give the command after --.");
  for (const name of placeholders) checkPlaceholder(name);
}

/** A private folder for the run's certificates and settings. */
export function makeRunFolder(cleanUp: AsyncDisposableStack): string {
  const folder = mkdtempSync(join(realpathSync(tmpdir()), "outturn-run-"));
  cleanUp.defer(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts the session and the proxy. `gateway` holds the agent key, which the command never gets. */
export async function connect(
  cleanUp: AsyncDisposableStack,
  { agent, direct, program }: RunRequest,
  options: Pick<EgressOptions, "gateway" | "network" | "planePorts" | "onWaiting">,
): Promise<{ session: RunSession; egress: Egress }> {
  // Made while the plane starts the session.
  const certificates = Promise.all([
    createCertificateAuthority(),
    options.network.isPrivate ? undefined : createClientIdentity(),
  ]);
  // A direct host is a way out that nobody signed for, so such a session's local tools ask.
  const sandboxed = options.planePorts !== undefined && direct.length === 0;
  const session = await RunSession.start(options.gateway, agent, sandboxed);
  cleanUp.defer(() => session.end());
  const [authority, identity] = await certificates;
  const egress = await openEgress({
    ...options,
    session,
    authority,
    identity,
    direct,
    signIn: program?.signIn,
  });
  cleanUp.defer(egress.close);
  return { session, egress };
}

/** Many clients show only a status. Printing this earlier would draw over the command's screen. */
export function explainRefusals(egress: Egress): void {
  for (const reason of egress.refusals()) note(`outturn: a call was refused: ${reason}`);
}

/** Runs a command that has everything that this process has, but for Outturn's tokens. */
export async function runUnconfined(gateway: ApiClient, request: RunRequest): Promise<ChildExit> {
  checkRequest(request);
  await using cleanUp = new AsyncDisposableStack();
  const folder = makeRunFolder(cleanUp);
  const { session, egress } = await connect(cleanUp, request, { gateway, network: new HostNetwork() });
  void session.keep({
    onHeld: ({ message }) => note(`outturn: this run's calls are refused for now. ${message}`),
    onEnded: ({ message }) =>
      note(`outturn: this run's session is over, and its calls are refused. ${message}`),
  });
  const { command, placeholders } = request;
  const inherited = process.env;
  const exit = await runChild(
    command,
    prepareEnvironment(folder, { ...egress.settings, inherited, canSee: () => true, placeholders }),
  );
  if (exit.status !== 0) explainRefusals(egress);
  return exit;
}
