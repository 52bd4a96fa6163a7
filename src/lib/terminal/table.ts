import { redactText } from "../redact/text.ts";
import { fold, pad } from "./layout.ts";
import { ESCAPE_WARNING, hasHiddenCharacters, inert } from "./safe-text.ts";
import { stdoutSurface } from "./terminal.ts";
import { textWidth } from "./width.ts";

export type Cell = string | number | null | undefined | readonly string[];

export type Columns<Item> = Record<string, (item: Item) => Cell>;

const GAP = "  ";
const MIN_COLUMN_WIDTH = 10;

const textOf = (cell: Cell): string => (Array.isArray(cell) ? cell.join(", ") : String(cell ?? ""));

const formatCell = (cell: Cell): string => inert(redactText(textOf(cell))) || "-";

const warningFor = (cells: Cell[]): string[] =>
  cells.some((cell) => hasHiddenCharacters(textOf(cell)))
    ? ["", ...fold(ESCAPE_WARNING, stdoutSurface().width)]
    : [];

/** On a screen the widest columns wrap until the table fits. In a pipe each row is one line. */
export function table<Item>(items: Item[], columns: Columns<Item>): string[] {
  const { paint, width, isScreen } = stdoutSurface();
  const cells = items.map((item) => Object.values(columns).map((cell) => cell(item)));
  const rows = [
    Object.keys(columns).map((title) => title.toUpperCase()),
    ...cells.map((row) => row.map(formatCell)),
  ];
  const widths = Object.keys(columns).map((_, index) =>
    rows.reduce((max, row) => Math.max(max, Math.min(textWidth(row[index] ?? ""), isScreen ? width : 60)), 0),
  );
  const total = () => widths.reduce((sum, each) => sum + each + GAP.length, -GAP.length);
  while (isScreen && total() > width && Math.max(...widths) > MIN_COLUMN_WIDTH) {
    widths[widths.indexOf(Math.max(...widths))] = Math.max(...widths) - 1;
  }

  const lines = rows.flatMap((row, number) => {
    const folded = row.map((text, index) => (isScreen ? fold(text, widths[index] ?? 0, 0) : [text]));
    return Array.from({ length: Math.max(...folded.map((pieces) => pieces.length)) }, (_, line) => {
      const text = folded
        .map((pieces, index) => pad(pieces[line] ?? "", widths[index] ?? 0))
        .join(GAP)
        .trimEnd();
      return number === 0 ? paint.dim(text) : text;
    });
  });
  return [...lines, ...warningFor(cells.flat())];
}

/** Labelled values, one under another. A field that is undefined is left out. */
export function details(fields: Record<string, Cell>): string[] {
  const { paint, width, isScreen } = stdoutSurface();
  const present = Object.entries(fields).filter(([, cell]) => cell !== undefined);
  const indent = Math.max(...present.map(([label]) => textWidth(inert(label)))) + GAP.length;
  const lines = present.flatMap(([label, cell]) =>
    (isScreen ? fold(formatCell(cell), Math.max(MIN_COLUMN_WIDTH, width - indent)) : [formatCell(cell)]).map(
      (piece, index) => paint.dim(pad(index === 0 ? inert(label) : "", indent)) + piece,
    ),
  );
  return [...lines, ...warningFor(present.flat())];
}
