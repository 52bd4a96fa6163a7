// The runs of one working folder. One that was killed is finished by its finisher, or else by the next run.
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, readlinkSync, renameSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { programPath } from "../../files/programs.ts";
import { finishRun } from "./finish.ts";
import { attempt, namesIn, removeFolder, statOf } from "./hostile-files.ts";
import { loadState, type RunRecord, recordFile, saveState } from "./record.ts";
import { linesOf, Report } from "./report.ts";
import { sweepAll } from "./sweep.ts";

const REMOVED = ".removed";
const HEARTBEAT_TIMEOUT_MS = 60_000;
const FINISHER_TIMEOUT_MS = 60_000;

interface Owner {
  pid: number;
  started?: string;
  namespace?: string;
}

const namespace = () => attempt(() => readlinkSync("/proc/self/ns/pid"));

/** It tells a process from a later one with the same id, and is undefined for one that has ended. */
function startOf(pid: number): string | undefined {
  if (process.platform !== "linux") return attempt(() => String(process.kill(pid, 0)));
  const fields = attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" "));
  return fields?.[0] === "Z" ? undefined : fields?.[19];
}

const saveOwner = (state: string, role: string, pid: number): void =>
  saveState(join(state, role), JSON.stringify({ pid, started: startOf(pid), namespace: namespace() }));

function isAlive(state: string, role: string): boolean {
  const owner = loadState<Owner>(join(state, role));
  // A process in another container cannot be seen, and a run that is just starting has no owner yet.
  if (owner ? owner.namespace !== namespace() : role === "owner")
    return Date.now() - (statOf(state)?.mtimeMs ?? 0) < HEARTBEAT_TIMEOUT_MS;
  return owner?.started !== undefined && startOf(owner.pid) === owner.started;
}

export const beat = (state: string): void => attempt(() => utimesSync(state, new Date(), new Date()));

export function newRunFolder(runs: string): string {
  const day = new Date().toISOString().slice(0, 10);
  const state = join(runs, `${day}-${crypto.randomUUID().slice(0, 8)}`);
  mkdirSync(state, { recursive: true, mode: 0o700 });
  saveOwner(state, "owner", process.pid);
  return state;
}

/** Starts a shell that waits, and finishes the run if this process dies. Returns the way to dismiss it. */
export function startFinisher(state: string): () => void {
  const command = [process.execPath, programPath("folder-finisher"), state];
  const child = spawn("/bin/sh", ["-c", 'read -r word || exec "$@"', "sh", ...command], {
    cwd: "/",
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  child.on("error", () => {}).unref();
  child.stdin.on("error", () => {});
  if (child.pid) saveOwner(state, "finisher", child.pid);
  return () => child.stdin.end("done\n");
}

export async function finishAbandoned(state: string): Promise<void> {
  const run = loadState<RunRecord>(recordFile(state));
  if (run) await finishRun(run, new Report(run));
}

/** Removes a finished run's folder, and returns its report. */
export function closeRun(state: string): string[] {
  const lines = linesOf(state);
  // In one step, so that nobody reads a half-removed copy as work that was deleted.
  attempt(() => renameSync(state, state + REMOVED));
  removeFolder(state + REMOVED);
  return lines;
}

/** Makes sure that nothing from another run is taken for the person's own. Returns what killed runs left unsaid. */
export async function settleOtherRuns(own: string): Promise<string[]> {
  const lines: string[] = [];
  for (const state of namesIn(dirname(own)).map((name) => join(dirname(own), name))) {
    if (state === own) continue;
    if (state.endsWith(REMOVED)) attempt(() => removeFolder(state));
    else if (isAlive(state, "owner")) {
      const run = loadState<RunRecord>(recordFile(state));
      if (run)
        await sweepAll({ ...run, state: own }, new Report({ ...run, state: own }), { othersLive: true });
    } else {
      const deadline = Date.now() + FINISHER_TIMEOUT_MS;
      while (isAlive(state, "finisher") && Date.now() < deadline) await pause(25);
      if (isAlive(state, "finisher")) continue;
      saveOwner(state, "owner", process.pid);
      await finishAbandoned(state);
      lines.push(...closeRun(state).map((line) => `From a run that was killed: ${line}`));
    }
  }
  return lines;
}
