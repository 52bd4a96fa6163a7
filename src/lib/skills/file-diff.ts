import { diffArrays } from "diff";
import type { FileDiff } from "../protocol/model/safety.ts";
import type { SkillFiles } from "./skill.ts";

const CONTEXT = 3;
const MAX_EDITS = 1000;
// The library's time is at worst edits × lines. Capping edits by a share of this bounds a whole skill.
// A timeout would not do: the diff is hashed, so it must come out the same each time.
const WORK_BUDGET = 20_000_000;
const MIN_EDITS = 8;

interface Run {
  sign: " " | "+" | "-";
  lines: string[];
}

/** Every changed line of every file, in name order. */
export function diffFiles(before: SkillFiles, after: SkillFiles): FileDiff[] {
  const changed = [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .filter((file) => before[file] !== after[file])
    .sort()
    .map((file) => ({ file, old: linesOf(before[file]), next: linesOf(after[file]) }));
  const compared = changed.reduce(
    (sum, { old, next }) => sum + (old.length > 0 && next.length > 0 ? old.length + next.length : 0),
    1,
  );
  const maxEdits = Math.max(MIN_EDITS, Math.min(MAX_EDITS, Math.floor(WORK_BUDGET / compared)));
  return changed.map(({ file, old, next }) => ({
    file,
    status: before[file] === undefined ? "added" : after[file] === undefined ? "removed" : "changed",
    lines: hunks(runsOf(old, next, maxEdits)),
  }));
}

/** Every line of both texts, each after its sign. */
export const diffWhole = (before: string, after: string): string[] =>
  runsOf(before.split("\n"), after.split("\n"), MAX_EDITS).flatMap(({ sign, lines }) =>
    lines.map((line) => sign + line),
  );

/** Lines keep their line break, so that adding or dropping the last one shows as a change. */
const linesOf = (text: string | undefined): string[] => text?.match(/[^\n]*\n|[^\n]+/g) ?? [];

function runsOf(old: string[], next: string[], maxEditLength: number): Run[] {
  const shortest = Math.min(old.length, next.length);
  let head = 0;
  while (head < shortest && old[head] === next[head]) head += 1;
  let tail = 0;
  while (head + tail < shortest && old.at(-1 - tail) === next.at(-1 - tail)) tail += 1;
  const removed = old.slice(head, old.length - tail);
  const added = next.slice(head, next.length - tail);
  const edits =
    removed.length > 0 && added.length > 0 ? diffArrays(removed, added, { maxEditLength }) : undefined;
  const middle: Run[] = edits?.map((edit) => ({
    sign: edit.added ? "+" : edit.removed ? "-" : " ",
    lines: edit.value,
  })) ?? [
    { sign: "-", lines: removed },
    { sign: "+", lines: added },
  ];
  return [
    { sign: " ", lines: old.slice(0, head) },
    ...middle,
    { sign: " ", lines: old.slice(old.length - tail) },
  ];
}

function hunks(runs: Run[]): string[] {
  const all = runs.flatMap(({ sign, lines }) => lines.map((line) => sign + line.replace(/\n$/, "")));
  const shown = new Uint8Array(all.length);
  for (const [index, line] of all.entries()) {
    if (line[0] !== " ") shown.fill(1, Math.max(0, index - CONTEXT), index + CONTEXT + 1);
  }
  const pieces: string[][] = [];
  let [oldLine, newLine] = [0, 0];
  for (let start = 0, end = 0; start < all.length; start = end) {
    while (end < all.length && shown[end] === shown[start]) end += 1;
    const lines = all.slice(start, end);
    const oldCount = lines.filter((line) => line[0] !== "+").length;
    const newCount = lines.filter((line) => line[0] !== "-").length;
    if (shown[start]) pieces.push([`@@ -${range(oldLine, oldCount)} +${range(newLine, newCount)} @@`], lines);
    oldLine += oldCount;
    newLine += newCount;
  }
  return pieces.flat();
}

const range = (linesBefore: number, count: number) => `${linesBefore + (count > 0 ? 1 : 0)},${count}`;
