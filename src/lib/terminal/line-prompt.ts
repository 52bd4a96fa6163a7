import { createInterface } from "node:readline";

/** Lines that come this close together were pasted. */
const PASTE_MS = 30;

/** Reads a line with the usual editing keys. A paste counts as one entry. Undefined on Ctrl-C or Ctrl-D. */
export function askLine(prompt: string, history: string[]): Promise<string | undefined> {
  const editor = createInterface({ input: process.stdin, output: process.stderr, prompt, history });
  const lines: string[] = [];
  let pasteTimer: NodeJS.Timeout | undefined;
  return new Promise((resolve) => {
    editor.on("SIGINT", () => editor.close());
    editor.on("line", (line) => {
      lines.push(line);
      clearTimeout(pasteTimer);
      pasteTimer = setTimeout(() => editor.close(), PASTE_MS);
    });
    editor.on("close", () => {
      clearTimeout(pasteTimer);
      if (lines.length === 0 || editor.line !== "") process.stderr.write("\n");
      resolve(lines.length > 0 ? [...lines, editor.line].join("\n").trim() : undefined);
    });
    editor.prompt();
  });
}
