import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, rmSync } from "node:fs";
import { get } from "node:http";
import { get as getOverTls } from "node:https";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ErrorCode, Refusal, systemCodeOf } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { ENTRY_POINT } from "../files/package-paths.ts";
import { localUrlOf, type PlaneConfig, readPlaneConfig, urlsOf } from "../files/plane-config.ts";
import { readJsonIfPresent, writePrivateJson } from "../files/private-files.ts";
import { PLANE_HEADER } from "../protocol/api/headers.ts";

export interface PlaneStatus {
  running: boolean;
  /** It holds its port and does not answer. */
  hung: boolean;
  pid: number | null;
  url: string;
  gateway_url: string;
  data: string;
}

/** What `plane serve` tells the `plane start` that spawned it. */
export type StartReport = { ready: true } | { code: ErrorCode; message: string };

const STOP_TIMEOUT_MS = 10 * SECOND;

const pidFile = (folder: string) => join(folder, "plane.pid");

const logFile = (folder: string): string => join(folder, "plane.log");

/** Marks this process as the folder's plane until the function that it returns is called. */
export function markRunning(folder: string, fingerprint: string): () => void {
  writePrivateJson(pidFile(folder), { pid: process.pid, fingerprint });
  return () => rmSync(pidFile(folder), { force: true });
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === "EPERM";
  }
}

/** A pid alone may be another program's by now, so the port must be this plane's too, even if it hangs. */
function probePort(config: PlaneConfig, pinned: string): Promise<"answers" | "hangs" | "absent"> {
  const url = `${localUrlOf(config, config.role ?? "api")}/healthz`;
  const signal = AbortSignal.timeout(2 * SECOND);
  return new Promise((resolve) => {
    // No secret is sent and only a fingerprint is read. The certificate on disk may be newer than the one
    // served.
    const options = { signal, agent: false, rejectUnauthorized: false };
    (config.tls_cert ? getOverTls : get)(url, options, (reply) =>
      resolve(reply.resume().headers[PLANE_HEADER] === pinned ? "answers" : "absent"),
    ).on("error", () => resolve(signal.aborted ? "hangs" : "absent"));
  });
}

export async function planeStatus(folder: string): Promise<PlaneStatus> {
  const config = readPlaneConfig(folder);
  const run = readJsonIfPresent<{ pid: number; fingerprint: string }>(pidFile(folder));
  const port = run && isAlive(run.pid) ? await probePort(config, run.fingerprint) : "absent";
  const pid = port === "absent" ? null : (run?.pid ?? null);
  return { running: pid !== null, hung: port === "hangs", pid, ...urlsOf(config), data: folder };
}

/**
 * Kills a hung plane, and returns whether there was one. A plane commits before it answers, so nothing is
 * lost.
 */
export async function killIfHung(folder: string): Promise<boolean> {
  const { pid, hung } = await planeStatus(folder);
  return pid !== null && hung && process.kill(pid, "SIGKILL");
}

/** Starts the plane in the background, unless it is running, and waits until it serves. */
export async function startPlane(folder: string, serveFlags: string[] = []): Promise<PlaneStatus> {
  const before = await planeStatus(folder);
  if (before.running) return before;
  const log = openSync(logFile(folder), "a", 0o600);
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("OUTTURN_")),
  );
  const child = spawn(process.execPath, [ENTRY_POINT, "plane", "serve", "--data", folder, ...serveFlags], {
    cwd: folder,
    env,
    detached: true,
    windowsHide: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  const report = await new Promise<StartReport>((resolve, reject) => {
    child.once("message", resolve).once("error", reject);
    child.once("close", () =>
      resolve({ code: "failed", message: `The plane stopped at once. See ${logFile(folder)}.` }),
    );
  });
  if (child.connected) child.disconnect();
  child.unref();
  if ("code" in report) throw new Refusal(report.code, report.message);
  return { ...before, running: true, pid: child.pid ?? null };
}

export async function stopPlane(folder: string): Promise<PlaneStatus & { stopped: boolean }> {
  const status = await planeStatus(folder);
  if (status.pid === null) return { ...status, stopped: false };
  const { pid } = status;
  const isStillRunning = () => isAlive(pid) && existsSync(pidFile(folder));
  process.kill(pid, "SIGTERM");
  for (const deadline = Date.now() + STOP_TIMEOUT_MS; isStillRunning() && Date.now() < deadline; )
    await sleep(20);
  // A plane commits before it answers, so killing it loses nothing.
  if (isStillRunning()) process.kill(pid, "SIGKILL");
  rmSync(pidFile(folder), { force: true });
  return { ...status, running: false, hung: false, pid: null, stopped: true };
}
