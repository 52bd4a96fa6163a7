import { type ErrorCode, messageOf, Refusal } from "../../base/errors.ts";
import { inert, inertJson } from "../../terminal/safe-text.ts";
import { print, printToStderr, stderrSurface, stdoutSurface } from "../../terminal/terminal.ts";
import { wrapMessage } from "../../terminal/wrap-message.ts";

export const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  refused: 3,
  notLoggedIn: 4,
  unreachable: 5,
  waiting: 6,
} as const;

/** A command's result: one value for `--json`, and lines for a person that are safe to draw. */
export interface Outcome {
  json?: unknown;
  text?: string[];
  exit?: number;
}

/** A sentence that says a thing was done, and any lines to follow it. A value to copy is never wrapped. */
export function done(sentence: string, ...more: string[]): string[] {
  const surface = stdoutSurface();
  const [first, ...rest] = wrapMessage(inert(sentence), surface, { start: 2, indent: 2 });
  const following = more
    .map(inert)
    .flatMap((line) => (/[.:]$/.test(line) ? wrapMessage(line, surface) : line));
  return [`${surface.paint.green("✓")} ${first}`, ...rest, ...following];
}

export function report({ json, text = [], exit = EXIT.done }: Outcome, asJson: boolean): number {
  if (!asJson) print(text);
  else if (json !== undefined) print([inertJson(json, process.stdout.isTTY ? 2 : undefined)]);
  return exit;
}

export const EXIT_BY_CODE: Partial<Record<ErrorCode, number>> = {
  failed: EXIT.failed,
  cancelled: EXIT.failed,
  audit_broken: EXIT.failed,
  keychain_unavailable: EXIT.failed,
  upstream_failed: EXIT.failed,
  upstream_timeout: EXIT.failed,
  invalid_input: EXIT.usage,
  not_logged_in: EXIT.notLoggedIn,
  invalid_token: EXIT.notLoggedIn,
  unreachable: EXIT.unreachable,
  unavailable: EXIT.unreachable,
};

/** The one place where a failure becomes a message and an exit status. */
export function reportFailure(error: unknown, asJson: boolean): number {
  const { code, message, details } =
    error instanceof Refusal ? error : new Refusal("failed", messageOf(error));
  const [surface, lead] = [stderrSurface(), `Error (${code}):`];
  const [first, ...rest] = message
    .split("\n")
    .flatMap((line, index) =>
      wrapMessage(inert(line), surface, { start: index === 0 ? lead.length + 1 : 0 }),
    );
  if (asJson) print([inertJson({ ...details, error: { code, message } })]);
  printToStderr([`${surface.paint.red(lead)} ${first}`, ...rest]);
  const isBug = !(error instanceof Refusal) && error instanceof Error && !("syscall" in error);
  if (isBug)
    printToStderr([
      "This is a bug in Outturn. Please report it with these lines:",
      ...(error.stack ?? "").split("\n").map(inert),
    ]);
  return EXIT_BY_CODE[code] ?? EXIT.refused;
}
