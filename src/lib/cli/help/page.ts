import { hangingIndent, pad } from "../../terminal/layout.ts";
import type { Surface } from "../../terminal/terminal.ts";

export type Row = [term: string, meaning: string];

export interface Section {
  heading: string;
  text?: string;
  rows?: Row[];
  /** Command lines, which are never wrapped. */
  code?: string[];
}

/** One screen of help. The man pages and the command reference are made from the same pages. */
export interface Page {
  summary: string;
  description?: string | undefined;
  sections: Section[];
}

export function drawPage({ summary, description, sections }: Page, surface: Surface): string[] {
  const width = Math.min(surface.width, 110);
  const terms = sections.flatMap(({ rows = [] }) => rows.map(([term]) => term.length));
  const column = Math.max(0, ...terms.filter((length) => length <= width / 3)) + 2;
  const drawRow = ([term, meaning]: Row) =>
    term.length + 2 <= column
      ? hangingIndent(`  ${pad(term, column)}`, meaning, width)
      : [`  ${term}`, ...hangingIndent(" ".repeat(column + 2), meaning, width)];
  return [
    ...hangingIndent("", summary, width),
    ...(description ? ["", ...hangingIndent("", description, width)] : []),
    ...sections.flatMap(({ heading, text, rows = [], code = [] }) => [
      "",
      surface.paint.bold(heading.toUpperCase()),
      ...(text ? hangingIndent("  ", text, width) : []),
      ...rows.flatMap(drawRow),
      ...code.map((line) => `  ${line}`),
    ]),
  ];
}
