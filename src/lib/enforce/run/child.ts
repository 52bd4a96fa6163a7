import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { spawn } from "cross-spawn";
import { systemCodeOf } from "../../base/errors.ts";
import { note } from "../../terminal/terminal.ts";
import type { ChildExit } from "../sandbox/sandbox.ts";
import { GroupSignalProbe } from "./group-signal-probe.ts";

/** Listening for SIGUSR1 also keeps Node from opening a debugger on the process that holds the agent key. */
export const FORWARDED_SIGNALS: NodeJS.Signals[] = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGTERM",
  "SIGUSR1",
  "SIGUSR2",
];

/** A terminal sends these to the command itself, and many programs take a second one as "quit now". */
export const KEYBOARD_SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];

/** Other signals are not raised again, because they would dump this process's memory or not end Node. */
const RERAISED_SIGNALS: NodeJS.Signals[] = ["SIGHUP", "SIGINT", "SIGTERM", "SIGKILL"];

/** Windows cannot send signals. Its console notifies the command itself of Ctrl-C or a closed window. */
const HAS_SIGNALS = process.platform !== "win32";

export function cannotStart(command: string, code: string | undefined): ChildExit {
  note(`outturn: cannot start ${command} (${code}). Check the command and PATH.`);
  return { status: code === "ENOENT" ? 127 : 126 };
}

/** Runs a command on this process's own terminal and streams, to its end. */
export async function runChild(
  [command = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
): Promise<ChildExit> {
  const probe = HAS_SIGNALS && [0, 1, 2].some(isatty) ? new GroupSignalProbe() : undefined;
  const forward = async (signal: NodeJS.Signals) => {
    if (!HAS_SIGNALS) return;
    if (!probe || !KEYBOARD_SIGNALS.includes(signal) || (await probe.missedSignal())) child.kill(signal);
  };
  // The handlers stay until this process ends, so that a late signal cannot interrupt its clean-up.
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  // On Windows many commands, npm among them, are batch files, which Node's own spawn refuses.
  const child = spawn(command, args, { env, stdio: "inherit" });
  try {
    const [status, signal] = (await once(child, "exit")) as [number, NodeJS.Signals | null];
    return signal ? { status: 128 + constants.signals[signal], signal } : { status };
  } catch (error) {
    return cannotStart(command, systemCodeOf(error));
  } finally {
    probe?.stop();
  }
}

/** A shell stops a script only if its command died of the interrupt, whatever its status. */
export function reraiseSignal({ signal }: ChildExit): void {
  if (HAS_SIGNALS && signal && RERAISED_SIGNALS.includes(signal))
    process.removeAllListeners(signal).kill(process.pid, signal);
}
