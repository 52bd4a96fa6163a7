import { spawnSync } from "node:child_process";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import type { Refusal } from "../../base/errors.ts";
import { note } from "../../terminal/terminal.ts";
import type { ChildExit, Sandbox } from "../sandbox/sandbox.ts";
import { isInForeground } from "../sandbox/streams.ts";
import { FORWARDED_SIGNALS, KEYBOARD_SIGNALS } from "./child.ts";

const POLL_MS = 100;

/** A program may have asked the terminal to send Ctrl-C as a sequence, and hidden the cursor. */
const PLAIN_KEYS = { on: "\x1b[>0u\x1b[?25h", off: "\x1b[<u" };

/** Reads the terminal's modes, or sets them. Undefined where this process has no terminal in front. */
export function stty(modes = "-g"): string | undefined {
  if (!isatty(0) || !isInForeground()) return undefined;
  return (
    spawnSync("/bin/stty", [modes], { stdio: [0, "pipe", "ignore"], encoding: "utf8" }).stdout?.trim() ||
    undefined
  );
}

/** Pauses a sandbox for a freeze and for Ctrl-Z, and passes signals on to it. */
export class Supervisor {
  readonly #sandbox: Sandbox;
  /** The terminal's modes from before the command, and from when it was paused. */
  readonly #modes: { person: string | undefined; command?: string | undefined };
  readonly #holds = new Set<"session" | "keyboard">();
  #changing = Promise.resolve();
  #isPaused = false;
  #wasTold = false;
  #lastSignal: NodeJS.Signals | undefined;
  /** Set if the command did not end by itself. */
  #ending: ChildExit | undefined;

  constructor(sandbox: Sandbox, terminalModes: string | undefined) {
    this.#sandbox = sandbox;
    this.#modes = { person: terminalModes };
  }

  /** Stands between the command and this process's terminal and signals, to the command's end. */
  async attend(): Promise<ChildExit> {
    const sandbox = this.#sandbox;
    // The handlers stay until this process ends, so that a late signal cannot interrupt its clean-up.
    for (const name of FORWARDED_SIGNALS) process.on(name, () => this.#forward(name));
    if (!sandbox.hasOwnTerminal) process.on("SIGWINCH", () => sandbox.signal("SIGWINCH", "group"));
    process.on("SIGTSTP", this.#suspend);
    const checkStopped = () =>
      this.#holds.size === 0 && !this.#isPaused && sandbox.isStopped() && this.#suspend();
    const poll = sandbox.hasOwnTerminal ? setInterval(checkStopped, POLL_MS) : undefined;
    const exit = await sandbox.exit.finally(() => clearInterval(poll));
    process.off("SIGTSTP", this.#suspend);
    if (this.#modes.person) stty(this.#modes.person);
    // In its own terminal, Ctrl-C reaches only the command. A shell's loop must end with it all the same.
    const signal = this.#lastSignal ?? (sandbox.hasOwnTerminal ? "SIGINT" : undefined);
    return (
      this.#ending ?? (signal && exit.status === 128 + constants.signals[signal] ? { ...exit, signal } : exit)
    );
  }

  interrupt(): void {
    void this.#hold("session", true);
  }

  explain({ message }: Refusal): void {
    this.#wasTold = true;
    void this.#changing.then(() =>
      note(`\noutturn: paused. ${message}\noutturn: it goes on by itself when it may. Ctrl-C ends it.`),
    );
  }

  resume(): void {
    if (this.#wasTold) void this.#changing.then(() => note("outturn: going on."));
    this.#wasTold = false;
    void this.#hold("session", false);
  }

  end({ message }: Refusal): void {
    void this.#changing.then(() => this.#kill({ status: 3 }, `the command was stopped. ${message}`));
  }

  #kill(ending: ChildExit, reason?: string): void {
    this.#ending ??= ending;
    this.#sandbox.kill();
    if (reason) note(`outturn: ${reason}`);
  }

  #forward(name: NodeJS.Signals): void {
    this.#lastSignal = name;
    const isKey = KEYBOARD_SIGNALS.includes(name) && [0, 1, 2].some(isatty);
    // A paused command cannot act on a signal, and must not be woken to do so.
    if (this.#isPaused && !name.startsWith("SIGUSR"))
      this.#kill({ status: 128 + constants.signals[name], signal: name });
    else this.#sandbox.signal(name, isKey ? "group" : "command");
  }

  /** While this process is stopped it cannot hear of a freeze, so everything inside is paused first. */
  readonly #suspend = async (): Promise<void> => {
    if (this.#holds.has("keyboard")) return;
    await this.#hold("keyboard", true);
    process.off("SIGTSTP", this.#suspend).kill(this.#sandbox.hasOwnTerminal ? 0 : process.pid, "SIGTSTP");
    // This also leaves time to hear of a freeze that came meanwhile.
    do await sleep(POLL_MS);
    while (!isInForeground() && !this.#ending);
    process.on("SIGTSTP", this.#suspend);
    await this.#hold("keyboard", false);
  };

  #hold(reason: "session" | "keyboard", isHeld: boolean): Promise<void> {
    if (isHeld) this.#holds.add(reason);
    else this.#holds.delete(reason);
    this.#changing = this.#changing.then(() => this.#change());
    return this.#changing;
  }

  async #change(): Promise<void> {
    const sandbox = this.#sandbox;
    if (this.#isPaused === this.#holds.size > 0) return;
    this.#isPaused = !this.#isPaused;
    const { person, command } = this.#modes;
    if (this.#isPaused) {
      await sandbox.pause(() =>
        this.#kill({ status: 3 }, "a process would not stay paused, so the command was killed."),
      );
      this.#modes.command = stty();
      if (person) stty(person);
      if (sandbox.hasOwnTerminal) process.stdout.write(PLAIN_KEYS.on);
      return;
    }
    if (sandbox.hasOwnTerminal) process.stdout.write(PLAIN_KEYS.off);
    if (command) stty(command);
    sandbox.resume();
    if (!sandbox.hasOwnTerminal) return;
    if (sandbox.isStopped()) sandbox.signal("SIGCONT", "group");
    // A full-screen program then draws itself again.
    sandbox.signal("SIGWINCH", "group");
  }
}
