import { describeHost } from "../protocol/model/hosts.ts";
import type { FileDiff } from "../protocol/model/safety.ts";
import { fold, pad } from "./layout.ts";
import { inert } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";
import { textWidth } from "./width.ts";

/**
 * Untrusted text is drawn behind a gutter on every line, so that it cannot pass for the card's own text.
 * The second mark shows that a line continues the one above.
 */
const GUTTER = "│ ";
const GUTTER_CONTINUED = "┆ ";

const INDENT = "  ";
const MAX_LABEL_WIDTH = 22;

/** One word of harmless characters, such as a name, an id or a scope. */
const WORD = /^[\w@:./+=*-]+$/;

type Paint = (text: string) => string;

export function withGutter(
  lead: string,
  text: string,
  { paint, width }: Surface,
  colour: Paint = String,
): string[] {
  const indent = textWidth(lead);
  return fold(inert(text), Math.max(10, width - indent - GUTTER.length)).map((piece, index) =>
    index === 0
      ? lead + paint.dim(GUTTER) + colour(piece)
      : " ".repeat(indent) + paint.dim(GUTTER_CONTINUED) + colour(piece),
  );
}

const isScalar = (value: unknown) => typeof value !== "object" || value === null;

function scalarText(label: string, value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === "") return '""';
  if (typeof value !== "string") return String(value ?? "none");
  return /^hosts?$/.test(label) && WORD.test(value) ? describeHost(value) : value;
}

/**
 * Draws every field of a value, however deep, as labelled rows. It is the same for every kind of effect, so
 * it cannot leave a field out. With `untrusted`, every string is drawn behind the gutter.
 */
export function fieldRows(value: unknown, surface: Surface, untrusted: boolean, indent = INDENT): string[] {
  const entries: [string, unknown][] = Array.isArray(value)
    ? value.map((item, index) => [String(index + 1), item])
    : Object.entries(isScalar(value) ? { value } : (value as object));
  const labelOf = (key: string) => (untrusted ? key : key.replaceAll("_", " "));
  const fits = (key: string) => WORD.test(key) && key.length <= MAX_LABEL_WIDTH;
  const labelWidth = entries.reduce((max, [key]) => Math.max(max, fits(key) ? key.length : 1), 0) + 2;
  const deeper = indent.length < surface.width / 3 ? indent + INDENT : indent;

  return entries.flatMap(([key, member]) => {
    const heading = fits(key) ? [] : withGutter(`${indent}${surface.paint.dim("key")} `, key, surface);
    const lead = indent + surface.paint.dim(pad(fits(key) ? labelOf(key) : "=", labelWidth));
    const blank = " ".repeat(indent.length + labelWidth);
    const items =
      Array.isArray(member) && member.every(isScalar) ? member : isScalar(member) ? [member] : undefined;
    if (!items) {
      const inner = fieldRows(member, surface, untrusted, deeper);
      return [...heading, inner.length > 0 ? lead.trimEnd() : `${lead}none`, ...inner];
    }
    if (items.length === 0) return [...heading, `${lead}none`];

    const needsNoGutter = (item: unknown) => typeof item !== "string" || (!untrusted && WORD.test(item));
    const rows = items.every(needsNoGutter)
      ? fold(
          items.map((item) => scalarText(key, item)).join(", "),
          Math.max(10, surface.width - blank.length),
        ).map((piece, index) => (index === 0 ? lead : blank) + piece)
      : items.flatMap((item, index) =>
          // A space at the end of a line could not be seen.
          withGutter(index === 0 ? lead : blank, scalarText(key, item).replace(/ $/, "\\x20"), surface),
        );
    return [...heading, ...rows];
  });
}

export function diffLineRows(lines: string[], surface: Surface): string[] {
  const { paint } = surface;
  const colours: Record<string, Paint> = { "+": paint.green, "-": paint.red, "@": paint.dim };
  return lines.flatMap((line) => withGutter(INDENT, line, surface, colours[line.charAt(0)]));
}

export const diffRows = ({ file, status, lines }: FileDiff, surface: Surface): string[] => [
  ...fold(`File ${status}: ${inert(file)}`, surface.width).map((piece) => surface.paint.bold(piece)),
  ...diffLineRows(lines, surface),
];
