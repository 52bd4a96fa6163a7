import { encode } from "uqr";
import { cancelled, Keyboard } from "./keyboard.ts";
import { canPrompt, note, print, type Surface, stdoutSurface } from "./terminal.ts";

/** Indexed by which of a cell's two modules are light: neither, the top, the bottom, both. */
const CELLS = " ▀▄█";

/**
 * Light modules are drawn as filled blocks, which suits a dark terminal. With colour, white on black is
 * forced.
 */
function drawQr(text: string, { paint }: Surface): string[] {
  const { data } = encode(text, { ecc: "L", border: 2 });
  const rows: string[] = [];
  for (let y = 0; y < data.length; y += 2) {
    const cells = (data[y] ?? []).map((dark, x) => CELLS[(dark ? 0 : 1) + (data[y + 1]?.[x] ? 0 : 2)]);
    rows.push(paint.whiteBright.bgBlack(cells.join("")));
  }
  return rows;
}

/** On a screen, one code at a time, so that each can be scanned. */
export async function showQrCodes(texts: string[]): Promise<void> {
  const surface = stdoutSurface();
  for (const [index, text] of texts.entries()) {
    const rows = drawQr(text, surface);
    print([...rows, `Code ${index + 1} of ${texts.length}`]);
    if (!surface.isScreen) continue;
    const [columns, lines] = [2 * rows.length - 1, rows.length + 2];
    if (surface.width < columns || process.stdout.rows < lines) {
      note(
        `A scanner needs the whole code: make this window ${columns} columns by ${lines} lines, or its font smaller.`,
      );
    }
    if (index < texts.length - 1 && canPrompt()) await waitForNext();
  }
}

const waitForNext = () =>
  Keyboard.use(async (keyboard) => {
    await keyboard.drain();
    note("Scan it, then press Space for the next, or q to stop.");
    if ((await keyboard.read()).startsWith("q")) throw cancelled();
  });
