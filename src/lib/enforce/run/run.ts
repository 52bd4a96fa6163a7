import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import type { ApiClient } from "../../client/api-client.ts";
import { note } from "../../terminal/terminal.ts";
import { Lease } from "../lease.ts";
import { createCertificateAuthority, createClientIdentity } from "./certificate-authority.ts";
import { type ChildExit, runChild } from "./child.ts";
import { DirectHosts } from "./direct-hosts.ts";
import { checkPlaceholder, prepareEnvironment } from "./environment.ts";
import { gatewayForwarder } from "./forwarders.ts";
import { startProxy } from "./proxy.ts";

export interface RunRequest {
  agent: string;
  command: string[];
  placeholders: string[];
  direct: string[];
}

/** Runs a command for the length of one session. `gateway` holds the agent key, which the command never gets. */
export async function runAsAgent(gateway: ApiClient, request: RunRequest): Promise<ChildExit> {
  const { agent, command, placeholders } = request;
  if (!command[0]) throw new Refusal("invalid_input", "Give the command after --.");
  for (const name of placeholders) checkPlaceholder(name);
  const { url, caFile } = gateway.connection;
  const direct = new DirectHosts(request.direct, url);
  // Made while the plane starts the session.
  const certificates = Promise.all([createCertificateAuthority(), createClientIdentity()]);

  const folder = mkdtempSync(join(resolve(tmpdir()), "outturn-run-"));
  let lease: Lease | undefined;
  let proxy: Awaited<ReturnType<typeof startProxy>> | undefined;
  try {
    lease = await Lease.start(gateway, agent);
    void lease.lost.then(({ message }) =>
      note(
        `outturn: this run's session is over, and its calls are refused until you run it again. ${message}`,
      ),
    );
    const [authority, identity] = await certificates;
    const turnToken = lease.turn.turn_token;
    let lastRefusal: string | undefined;
    const toGateway = await gatewayForwarder({ url, caFile, token: turnToken }, (reason) => {
      lastRefusal = reason;
    });
    proxy = await startProxy({ authority, clientCertificate: identity.certificate, direct, toGateway });
    const settings = {
      caCertificate: authority.certificate,
      planeCaFile: caFile,
      identity,
      gatewayUrl: url,
      turnToken,
      placeholders,
      proxyUrl: proxy.url,
      certificatePort: proxy.certificatePort,
      noProxy: direct.noProxy,
    };
    const exit = await runChild(command, prepareEnvironment(folder, settings));
    // Many clients show only a status. Printing this earlier would draw over the command's screen.
    if (exit.status !== 0 && lastRefusal) note(`outturn: the last call that was refused: ${lastRefusal}`);
    return exit;
  } finally {
    proxy?.close();
    rmSync(folder, { recursive: true, force: true });
    await lease?.end();
  }
}
