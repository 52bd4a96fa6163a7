import { type ChildProcess, execFileSync, type StdioOptions, spawn } from "node:child_process";
import { on, once } from "node:events";
import { closeSync, constants, openSync, readFileSync, writeFileSync } from "node:fs";
import { isIP, type Server, Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { Refusal } from "../../base/errors.ts";
import { programPath } from "../../files/programs.ts";
import { type Bubblewrap, requireBubblewrap, sandboxArguments } from "./bubblewrap.ts";
import type { LauncherOrders } from "./launcher.ts";
import type { Mount } from "./mounts.ts";
import { cgroupPauser, signalPauser } from "./pause.ts";
import { descendantsOf, signalIfAlive, statusOf } from "./processes.ts";
import type { Accept, Engine, Launch, Network, Sandbox } from "./sandbox.ts";
import { chooseWrapping, UNWRAPPED } from "./streams.ts";

/** Above the ports that the kernel hands out, and far from those that test servers like. */
const FIRST_OWN_PORT = 61_080;

const SYSTEM_PATH = "/usr/bin:/bin";

/** The sandbox's own loopback. The launcher opens the ports, and this process accepts on them. */
class InnerNetwork implements Network {
  readonly isPrivate = true;
  readonly listeners: { host: string; port: number; accept: Accept }[] = [];
  /** The address that each name gets inside. */
  readonly names = new Map<string, string>();
  readonly #servers: Server[] = [];
  #nextPort = FIRST_OWN_PORT;

  async listen(accept: Accept, { port, name }: { port: number; name?: string } = { port: this.#nextPort++ }) {
    const nextAddress = `127.77.${(this.names.size + 1) >> 8}.${(this.names.size + 1) & 255}`;
    const hosts = name ? [this.names.getOrInsert(name, nextAddress)] : ["127.0.0.1", "::1"];
    for (const host of hosts) {
      const isTaken = this.listeners.some((other) => other.host === host && other.port === port);
      if (!isTaken) this.listeners.push({ host, port, accept });
    }
    return port;
  }

  serve(index: number, server: Server): void {
    this.#servers.push(Object.assign(server, { allowHalfOpen: true, noDelay: true }));
    server.on("connection", (socket) => this.listeners[index]?.accept(socket));
  }

  close(): void {
    for (const server of this.#servers) server.close();
  }
}

function hostsMounts(names: Map<string, string>, folder: string): Mount[] {
  const lines = [...names].filter(([name]) => !isIP(name)).map(([name, address]) => `${address} ${name}\n`);
  if (lines.length === 0) return [];
  const source = join(folder, "hosts");
  writeFileSync(source, lines.join("") + readFileSync("/etc/hosts", "utf8"));
  return [{ access: "read", path: "/etc/hosts", source }];
}

function openLog(path: string, onText: (text: string) => void): Socket {
  execFileSync("mkfifo", [path], { env: { PATH: SYSTEM_PATH } });
  const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  return new Socket({ fd, writable: false }).setEncoding("utf8").on("data", onText);
}

/** Bubblewrap's reports: the id of the sandbox's first process, and at the end the command's status. */
function readReports(child: ChildProcess) {
  const [firstPid, status] = [Promise.withResolvers<number>(), Promise.withResolvers<number | undefined>()];
  createInterface({ input: child.stdio[4] as Readable })
    .on("line", (line) => {
      const report = JSON.parse(line);
      if ("child-pid" in report) firstPid.resolve(report["child-pid"]);
      if ("exit-code" in report) status.resolve(report["exit-code"]);
    })
    .on("close", () => status.resolve(undefined));
  return { firstPid: firstPid.promise, status: status.promise };
}

/** Gives the launcher its orders and takes over its ports. The command starts when it is told to go. */
async function prepareLauncher(child: ChildProcess, launch: Launch, network: InnerNetwork): Promise<void> {
  const { command, env, files } = launch;
  const listeners = network.listeners.map(({ host, port }) => ({ host, port }));
  child.send({ command, env, files, listeners } satisfies LauncherOrders, () => {});
  for await (const [message, server] of on(child, "message", { close: ["exit"] })) {
    if (message === "ready") return;
    network.serve(message, server);
  }
  throw new Refusal(
    "sandbox_unavailable",
    "The sandbox did not start, so the command was not run. See the lines above.",
  );
}

async function start(
  bubblewrap: Bubblewrap,
  network: InnerNetwork,
  folder: string,
  launch: Launch,
): Promise<Sandbox> {
  const wrapping = launch.isPiped ? UNWRAPPED : chooseWrapping();
  const { hasOwnTerminal } = wrapping;
  // A port under 1024 takes a capability, which does not reach into the namespace that blocks further ones.
  const hasLowPort = network.listeners.some(({ port }) => port < 1024);
  const blocksNamespaces = bubblewrap.canBlockNamespaces && !hasLowPort;
  const options = [
    ...sandboxArguments([...launch.mounts, ...hostsMounts(network.names, folder)], launch.cwd),
    ...(blocksNamespaces ? ["--disable-userns"] : []),
    ...(hasLowPort ? ["--cap-add", "CAP_NET_BIND_SERVICE"] : []),
    ...(hasOwnTerminal ? [] : ["--new-session"]),
  ];
  const [optionsFile, logFile] = [join(folder, "options"), join(folder, "log")];
  writeFileSync(optionsFile, `${options.join("\0")}\0`);
  const optionsFd = openSync(optionsFile, "r");
  const log = wrapping.logs ? openLog(logFile, launch.onErrorOutput) : undefined;
  const launcher = [process.execPath, programPath("sandbox-launcher")];
  const bwrap = [bubblewrap.program, "--json-status-fd", "4", "--args", "5", "--", ...launcher];
  const [program = "", ...args] = wrapping.wrap(bwrap, logFile);
  const streams = launch.isPiped
    ? (["pipe", "pipe", "pipe"] as const)
    : ([wrapping.takesInput ? 0 : "ignore", 1, 2] as const);
  const stdio: StdioOptions = [...streams, "ipc", "pipe", optionsFd, hasOwnTerminal ? 2 : "ignore"];
  // The command's own variables reach it through the launcher, so that none acts on a program outside.
  const env = { PATH: SYSTEM_PATH, SHELL: "/bin/sh" };
  const child = spawn(program, args, { stdio, env, cwd: "/", detached: !hasOwnTerminal });
  closeSync(optionsFd);
  const wrapperExit = once(child, "exit");
  const reports = readReports(child);
  await prepareLauncher(child, launch, network).catch((error) => {
    log?.destroy();
    throw error;
  });

  const firstPid = await reports.firstPid;
  const commandPid = descendantsOf(firstPid)[0]?.pid;
  if (!commandPid) throw new Refusal("sandbox_unavailable", "The sandbox ended before its command was run.");
  // With a namespace of its own, a process could mount the cgroups and move itself out of the freezer.
  const pauser = (blocksNamespaces && (await cgroupPauser([firstPid, commandPid]))) || signalPauser(firstPid);

  let isOver = false;
  let isPaused = false;
  const send = (pid: number | undefined, name: NodeJS.Signals) =>
    void (isOver || !pid || signalIfAlive(pid, name));
  const kill = () => {
    // The kernel then kills every other process in the sandbox.
    send(firstPid, "SIGKILL");
    // A stopped `script` would only stop again, if the job is in the background.
    if (isPaused && hasOwnTerminal) send(child.pid, "SIGKILL");
  };
  const exit = (async () => {
    const status = (await Promise.race([reports.status, wrapperExit.then(() => reports.status)])) ?? 137;
    kill();
    while (statusOf(firstPid) && statusOf(firstPid)?.state !== "Z") await setImmediate();
    isOver = true;
    await Promise.all([wrapperExit, pauser.close()]);
    // What was last written to the log is read in the next turn of the event loop.
    await setImmediate().then(() => setImmediate());
    log?.destroy();
    return { status };
  })();

  await launch.requireAllowed().catch(async (error) => {
    kill();
    await exit;
    throw error;
  });
  child.send("go", () => {});
  return {
    exit,
    pipes: child,
    hasOwnTerminal,
    kill,
    async pause(onEscape) {
      if (isOver) return;
      isPaused = true;
      await pauser.pause(onEscape);
      // `script` must let go of the keyboard, or Ctrl-C could not end a paused run.
      if (hasOwnTerminal && isPaused) send(child.pid, "SIGSTOP");
    },
    resume() {
      if (isOver) return;
      isPaused = false;
      // The window may have been resized meanwhile.
      if (hasOwnTerminal) for (const name of ["SIGCONT", "SIGWINCH"] as const) send(child.pid, name);
      pauser.resume();
    },
    isStopped: () => statusOf(commandPid)?.state === "T",
    signal(name, to) {
      const group = to === "group" && statusOf(commandPid)?.group;
      send(group ? -group : commandPid, name);
    },
  };
}

export async function openLinuxEngine(folder: string): Promise<Engine> {
  const bubblewrap = await requireBubblewrap();
  const network = new InnerNetwork();
  return { network, movesFolders: true, start: (launch) => start(bubblewrap, network, folder, launch) };
}
