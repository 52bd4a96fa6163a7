import { type Exact, isJsonNumber, readExact, unquoted } from "../base/exact-json.ts";
import { guttered } from "./card-fields.ts";
import { pad } from "./layout.ts";
import { hidesSomething } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";

/** A name and a value that an agent wrote, with the value formatted for display. */
export type Field = [name: string, value: string];

const WIDEST_LABEL = 28;
const LONGEST_PATH = 200;

/** Past this many rows a value is shown as it was written, which is just as complete and far shorter. */
const MOST_ROWS = 5000;

const PLAIN_KEY = /^[\w$@:-]+$/;
const PLAIN_LABEL = /^[\w$@:.[\]-]+$/;

/** A string is shown without quotes, unless it would look like another type or starts or ends with a space. */
function readable(json: string): string {
  const text = unquoted(json);
  const misleads = isJsonNumber(text) || /^(true|false|null|\{\}|\[\]|)$|^[" ]| $/.test(text);
  return json.startsWith('"') && misleads ? `"${text}"` : text;
}

export const readableText = (text: string): string => (/^$|^[" ]| $/.test(text) ? `"${text}"` : text);

/** Every leaf under its path, such as `lines[0].amount`. */
export function leavesOf(json: string, root = ""): Field[] {
  if (json.split(",", MOST_ROWS).length === MOST_ROWS && !json.startsWith('"'))
    return [[root || "JSON", json]];
  const leaves: Field[] = [];
  function visit(value: Exact, path: string): void {
    const members: [string, Exact][] =
      typeof value === "string"
        ? []
        : Array.isArray(value)
          ? value.map((item, index) => [`[${index}]`, item])
          : [...value].map(([key, member]) => [
              PLAIN_KEY.test(key) ? `.${key}` : `["${key.replace(/["\\]/g, "\\$&")}"]`,
              member,
            ]);
    if (members.length === 0) {
      const empty = Array.isArray(value) ? "[]" : "{}";
      leaves.push([path.replace(/^\./, "") || "value", typeof value === "string" ? readable(value) : empty]);
      return;
    }
    // A long path is given once, or the card would grow with the square of the call.
    const isLong = path.length > LONGEST_PATH;
    if (isLong) leaves.push([path.replace(/^\./, ""), "(holds the fields that start with … below)"]);
    for (const [step, member] of members) visit(member, (isLong ? "…" : path) + step);
  }
  visit(readExact(json) ?? JSON.stringify(json), root);
  return leaves;
}

export const pairsOf = (text: string): Field[] =>
  text.split("&", MOST_ROWS).length === MOST_ROWS
    ? [["encoded", text]]
    : [...new URLSearchParams(`&${text}`)].map(([name, value]) => [name, readableText(value)]);

export const hidesInFields = (fields: Field[]): boolean =>
  fields.some(([name, value]) => hidesSomething(name) || hidesSomething(value.replace(/[\t\n]/g, "")));

const fitsAsLabel = (name: string, { width }: Surface) =>
  PLAIN_LABEL.test(name) && name.length <= Math.min(WIDEST_LABEL, width / 3);

/** The width that lines up the gutters of all these fields. */
export const labelWidthOf = (fields: Field[], surface: Surface): number =>
  fields.reduce((max, [name]) => (fitsAsLabel(name, surface) ? Math.max(max, name.length) : max), 5) + 2;

/** Draws each line of a value behind the gutter. A name with unusual characters gets a gutter too. */
export function valueRows(fields: Field[], labelWidth: number, surface: Surface, bold = false): string[] {
  const { paint } = surface;
  const lead = (label: string) => `  ${paint.dim(pad(label, labelWidth))}`;
  let rowsLeft = MOST_ROWS;
  const linesOf = (value: string): string[] => {
    const lines = value.split("\n", rowsLeft + 2);
    if (lines.length > rowsLeft + 1) return [value];
    rowsLeft -= lines.length - 1;
    return lines;
  };
  return fields.flatMap(([name, value]) => {
    const fits = fitsAsLabel(name, surface);
    const lines = linesOf(value).flatMap((line, index) => {
      const label = index > 0 ? "" : fits ? name : "   is";
      // A space at the end of a line could not be seen.
      return guttered(lead(label), line.replace(/ $/, "\\x20"), surface, bold ? paint.bold : String);
    });
    return fits ? lines : [...guttered(lead("field"), name, surface), ...lines];
  });
}
