// The part of a page that an import writes. Its checksum shows whether a person has edited it since.
import { sha256Hex } from "../../base/canonical.ts";

/** Pages from 0.1.0 say "the text below", and have no closing comment. */
const START = /^<!-- Imported from (.+)\. Each import rewrites (?:this section|the text below)\. -->$/m;
const END = /^<!-- End of imported text \(([0-9a-f]{8})\)\. Add notes below\. -->$/m;

interface Imported {
  pattern: string;
  prose: string;
}

/** Without white space, which formatters change. */
const checksumOf = (text: string) => sha256Hex(text.replace(/\s+/g, "")).slice(0, 8);

export const importedSection = ({ pattern, prose }: Imported): string =>
  `<!-- Imported from ${pattern}. Each import rewrites this section. -->\n\n${prose}\n` +
  `<!-- End of imported text (${checksumOf(prose)}). Add notes below. -->\n`;

/** Unlike `trim`, it keeps the indentation of the first line. */
const trimBlankLines = (text: string) => text.replace(/^\s*\n/, "").trimEnd();

function linesNotIn(text: string, other: string): string {
  const known = new Set(other.split("\n").map((line) => line.trim()));
  const lines = text.split("\n").filter((line) => line.trim() === "" || !known.has(line.trim()));
  return trimBlankLines(lines.join("\n").replace(/\n{3,}/g, "\n\n"));
}

/** The pattern that a page was imported from, and all of its prose that a person may have written. */
export function splitProse(prose: string, next: Imported) {
  const start = START.exec(prose);
  const above = trimBlankLines(prose.slice(0, start?.index));
  const rest = start ? prose.slice(start.index + start[0].length) : "";
  const end = END.exec(rest);
  const imported = rest.slice(0, end?.index);
  return {
    pattern: start?.[1] ?? next.pattern,
    above,
    edits: checksumOf(imported) === end?.[1] ? "" : linesNotIn(imported, next.prose),
    below: end ? trimBlankLines(rest.slice(end.index + end[0].length)) : "",
  };
}
