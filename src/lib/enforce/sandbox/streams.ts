// How a Linux sandbox gets this process's streams. It never gets the terminal as its own, or it could type
// into it. It gets a new one from `script` instead, or none.
import { fstatSync, realpathSync } from "node:fs";
import { isatty } from "node:tty";
import { shellWord } from "../../base/text.ts";
import { findSystemProgram } from "./find-program.ts";
import { statusOf } from "./processes.ts";

/** In a wrapper's shell, this descriptor is this process's standard error. */
export const STDERR_COPY = 6;

export interface Wrapping {
  /** The command line that runs `bwrap`, the line given, with the right streams. */
  wrap(bwrap: string[], log: string): string[];
  /** Whether it copies errors to `log`. */
  logs: boolean;
  hasOwnTerminal: boolean;
  takesInput: boolean;
}

/** False for a job that a shell runs in the background, while the person types for other programs. */
export function isInForeground(): boolean {
  const { group, foreground = -1 } = statusOf(process.pid) ?? {};
  return foreground < 0 || group === foreground;
}

function isSameFile(one: number, other: number): boolean {
  const [first, second] = [fstatSync(one), fstatSync(other)];
  return first.dev === second.dev && first.ino === second.ino;
}

function utilLinux(name: string): string | undefined {
  const path = findSystemProgram(name);
  return path && !realpathSync(path).endsWith("busybox") ? path : undefined;
}

export const UNWRAPPED: Wrapping = {
  wrap: (bwrap) => bwrap,
  logs: false,
  hasOwnTerminal: false,
  takesInput: true,
};

export function chooseWrapping(): Wrapping {
  const [setpriv, script] = [utilLinux("setpriv"), utilLinux("script")];
  const isForeground = isInForeground();
  // From the background, a terminal's descriptor would let it read what is typed, such as a passphrase.
  const takesInput = isForeground || !isatty(0);
  // Bubblewrap dies with its parent, so whatever stands between must die with this process.
  const dyingWithParent = setpriv ? [setpriv, "--pdeathsig", "KILL"] : [];

  if (setpriv && script && isForeground && isatty(0) && isatty(1)) {
    const errors = isatty(2) ? "" : `2>&${STDERR_COPY}`;
    // With job control Ctrl-Z can stop the command, and the traps keep the keys from ending bubblewrap.
    const line = (bwrap: string[]) =>
      `set -m; (trap '' INT QUIT TSTP; exec ${bwrap.map(shellWord).join(" ")} ${errors} ${STDERR_COPY}>&-); exit`;
    const wrap = (bwrap: string[], log: string) => [...dyingWithParent, script, "-qfc", line(bwrap), log];
    return { wrap, logs: true, hasOwnTerminal: true, takesInput };
  }

  const shell = (line: string, logs: boolean): Wrapping => ({
    wrap: (bwrap, log) => [
      ...dyingWithParent,
      "/bin/sh",
      "-c",
      `exec ${STDERR_COPY}>&-; ${line}`,
      log,
      ...bwrap,
    ],
    logs,
    hasOwnTerminal: false,
    takesInput,
  });
  const hidesTerminal = !isForeground && (isatty(1) || isatty(2));
  if (!hidesTerminal && (!setpriv || isatty(2))) return { ...UNWRAPPED, takesInput };
  if (isSameFile(1, 2)) return shell('"$@" 2>&1 | tee "$0"', true);
  if (hidesTerminal && isatty(1)) return shell('"$@" | cat', false);
  return shell('{ "$@" 2>&1 >&7 7>&- | tee "$0" >&2; } 7>&1', true);
}
