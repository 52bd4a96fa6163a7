import { type ExactJson, isJsonNumber, parseExactJson, unquoted } from "../base/exact-json.ts";
import { withGutter } from "./card-fields.ts";
import { pad } from "./layout.ts";
import { hasHiddenCharacters } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";

/** A name and a value that an agent wrote, with the value formatted for display. */
export type Field = [name: string, value: string];

const MAX_LABEL_WIDTH = 28;
const MAX_PATH_LENGTH = 200;

/** Past this many rows a value is shown as it was written, which is just as complete and far shorter. */
const MAX_ROWS = 5000;

const PLAIN_KEY = /^[\w$@:-]+$/;
const PLAIN_LABEL = /^[\w$@:.[\]-]+$/;

/** A string is shown without quotes, unless it would look like another type or starts or ends with a space. */
function displayValue(json: string): string {
  const text = unquoted(json);
  const misleads = isJsonNumber(text) || /^(true|false|null|\{\}|\[\]|)$|^[" ]| $/.test(text);
  return json.startsWith('"') && misleads ? `"${text}"` : text;
}

export const displayText = (text: string): string => (/^$|^[" ]| $/.test(text) ? `"${text}"` : text);

/** Every leaf under its path, such as `lines[0].amount`. */
export function jsonFields(json: string, root = ""): Field[] {
  if (json.split(",", MAX_ROWS).length === MAX_ROWS && !json.startsWith('"')) return [[root || "JSON", json]];
  const leaves: Field[] = [];
  function visit(value: ExactJson, path: string): void {
    const members: [string, ExactJson][] =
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
      leaves.push([
        path.replace(/^\./, "") || "value",
        typeof value === "string" ? displayValue(value) : empty,
      ]);
      return;
    }
    // A long path is given once, or the card would grow with the square of the call.
    const isLong = path.length > MAX_PATH_LENGTH;
    if (isLong) leaves.push([path.replace(/^\./, ""), "(holds the fields that start with … below)"]);
    for (const [step, member] of members) visit(member, (isLong ? "…" : path) + step);
  }
  visit(parseExactJson(json) ?? JSON.stringify(json), root);
  return leaves;
}

export const formFields = (text: string): Field[] =>
  text.split("&", MAX_ROWS).length === MAX_ROWS
    ? [["encoded", text]]
    : [...new URLSearchParams(`&${text}`)].map(([name, value]) => [name, displayText(value)]);

export const fieldsHaveHiddenText = (fields: Field[]): boolean =>
  fields.some(
    ([name, value]) => hasHiddenCharacters(name) || hasHiddenCharacters(value.replace(/[\t\n]/g, "")),
  );

const fitsAsLabel = (name: string, { width }: Surface) =>
  PLAIN_LABEL.test(name) && name.length <= Math.min(MAX_LABEL_WIDTH, width / 3);

/** The width that lines up the gutters of all these fields. */
export const labelWidthOf = (fields: Field[], surface: Surface): number =>
  fields.reduce((max, [name]) => (fitsAsLabel(name, surface) ? Math.max(max, name.length) : max), 5) + 2;

/** Draws each line of a value behind the gutter. A name with unusual characters gets a gutter too. */
export function valueRows(fields: Field[], labelWidth: number, surface: Surface, bold = false): string[] {
  const { paint } = surface;
  const lead = (label: string) => `  ${paint.dim(pad(label, labelWidth))}`;
  let rowsLeft = MAX_ROWS;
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
      return withGutter(lead(label), line.replace(/ $/, "\\x20"), surface, bold ? paint.bold : String);
    });
    return fits ? lines : [...withGutter(lead("field"), name, surface), ...lines];
  });
}
