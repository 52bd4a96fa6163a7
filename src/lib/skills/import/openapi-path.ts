import { parseSegment } from "../pattern.ts";

const TEMPLATE = /\{[^{}]*\}/g;

/**
 * An OpenAPI path as a skill's pattern. What the format cannot say becomes a parameter, so that a
 * gate matches too much and never too little.
 */
export function patternPath(template: string): string {
  const path = `/${template.replace(/[?#].*/s, "")}`;
  const texts = path.split("/").filter((text) => text !== "" && text !== ".");
  const names = new Set<string>();
  const segments = texts.map((text, index) => {
    const [first, ...others] = text.match(TEMPLATE) ?? [];
    if (first === undefined && parseSegment(text) && !text.startsWith(":")) return text;

    let name = (first ?? text)
      .replace(/[{}+*:]/g, "")
      .replace(/[^\w-]/g, "_")
      .replace(/^(?![A-Za-z_])/, "_")
      .slice(0, 56);
    if (names.has(name)) name = `${name}_${index}`;
    names.add(name);
    if (first === undefined) return `{${name}}`;
    if (text === first && index === texts.length - 1 && /[+*]/.test(first)) return `{${name}...}`;

    const last = others.at(-1) ?? first;
    const segment = `${text.slice(0, text.indexOf(first))}{${name}}${text.slice(text.lastIndexOf(last) + last.length)}`;
    return parseSegment(segment) ? segment : `{${name}}`;
  });
  return `/${segments.join("/")}${segments.length > 0 && path.endsWith("/") ? "/" : ""}`;
}
