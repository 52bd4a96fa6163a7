import { isUtf8 } from "node:buffer";
import { type ExactJson, isJsonNumber, parseExactJson, unquoted } from "../base/exact-json.ts";
import { decodeFormText, hasOneReading } from "../base/form-text.ts";
import { withGutter } from "./card-fields.ts";
import { hangingIndent, pad } from "./layout.ts";
import { hasHiddenCharacters } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";

/**
 * A name and a value that an agent wrote, with the value formatted for display. A second reading of the
 * value is drawn below it, under a caption that is outside the gutter, where no agent can write.
 */
export type Field = [name: string, value: string, reading?: { caption: string; text: string }];

const MAX_LABEL_WIDTH = 28;
const MAX_PATH_LENGTH = 200;

/** Past this many rows a value is shown as it was written, which is just as complete and far shorter. */
export const MAX_ROWS = 5000;

/** Ordinary words and ids shorter than this can be valid base64 by chance. */
const MIN_CERTAIN_BASE64_LENGTH = 32;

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

function formField(raw: string): Field {
  const [name = "", ...value] = raw.split("=").map(decodeFormText);
  const field: Field = [name, displayText(value.join("="))];
  if (hasOneReading(raw)) return field;
  return [field[0], field[1], { caption: "servers differ on this; it is sent as:", text: raw }];
}

export const formFields = (text: string): Field[] =>
  text.split("&", MAX_ROWS).length === MAX_ROWS
    ? [["encoded", text]]
    : text.split("&").filter(Boolean).map(formField);

const holdsHiddenText = (value: string): boolean => hasHiddenCharacters(value.replace(/[\t\n]/g, ""));

/** The text that a value holds as base64, which may be URL-safe or wrapped in lines. */
function base64Text(value: string): string | undefined {
  const digits = value.replace(/\r?\n/g, "");
  if (!/^[\w+/-]+={0,2}$/.test(digits) || (digits.length < 8 && !digits.endsWith("="))) return undefined;
  const bytes = Buffer.from(digits, "base64");
  if (bytes.length === 0 || !isUtf8(bytes) || bytes.includes(0)) return undefined;
  const text = bytes.toString();
  const isChance =
    digits.length < MIN_CERTAIN_BASE64_LENGTH && !digits.endsWith("=") && /[^\t\n -~]/.test(text);
  return isChance ? undefined : text;
}

/** The value itself stays on the card, because the host may not decode it. */
export function withDecodedBase64(field: Field): Field {
  const [name, value, reading] = field;
  const text = reading ? undefined : base64Text(value);
  return text === undefined ? field : [name, value, { caption: "decoded from base64:", text }];
}

export const fieldsHaveHiddenText = (fields: Field[]): boolean =>
  fields.some(
    ([name, value, reading]) =>
      hasHiddenCharacters(name) || holdsHiddenText(value) || holdsHiddenText(reading?.text ?? ""),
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
  const rowsOf = (label: string, value: string) =>
    linesOf(value).flatMap((line, index) =>
      // A space at the end of a line could not be seen.
      withGutter(
        lead(index > 0 ? "" : label),
        line.replace(/ $/, "\\x20"),
        surface,
        bold ? paint.bold : String,
      ),
    );
  return fields.flatMap(([name, value, reading]) => [
    ...(fitsAsLabel(name, surface)
      ? rowsOf(name, value)
      : [...withGutter(lead("field"), name, surface), ...rowsOf("   is", value)]),
    ...(reading
      ? [...hangingIndent(lead(""), paint.dim(reading.caption), surface.width), ...rowsOf("", reading.text)]
      : []),
  ]);
}
