// Processes as Linux shows them in /proc. One may end at any moment, and is then left out.
import { readdirSync, readFileSync } from "node:fs";

export interface ProcessStatus {
  pid: number;
  /** `T` is stopped, and `Z` has ended. */
  state: string;
  parent: number;
  group: number;
  /** The group that is in the foreground of its terminal. */
  foreground: number;
}

function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function statusOf(pid: number): ProcessStatus | undefined {
  const text = unlessGone(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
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
  (unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? []).flatMap((thread) => {
    const text = unlessGone(() => readFileSync(`/proc/${pid}/task/${thread}/status`, "latin1"));
    if (!text) return [];
    return {
      state: /^State:\s*(.)/m.exec(text)?.[1] ?? "",
      switches: `${text.match(/(?<=_switches:\s*)\d+/g)}`,
    };
  });

export const signalIfAlive = (pid: number, signal: NodeJS.Signals): void =>
  void unlessGone(() => process.kill(pid, signal));
