import { Refusal } from "../base/errors.ts";
import { withoutFinalLineEnding } from "../base/text.ts";
import { cancelled, Keyboard } from "./keyboard.ts";
import { inert } from "./safe-text.ts";
import { canPrompt, printToStderr, stderrSurface } from "./terminal.ts";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const [BRACKETED_PASTE_ON, BRACKETED_PASTE_OFF] = ["\x1b[?2004h", "\x1b[?2004l"];
const CLEAR_LINE = "\r\x1b[2K";

/** Whether Enter has been pressed, and not merely pasted. */
function hasEntered(typed: string): boolean {
  const outsidePastes = typed
    .split(PASTE_START)
    .map((part, index) => (index === 0 ? part : (part.split(PASTE_END)[1] ?? "")));
  return /[\r\n]/.test(outsidePastes.join(""));
}

export function applyEditingKeys(keys: string): string {
  let line: string[] = [];
  for (const key of keys) {
    if (key === "\x7f" || key === "\b") line.pop();
    else if (key === "\x15") line = [];
    else line.push(key);
  }
  return line.join("");
}

/**
 * Reads one line with no echo. Keys typed before the question are dropped. A paste of several lines is read
 * to its end and refused whole, so that no part of it is used or reaches the shell.
 */
export function askHidden(question: string, multilineAdvice: string): Promise<string> {
  return Keyboard.use(async (keyboard) => {
    await keyboard.drain();
    process.stderr.write(`${BRACKETED_PASTE_ON}${question} `);
    let typed = "";
    try {
      while (!hasEntered(typed)) {
        typed += await keyboard.read();
        if (typed === "\x04") throw cancelled();
      }
      typed += await keyboard.drain();
    } finally {
      process.stderr.write(`${BRACKETED_PASTE_OFF}\n`);
    }
    const lines = typed
      .replace(/\r\n?/g, "\n")
      .replace(`\n${PASTE_END}`, PASTE_END)
      .replaceAll(PASTE_START, "")
      .replaceAll(PASTE_END, "");
    const line = withoutFinalLineEnding(lines);
    if (line.includes("\n"))
      throw new Refusal(
        "invalid_input",
        `That was more than one line, so none of it was used. ${multilineAdvice}`,
      );
    return applyEditingKeys(line);
  });
}

/** Shows lines a screen at a time, so that nobody is asked about text that has scrolled past unseen. */
export async function showPaged(lines: string[]): Promise<void> {
  const pageSize = Math.max(5, (process.stderr.rows || Number.POSITIVE_INFINITY) - 2);
  if (!canPrompt() || lines.length <= pageSize) return printToStderr(lines);
  await Keyboard.use(async (keyboard) => {
    await keyboard.drain();
    let shown = 0;
    for (let step = pageSize; ; ) {
      printToStderr(lines.slice(shown, shown + step));
      shown += step;
      if (shown >= lines.length) return;
      process.stderr.write(
        stderrSurface().paint.inverse(`${lines.length - shown} more lines: Space to go on, q to stop`),
      );
      const key = await keyboard.read().finally(() => process.stderr.write(CLEAR_LINE));
      if (key.startsWith("q")) throw cancelled();
      step = key === "\x1b[B" || key === "j" ? 1 : pageSize;
    }
  });
}

async function inquire<T>(
  ask: (inquirer: typeof import("@inquirer/prompts"), streams: { output: NodeJS.WriteStream }) => Promise<T>,
) {
  const inquirer = await import("@inquirer/prompts");
  await Keyboard.use((keyboard) => keyboard.drain());
  return ask(inquirer, { output: process.stderr }).catch((error) => {
    throw error?.name === "ExitPromptError" ? cancelled() : error;
  });
}

/** The default answer is no. */
export const askYesNo = (message: string): Promise<boolean> =>
  inquire(({ confirm }, streams) => confirm({ message, default: false }, streams));

export const askChoice = (message: string, choices: { name: string; value: string }[]): Promise<string> =>
  inquire(({ select }, streams) =>
    select({ message, choices: choices.map(({ name, value }) => ({ name: inert(name), value })) }, streams),
  );
