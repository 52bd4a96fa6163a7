import type { Pattern } from "./skill.ts";

export const TOOL_GLOB = /^[\w*][\w.:/*-]{0,199}$/;

const MAX_PATTERN_LENGTH = 1000;
// A closed list, because a gate on a misspelt method would guard nothing.
const METHODS = new Set(
  `GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY SEARCH REPORT PURGE MERGE
   PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK`.split(/\s+/),
);
const SEGMENT = /^([\w.~!$&'()+,=:@-]*)(?:\{([A-Za-z_][\w-]{0,63})(\.\.\.)?\}([\w.~!$&'()+,=:@-]*))?$/;
const SHELL = /^([^[\]]+?)(?: \[([^[\]]+)\])?( \.\.\.)?$/;
const SHELL_WORD = /^(?!\.\.\.$)(?:[\w@%+=:,./-]|<n>)+$/;
const SHELL_OPTION = /^-[\w.:,=-]*(?:(?<==)\*|<n>)?$/;

/** One segment of a path pattern. With no parameter, `prefix` is the whole of it. */
export interface Segment {
  prefix: string;
  parameter: string | undefined;
  suffix: string;
  takesRest: boolean;
}

export function parseSegment(text: string): Segment | undefined {
  const found = SEGMENT.exec(text);
  if (found === null || /^\.+$/.test(text)) return undefined;
  return { prefix: found[1] ?? "", parameter: found[2], suffix: found[4] ?? "", takesRest: !!found[3] };
}

/** The segments of a path that `parsePattern` accepted. */
export const segmentsOf = (path: string): Segment[] =>
  path
    .slice(1)
    .split("/")
    .flatMap((text) => parseSegment(text) ?? []);

/** The pattern, or what is wrong with the text. */
export function parsePattern(text: string): Pattern | string {
  if (text.length > MAX_PATTERN_LENGTH) return `is over ${MAX_PATTERN_LENGTH} characters; shorten it`;
  const [first = "", ...words] = text.trim().split(/\s+/);
  const rest = words.join(" ");
  if (first === "tool") {
    return TOOL_GLOB.test(rest)
      ? { kind: "tool", name: rest }
      : "does not name one tool; write it like tool list_alerts";
  }
  if (first === "shell") return parseShell(rest);
  if (!METHODS.has(first)) {
    return "is not a pattern; write METHOD /path (the method in capitals), tool NAME or shell COMMAND";
  }
  return pathProblem(rest) ?? { kind: "http", method: first, path: rest };
}

function pathProblem(path: string): string | undefined {
  if (!path.startsWith("/")) return "has no path; start it with / and leave out the host";
  const texts = path.slice(1).split("/");
  const names = new Set<string>();
  let hasRest = false;
  for (const [index, text] of texts.entries()) {
    const segment = parseSegment(text);
    const isLast = index === texts.length - 1;
    if (segment === undefined || (text === "" && !isLast)) {
      return "has a segment that is not plain; use text and at most one {name} in each, with no query, * or %";
    }
    if (/^:\w+$/.test(text)) return `would match ${text} literally; write a parameter as {${text.slice(1)}}`;
    if (segment.takesRest && (hasRest || segment.prefix !== "" || segment.suffix !== "")) {
      return "has {name...} in the wrong place; use it once, as a whole segment";
    }
    hasRest ||= segment.takesRest;
    if (segment.parameter === undefined) continue;
    if (names.has(segment.parameter)) return `uses {${segment.parameter}} twice; rename one`;
    names.add(segment.parameter);
  }
  return undefined;
}

function parseShell(text: string): Pattern | string {
  if (text === "...") return { kind: "shell", words: [], options: [], operands: true };
  const found = SHELL.exec(text);
  const words = found?.[1]?.split(" ") ?? [""];
  const options = found?.[2]?.trim().split(" ") ?? [];
  if (!words.every((word) => SHELL_WORD.test(word)) || !options.every((one) => SHELL_OPTION.test(one))) {
    return "is not one plain command; write it like shell git log [--oneline --since=*] ...";
  }
  if ([...words, ...options].some((word) => word.includes("<n>") && /\d|></.test(word)))
    return "has a number beside <n>; use <n> for each number in that word";
  return { kind: "shell", words, options, operands: !!found?.[3] };
}

/** A pattern as a skill writes it. Two patterns are the same when this is. */
export function formatPattern(pattern: Pattern): string {
  if (pattern.kind === "http") return `${pattern.method} ${pattern.path}`;
  if (pattern.kind === "tool") return `tool ${pattern.name}`;
  const options = pattern.options.length > 0 ? ` [${pattern.options.join(" ")}]` : "";
  return `${["shell", ...pattern.words].join(" ")}${options}${pattern.operands ? " ..." : ""}`;
}

export const isSafeMethod = (method: string): boolean => method === "GET" || method === "HEAD";

/** Whether declaring this a read changes nothing. */
export const isReadAnyway = (pattern: Pattern): boolean =>
  pattern.kind === "http" && isSafeMethod(pattern.method);
