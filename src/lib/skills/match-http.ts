import { Refusal } from "../base/errors.ts";
import { PathTree } from "./path-tree.ts";
import { formatPattern, type Segment, segmentsOf } from "./pattern.ts";
import { foldCase, foldSegment, type RequestPath } from "./request-path.ts";
import { type Match, oncePerSkill, type Rule, rulesOf } from "./rules.ts";
import type { HttpPattern, Skill } from "./skill.ts";

// Only these come off a pattern: in `/api/chat.delete` the ending is the operation.
const FORMAT_ENDING = /\.(?:json|xml|ya?ml|html?|csv|txt)$/i;
const MAX_ENDINGS = 8;

interface Route extends Rule<HttpPattern> {
  names: string[];
  /** The guarding routes that fold to the same shape, such as `/calls` and `/Calls.json`. */
  twins: readonly Route[];
}

const treesOf = oncePerSkill((skill) => {
  const exact = new PathTree<Route>({ allowsEmptyParameters: false });
  const folded = new PathTree<Route>({ allowsEmptyParameters: true });
  for (const rule of rulesOf(skill, "http")) {
    const segments = segmentsOf(rule.pattern.path);
    const names = segments.flatMap(({ parameter }) => parameter ?? []);
    const guards = rule.gate !== null || rule.operation.scope !== null;
    for (const method of rule.pattern.method === "GET" ? ["GET", "HEAD"] : [rule.pattern.method]) {
      const route: Route = { ...rule, names, twins: [] };
      exact.add(method, segments, route);
      if (guards) route.twins = folded.add(method, foldPattern(segments), route);
    }
  }
  return { exact, folded };
});

function foldPattern(segments: Segment[]): Segment[] {
  const filled = segments.filter(({ prefix, parameter }) => prefix !== "" || parameter !== undefined);
  return filled.map((segment, index) => {
    const fold = (text: string) =>
      foldSegment(index === filled.length - 1 ? text.replace(FORMAT_ENDING, "") : text);
    return segment.parameter === undefined
      ? { ...segment, prefix: fold(segment.prefix) }
      : { ...segment, prefix: foldCase(segment.prefix), suffix: fold(segment.suffix) };
  });
}

/**
 * The reading, and the same with `.json` or any other ending taken off. Where a gate already takes the
 * path, a last segment such as `.NET` or `.github` is a name, and not an ending with nothing before it.
 */
function withoutEndings(reading: string[], isGated: boolean): string[][] {
  const last = reading.at(-1) ?? "";
  const pieces = last.split(".", MAX_ENDINGS);
  const stems = pieces
    .slice(1)
    .map((_, index) => pieces.slice(0, index + 1).join("."))
    .filter((stem) => stem !== "" || !isGated || FORMAT_ENDING.test(last));
  return [reading, ...stems.map((stem) => (stem === "" ? reading.slice(0, -1) : reading.with(-1, stem)))];
}

/** Throws `ambiguous_request` if a lenient server would reach a gate or scope that the path misses. */
export function matchHttp(skill: Skill, method: string, path: RequestPath): Match[] {
  const { exact, folded } = treesOf(skill);
  const hits = exact.find(method, path.segments);
  const reached = new Map(hits.map(({ value, taken }) => [value, taken]));
  for (const { value, taken } of hits) {
    for (const twin of value.twins) if (!reached.has(twin)) reached.set(twin, taken);
  }
  const isGated = hits.some(({ value }) => value.gate !== null);
  for (const reading of path.readings.flatMap((one) => withoutEndings(one, isGated))) {
    const missed = folded.find(method, reading).find(({ value }) => !reached.has(value));
    if (missed === undefined) continue;
    throw new Refusal(
      "ambiguous_request",
      `A server could read this path as ${formatPattern(missed.value.pattern)}, which the skill ${skill.name} guards. Spell it exactly that way.`,
    );
  }
  return [...reached].map(([{ operation, gate, names }, taken]) => ({
    operation,
    gate,
    params: Object.fromEntries(names.map((name, index) => [name, taken[index] ?? ""])),
  }));
}
