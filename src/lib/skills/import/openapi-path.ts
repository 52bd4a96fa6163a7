import { parseSegment } from "../pattern.ts";

const TEMPLATE = /\{[^{}]*\}/g;

interface PathOptions {
  /** The parameters whose values may hold slashes. */
  multiSegment?: string[];
  /** Whether a field of the query or the body has this name. */
  isTaken?(name: string): boolean;
}

/**
 * An OpenAPI path as a skill's pattern, and the pattern's name for each of the document's parameters.
 * What the format cannot say becomes a parameter, so that a gate matches too much and never too little.
 */
export function patternPath(template: string, { multiSegment = [], isTaken }: PathOptions = {}) {
  const path = `/${template.replace(/[?#].*/s, "")}`;
  const texts = path.split("/").filter((text) => text !== "" && text !== ".");
  const restIndex = texts.findLastIndex(
    (text) => /^\{[^{}]*\}$/.test(text) && (/[+*]/.test(text) || multiSegment.includes(text.slice(1, -1))),
  );
  const used = new Set<string>();
  const names = new Map<string, string>();
  const segments = texts.map((text, index) => {
    const [first, ...others] = text.match(TEMPLATE) ?? [];
    if (first === undefined && parseSegment(text) && !text.startsWith(":")) return text;

    const given = (first ?? text).replace(/[{}+*:]/g, "");
    let name = given.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
    // A rename sends the old name in the path and the new one in the body, and a gate must tell them apart.
    if (isTaken?.(name)) name = `path_${name}`;
    name = name.slice(0, 56);
    if (used.has(name)) name = `${name}_${index}`;
    used.add(name);
    if (first === undefined) return `{${name}}`;
    if (!names.has(given)) names.set(given, name);
    if (index === restIndex) return `{${name}...}`;

    const last = others.at(-1) ?? first;
    const segment = `${text.slice(0, text.indexOf(first))}{${name}}${text.slice(text.lastIndexOf(last) + last.length)}`;
    return parseSegment(segment) ? segment : `{${name}}`;
  });
  return { path: `/${segments.join("/")}${segments.length > 0 && path.endsWith("/") ? "/" : ""}`, names };
}
