import type { SafetyNote } from "../protocol/model/safety.ts";
import { formatPattern } from "./pattern.ts";
import type { Pattern, Skill } from "./skill.ts";

const MAX_HOSTS_NAMED = 3;

/** One difference between two versions. Changes with the same `edit` cannot be made apart. */
export interface Change {
  note: SafetyNote;
  file: string;
  edit: string;
}

/** The notes of each edit, by a name for the edit. */
export type Edits = Record<string, SafetyNote[]>;

export const changesOf = (file: string, owner: string, edits: Edits): Change[] =>
  Object.entries(edits).flatMap(([key, all]) => all.map((note) => ({ note, file, edit: `${owner} ${key}` })));

export function without<Item>(items: Item[], others: Item[], keyOf: (item: Item) => string = String): Item[] {
  const excluded = new Set(others.map(keyOf));
  return items.filter((item) => !excluded.has(keyOf(item)));
}

/** `POST /charges on books.example.com`. Each host has its own note, so a long list is only counted. */
export function describePatterns(patterns: Pattern[], { hosts, shell_tools }: Skill): string {
  const list = (kind: Pattern["kind"], places: string[]) => {
    const texts = patterns.filter((pattern) => pattern.kind === kind).map(formatPattern);
    if (texts.length === 0) return [];
    return [texts.join(", ") + (places.length > 0 ? ` on ${places.join(", ")}` : "")];
  };
  const named = hosts.length > MAX_HOSTS_NAMED ? [`all ${hosts.length} hosts`] : hosts;
  return [...list("http", named), ...list("tool", []), ...list("shell", shell_tools)].join("; ");
}
