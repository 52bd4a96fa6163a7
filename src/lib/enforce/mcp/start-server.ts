import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { spawn } from "cross-spawn";
import { Refusal } from "../../base/errors.ts";
import type { ApiClient } from "../../client/api-client.ts";
import type { Home } from "../../client/home.ts";
import type { RunRequest } from "../run/request.ts";
import { candidatesFor, isProgram } from "../sandbox/find-program.ts";
import { hideOutturn } from "../sandbox/hide-outturn.ts";
import { closeInheritedFolders } from "../sandbox/processes.ts";

const HAS_GROUPS = process.platform !== "win32";

export interface StartedServer {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves to how it ended. */
  exited: Promise<string>;
  /** Reaches whatever it has started, too. */
  signal(name: NodeJS.Signals): void;
}

export type StartServer = (command: string[], env: NodeJS.ProcessEnv) => Promise<StartedServer>;

/** In a process group of its own, and with everything but Outturn's own files. */
export const withoutOutturn =
  (home: Home): StartServer =>
  async (command, env) => {
    closeInheritedFolders();
    // A command that is not there is started as it is, for the system's own error.
    const isFound = candidatesFor(command[0] ?? "", env.PATH).some(isProgram);
    const [program = "", ...args] = isFound ? await hideOutturn(command, home) : command;
    const child = spawn(program, args, {
      env,
      detached: HAS_GROUPS,
      windowsHide: true,
    }) as ChildProcessWithoutNullStreams;
    await once(child, "spawn");
    const { stdin, stdout, stderr, pid = 0 } = child;
    const exited = once(child, "exit").then(([status, signal]) => signal ?? `status ${status}`);
    const signal = (name: NodeJS.Signals) => {
      try {
        process.kill(HAS_GROUPS ? -pid : pid, name);
      } catch {
        // The whole process group has already exited.
      }
    };
    return { stdin, stdout, stderr, exited, signal };
  };

/** In the sandbox of `outturn run`, which `cleanUp` ends. */
export const confined =
  (cleanUp: AsyncDisposableStack, gateway: ApiClient, request: Omit<RunRequest, "command">): StartServer =>
  async (command, env) => {
    const [{ startConfined }, { Supervisor }] = await Promise.all([
      import("../run/confined.ts"),
      import("../run/supervisor.ts"),
    ]);
    const named = Object.fromEntries(
      request.env.flatMap((name) => (name in process.env ? [[name, process.env[name]]] : [])),
    );
    const { sandbox, keepSession, explain } = await startConfined(
      cleanUp,
      gateway,
      { ...request, command },
      { env: { ...named, ...env } },
    );
    const supervisor = new Supervisor(sandbox, undefined);
    keepSession({
      onInterrupted: () => supervisor.interrupt(),
      onResumed: () => supervisor.resume(),
      onEnded: (cause) => supervisor.end(cause),
    });
    void sandbox.exit.then(({ status }) => explain(status > 0 && status < 128));
    const { stdin, stdout, stderr } = sandbox.pipes;
    if (!stdin || !stdout || !stderr) throw new Refusal("failed", "The sandbox gave the server no pipes.");
    return {
      stdin,
      stdout,
      stderr,
      exited: sandbox.exit.then(({ status }) => `status ${status}`),
      signal: (name) => (name === "SIGKILL" ? sandbox.kill() : sandbox.signal(name, "command")),
    };
  };
