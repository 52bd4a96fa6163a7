/** A word, or a `quoted command` with its punctuation, which is kept whole so that it can be copied. */
const UNBROKEN = /(?:`[^`]*`|\S)+/g;

/**
 * Wraps one of Outturn's own messages at spaces to fit the screen, starting at column `start`. Piped output
 * and indented text, such as a command or a path, stay on one line. Unlike `layout.ts`, this loads no
 * tables of character widths, so it adds nothing to start-up time.
 */
export function wrapMessage(
  text: string,
  { width, isScreen }: { width: number; isScreen: boolean },
  { start = 0, indent = 0 } = {},
): string[] {
  if (!isScreen || start + text.length <= width || text.startsWith(" ")) return [text];
  const [first = "", ...words] = text.match(UNBROKEN) ?? [];
  const lines: string[] = [];
  let [line, available] = [first, width - start];
  for (const word of words) {
    if (line.length + 1 + word.length <= available) line += ` ${word}`;
    else {
      lines.push(line);
      [line, available] = [" ".repeat(indent) + word, width];
    }
  }
  return [...lines, line];
}
