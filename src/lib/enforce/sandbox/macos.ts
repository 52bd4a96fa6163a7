import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { shellWord } from "../../base/text.ts";
import { noSandbox } from "./bubblewrap.ts";
import { HostNetwork } from "./host-network.ts";
import { signalIfAlive } from "./processes.ts";
import type { Engine, Launch, Sandbox } from "./sandbox.ts";
import { seatbeltCommand } from "./seatbelt.ts";

/** A process and those under it. One that has left its parent is not found. */
function treeOf(root: number): number[] {
  const table = execFileSync("/bin/ps", ["-A", "-o", "pid=", "-o", "ppid="], { encoding: "utf8" });
  const childrenOf = Map.groupBy(table.matchAll(/(\d+) +(\d+)/g), ([, , parent]) => Number(parent));
  const tree = [root];
  for (const pid of tree) tree.push(...(childrenOf.get(pid) ?? []).map(([, child]) => Number(child)));
  return tree;
}

async function start(network: HostNetwork, folder: string, launch: Launch): Promise<Sandbox> {
  // From a file, so that no variable is shown in the list of processes for as long as the command runs.
  const script = join(folder, "start");
  const variables = Object.entries(launch.env).map(([name, value]) => `${name}=${value}`);
  const writes = launch.files.map(({ path, text, replaces }) => {
    const [file, parent] = [path, dirname(path)].map(shellWord);
    return `${replaces ? "" : `[ -e ${file} ] || `}{ mkdir -p ${parent} && printf %s ${shellWord(text)} > ${file}; }\n`;
  });
  const words = ["/usr/bin/env", "-i", ...variables, ...launch.command].map(shellWord);
  writeFileSync(script, `${writes.join("")}exec ${words.join(" ")}\n`, { mode: 0o600 });
  const [program = "", ...args] = seatbeltCommand(["/bin/sh", script], launch.mounts, network.ports);
  await launch.requireAllowed();
  const stdio = launch.isPiped ? "pipe" : "inherit";
  const child = spawn(program, args, { stdio, cwd: launch.cwd, env: { PATH: "/usr/bin:/bin" } });
  await once(child, "spawn");
  const signalAll = (name: NodeJS.Signals) => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    for (const pid of treeOf(child.pid as number)) signalIfAlive(pid, name);
  };
  return {
    exit: once(child, "exit").then(([status, signal]) =>
      signal ? { status: 128 + constants.signals[signal as NodeJS.Signals], signal } : { status },
    ),
    pipes: child,
    hasOwnTerminal: false,
    pause: async () => signalAll("SIGSTOP"),
    resume: () => signalAll("SIGCONT"),
    isStopped: () => false,
    // It is in this process's group, which the terminal signals itself.
    signal: (name, to) => void (to === "command" && child.kill(name)),
    kill: () => signalAll("SIGKILL"),
  };
}

export async function openMacEngine(folder: string): Promise<Engine> {
  if (!existsSync("/usr/bin/sandbox-exec")) throw noSandbox("This macOS has no /usr/bin/sandbox-exec.");
  const network = new HostNetwork();
  return { network, movesFolders: false, start: (launch) => start(network, folder, launch) };
}
