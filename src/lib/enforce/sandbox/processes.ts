// Processes as Linux shows them in /proc. One may end at any moment, and is then left out.
import { closeSync, fstatSync, readdirSync, readFileSync } from "node:fs";
import { unlessFailing } from "./unless-failing.ts";

const CLOSE_ON_EXEC = 0o2000000;

export interface ProcessStatus {
  pid: number;
  /** `T` is stopped, and `Z` has ended. */
  state: string;
  parent: number;
  group: number;
  /** The group that is in the foreground of its terminal. */
  foreground: number;
}

export function statusOf(pid: number): ProcessStatus | undefined {
  const text = unlessFailing(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  // The name comes first, and may hold anything.
  const [state = "", parent, group, , , foreground] = text?.slice(text.lastIndexOf(")") + 2).split(" ") ?? [];
  return text
    ? { pid, state, parent: Number(parent), group: Number(group), foreground: Number(foreground) }
    : undefined;
}

/** Parents come before their children. */
export function descendantsOf(root: number): ProcessStatus[] {
  const all = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && statusOf(Number(name))) || []);
  const childrenOf = Map.groupBy(all, ({ parent }) => parent);
  const found = [...(childrenOf.get(root) ?? [])];
  for (const { pid } of found) found.push(...(childrenOf.get(pid) ?? []));
  return found;
}

/** For each thread, its state and how often it has been on a processor. */
export const threadsOf = (pid: number): { state: string; switches: string }[] =>
  (unlessFailing(() => readdirSync(`/proc/${pid}/task`)) ?? []).flatMap((thread) => {
    const text = unlessFailing(() => readFileSync(`/proc/${pid}/task/${thread}/status`, "latin1"));
    if (!text) return [];
    return {
      state: /^State:\s*(.)/m.exec(text)?.[1] ?? "",
      switches: `${text.match(/(?<=_switches:\s*)\d+/g)}`,
    };
  });

export const signalIfAlive = (pid: number, signal: NodeJS.Signals): void =>
  void unlessFailing(() => process.kill(pid, signal));

/** A folder that this process's parent left open would lead a sandboxed child straight outside. */
export function closeInheritedFolders(): void {
  for (const fd of unlessFailing(() => readdirSync("/proc/self/fd").map(Number)) ?? []) {
    const flags = unlessFailing(
      () => /flags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "latin1"))?.[1],
    );
    const isInherited = flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    if (isInherited && fd > 2 && fstatSync(fd).isDirectory()) closeSync(fd);
  }
}
