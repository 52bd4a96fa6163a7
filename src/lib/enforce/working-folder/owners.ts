// Which runs there are, and whether their processes are alive.
import { readFileSync, readlinkSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../sandbox/mounts.ts";
import { attempt, namesIn, statOf } from "./hostile-files.ts";
import { loadState, type RunRecord, recordFile, saveState } from "./record.ts";

const HEARTBEAT_TIMEOUT_MS = 60_000;

/** Within a project's state folder. */
export const RUNS = "guard/runs";

type Role = "owner" | "finisher";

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

export const saveOwner = (state: string, role: Role, pid: number): void =>
  saveState(join(state, role), JSON.stringify({ pid, started: startOf(pid), namespace: namespace() }));

export function isAlive(state: string, role: Role): boolean {
  const owner = loadState<Owner>(join(state, role));
  // A process in another container cannot be seen, and a run that is just starting has no owner yet.
  if (owner ? owner.namespace !== namespace() : role === "owner")
    return Date.now() - (statOf(state)?.mtimeMs ?? 0) < HEARTBEAT_TIMEOUT_MS;
  return owner?.started !== undefined && startOf(owner.pid) === owner.started;
}

export const beat = (state: string): void => attempt(() => utimesSync(state, new Date(), new Date()));

/** The state folders of this project's other runs, and of any run that can write one of the same files. */
export function otherRuns({ state: own, folders }: RunRecord): string[] {
  const projects = join(own, "../../../..");
  const overlaps = (state: string) =>
    loadState<RunRecord>(recordFile(state))?.folders.some((other) =>
      folders.some((folder) => isWithin(folder, other) || isWithin(other, folder)),
    );
  return namesIn(projects)
    .map((project) => join(projects, project, RUNS))
    .flatMap((runs) => namesIn(runs).map((name) => join(runs, name)))
    .filter((state) => statOf(state)?.isDirectory())
    .filter((state) => state !== own && (dirname(state) === dirname(own) || overlaps(state)));
}

export const foldersInUse = (run: RunRecord): string[] =>
  otherRuns(run)
    .filter((state) => isAlive(state, "owner"))
    .flatMap((state) => loadState<RunRecord>(recordFile(state))?.folders ?? []);
