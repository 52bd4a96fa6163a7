import { messageOf, Refusal } from "../../../base/errors.ts";
import { markRunning, type StartReport } from "../../../client/local-plane.ts";
import { readPlaneConfig } from "../../../files/plane-config.ts";
import { log } from "../../../server/log.ts";
import { type ServeOptions, servePlane } from "../../../server/serve.ts";
import { tuneV8 } from "../../../server/tune-v8.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Outcome } from "../../framework/outcome.ts";

/** To the `plane start` that spawned this process, if one did and is still there. */
const reportStart = (report: StartReport) => process.send?.(report, () => {});

const stopSignal = () =>
  new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, resolve);
  });

export async function serveUntilStopped(folder: string, options: ServeOptions): Promise<Outcome> {
  const stopped = stopSignal();
  const { plane, roles, close } = await servePlane(folder, options).catch((error) => {
    reportStart({ code: error instanceof Refusal ? error.code : "failed", message: messageOf(error) });
    throw error;
  });
  const leads = roles.includes(readPlaneConfig(folder).role ?? "api");
  // The pid file is removed last, after the code cache is written, so that a stopped plane writes nothing more.
  if (leads) process.once("exit", markRunning(folder, plane.identity.fingerprint));
  const addresses = { api: plane.url, gateway: plane.gatewayUrl };
  if (process.stderr.isTTY)
    note(`Serving ${roles.map((role) => `the ${role} at ${addresses[role]}`).join(" and ")}.`);
  else log("info", "serving", { roles, url: plane.url, gateway_url: plane.gatewayUrl, pid: process.pid });
  const restoreV8 = tuneV8();
  reportStart({ ready: true });
  log("info", "stopping", { signal: await stopped });
  restoreV8();
  await close();
  log("info", "stopped");
  return {};
}
