// The runs of one working folder. One that was killed is finished by its finisher, or else by the next run.
import { spawn } from "node:child_process";
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { programPath } from "../../files/programs.ts";
import { finishRun } from "./finish.ts";
import { attempt, removeFolder } from "./hostile-files.ts";
import { isAlive, otherRuns, RUNS, saveOwner } from "./owners.ts";
import { loadState, type RunRecord, recordFile } from "./record.ts";
import { linesOf, Report } from "./report.ts";
import { sweepAll } from "./sweep.ts";

const REMOVED = ".removed";
const FINISHER_TIMEOUT_MS = 60_000;

export function newRunFolder(project: string): string {
  const day = new Date().toISOString().slice(0, 10);
  const state = join(project, RUNS, `${day}-${crypto.randomUUID().slice(0, 8)}`);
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
export async function settleOtherRuns(own: RunRecord): Promise<string[]> {
  const lines: string[] = [];
  for (const state of otherRuns(own)) {
    if (state.endsWith(REMOVED)) attempt(() => removeFolder(state));
    else if (isAlive(state, "owner")) {
      const run = loadState<RunRecord>(recordFile(state));
      if (run) await sweepAll({ ...run, state: own.state }, new Report(own), run.folders);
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
