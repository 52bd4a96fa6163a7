import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rmdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { descendantsOf, signalIfAlive, statusOf, threadsOf } from "./processes.ts";

/** Pauses every process under a sandbox's first one. */
export interface Pauser {
  /** Calls `onEscape` if something does not stay paused. */
  pause(onEscape: () => void): Promise<void>;
  resume(): void;
  close(): Promise<void>;
}

function ownCgroup(): string {
  const mounts = readFileSync("/proc/self/mountinfo", "utf8");
  const root = /^(?:\S+ ){3}\/ (\S+) .* - cgroup2 /m.exec(mounts)?.[1];
  const own = /^0::(.*)/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
  if (!root || !own) throw new Error("There is no cgroup v2");
  return join(root, own);
}

/** Those of runs that were killed. One that still holds a process cannot be removed. */
async function removeLeftovers(parent: string): Promise<void> {
  for (const name of readdirSync(parent)) {
    const pid = /^outturn-(\d+)-/.exec(name)?.[1];
    if (pid && !statusOf(Number(pid))) await rmdir(join(parent, name)).catch(() => {});
  }
}

/** The kernel's freezer, which nothing inside can undo. Undefined where this user may make no cgroup. */
export async function cgroupPauser(pids: number[]): Promise<Pauser | undefined> {
  let folder = "";
  const close = () => rmdir(folder).catch(() => {});
  const setFrozen = (value: "0" | "1") => writeFileSync(join(folder, "cgroup.freeze"), value);
  try {
    const parent = ownCgroup();
    await removeLeftovers(parent);
    folder = join(parent, `outturn-${process.pid}-${randomUUID()}`);
    mkdirSync(folder);
    setFrozen("0");
    for (const pid of pids) await writeFile(join(folder, "cgroup.procs"), `${pid}`);
  } catch {
    await close();
    return undefined;
  }
  return { pause: async () => setFrozen("1"), resume: () => setFrozen("0"), close };
}

const STOP_TIMEOUT_MS = 500;
const CHECK_EVERY_MS = 100;

/** A thread in `D` waits in the kernel, and stops before it runs any more of its own code. */
const CANNOT_RUN = /[TtZXD]/;

/** SIGSTOP, which a timer inside can undo. So it watches for any thread that has run since. */
export function signalPauser(root: number): Pauser {
  const stopped = new Set<number>();
  let timer: NodeJS.Timeout | undefined;
  const look = () => descendantsOf(root).map(({ pid, state }) => ({ pid, state, threads: threadsOf(pid) }));
  const isStill = (all: ReturnType<typeof look>) =>
    all.every(({ threads }) => threads.every(({ state }) => CANNOT_RUN.test(state)));

  async function stopAll(): Promise<boolean> {
    const deadline = performance.now() + STOP_TIMEOUT_MS;
    // A process may be made between a look and a signal, so it takes a look that finds nothing to stop.
    do {
      const all = look();
      const running = all.filter(({ pid, state }) => !/[TtZ]/.test(state) && !stopped.has(pid));
      if (running.length === 0 && isStill(all)) return true;
      for (const { pid } of running) {
        signalIfAlive(pid, "SIGSTOP");
        stopped.add(pid);
      }
      await sleep(5);
    } while (performance.now() < deadline);
    return isStill(look());
  }

  /** What stays the same while nothing runs. A process that was in the kernel may still come out and stop. */
  function watch(onEscape: () => void): void {
    const settled = new Map<number, string>();
    let known: Set<number> | undefined;
    timer = setInterval(() => {
      const all = look();
      const hasRun = all.some(({ pid, threads }) => {
        const now = JSON.stringify(threads);
        if (threads.every(({ state }) => state === "T")) settled.getOrInsert(pid, now);
        return (threads.length > 0 && (settled.get(pid) ?? now) !== now) || known?.has(pid) === false;
      });
      known ??= new Set(all.map(({ pid }) => pid));
      if (!hasRun && isStill(all)) return;
      clearInterval(timer);
      onEscape();
    }, CHECK_EVERY_MS);
  }

  return {
    pause: async (onEscape) => ((await stopAll()) ? watch(onEscape) : onEscape()),
    resume() {
      clearInterval(timer);
      // Children first, so that a shell never sees its job stopped.
      for (const pid of [...stopped].reverse()) signalIfAlive(pid, "SIGCONT");
      stopped.clear();
    },
    close: async () => clearInterval(timer),
  };
}
