// The working folder is writable inside the sandbox, yet nothing written there runs later outside by itself.
import { realpathSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Home } from "../../client/home.ts";
import type { Mount } from "../sandbox/mounts.ts";
import { projectStateFolder } from "../sandbox/project-state.ts";
import { exchangesOf, finishRun } from "./finish.ts";
import { beat } from "./owners.ts";
import { protect } from "./protect.ts";
import { type RunRecord, recordFile, saveState } from "./record.ts";
import { Report, shorten } from "./report.ts";
import { closeRun, newRunFolder, settleOtherRuns, startFinisher } from "./runs.ts";
import { sweepTop } from "./sweep.ts";

const POLL_MS = 250;

export interface GuardOptions {
  folder: string;
  /** Other writable folders. They share one guard, since they may share a repository. */
  alsoWritable?: string[];
  home: Home;
}

export interface FolderGuard {
  /** They go over writable mounts of the folders. */
  mounts: Mount[];
  /** Variables to set inside. */
  env: Record<string, string>;
  /** Call it once everything inside is dead. It returns lines for the person, safe to print. */
  finish(): Promise<string[]>;
}

/** Repeats `work` until the returned function is called, which waits for the last round. */
function repeat(work: () => Promise<unknown>): () => Promise<void> {
  const stop = new AbortController();
  const rounds = (async () => {
    while (await pause(POLL_MS, true, { signal: stop.signal, ref: false }).catch(() => false))
      // What fails now is tried again, and reported if it still fails at the end.
      await work().catch(() => {});
  })();
  return () => {
    stop.abort();
    return rounds;
  };
}

export async function guardWorkingFolder({
  folder,
  alsoWritable = [],
  home,
}: GuardOptions): Promise<FolderGuard> {
  const real = realpathSync.native(folder);
  const state = newRunFolder(realpathSync.native(projectStateFolder(home, real)));
  const run: RunRecord = {
    folders: [...new Set([real, ...alsoWritable.map((path) => realpathSync.native(path))])],
    ...{ home: realpathSync.native(home.folder), state },
    ...{ settings: [], named: [], relativeHooks: [], repositories: [], submodules: [], deferred: [] },
  };
  const report = new Report(run);
  for (const line of await settleOtherRuns(run)) report.say(line);
  const mounts = await protect(run, report);
  saveState(recordFile(state), JSON.stringify(run), { flush: run.repositories.length > 0 });
  const dismissFinisher = startFinisher(state);

  const exchanges = exchangesOf(run, report);
  const loops = [
    repeat(() => {
      beat(state);
      return sweepTop(run, report);
    }),
    repeat(async () => {
      for (const exchange of exchanges) await exchange.poll().catch(() => {});
    }),
  ];

  async function finish(): Promise<string[]> {
    await Promise.all(loops.map((stop) => stop()));
    await finishRun(run, report, exchanges);
    dismissFinisher();
    return shorten(state, closeRun(state));
  }
  let finished: Promise<string[]> | undefined;
  // A repository above the folder is on another file system inside, where git would stop looking.
  const isPart = run.repositories.some(({ checkouts }) => checkouts.some(({ parts }) => parts));
  const env: Record<string, string> = isPart ? { GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" } : {};
  return { mounts, env, finish: () => (finished ??= finish()) };
}
