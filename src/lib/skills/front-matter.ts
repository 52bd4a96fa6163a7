import { type Document, isAlias, isMap, isNode, isScalar, isSeq, parseDocument, visit } from "yaml";
import { messageOf } from "../base/errors.ts";
import { formatBytes } from "../base/limits.ts";
import { inert, quote } from "./problems.ts";

const MAX_FRONT_MATTER = 64 * 1024;

export type KeyPath = readonly PropertyKey[];
export type Report = (line: number, message: string) => void;

export interface SplitFile {
  /** Undefined when the file has no front matter. */
  yaml: string | undefined;
  /** The file's lines before the front matter's first. */
  yamlOffset: number;
  prose: string;
  proseOffset: number;
  unclosed: boolean;
}

export interface FrontMatter {
  values: Record<string, unknown>;
  /** The line of the deepest key on the path that exists. */
  lineOf(path: KeyPath): number;
}

const countLines = (text: string) => text.split("\n").length - 1;

/** Blank lines before the opening `---` and spaces after either are forgiven, as editors add them. */
export function splitFile(text: string): SplitFile {
  const whole = { yaml: undefined, yamlOffset: 0, prose: text, proseOffset: 0, unclosed: false };
  const opening = /^\s*---[ \t]*(?:\n|$)/.exec(text)?.[0];
  if (opening === undefined) return whole;
  const rest = text.slice(opening.length);
  const closing = /(?<=^|\n)---[ \t]*(?:\n|$)/.exec(rest);
  if (closing === null) return { ...whole, unclosed: true };
  const yaml = rest.slice(0, closing.index);
  const yamlOffset = countLines(opening);
  const prose = rest.slice(closing.index + closing[0].length);
  return { yaml, yamlOffset, prose, proseOffset: yamlOffset + countLines(yaml) + 1, unclosed: false };
}

/** Undefined, after reporting why, if the YAML is anything but a mapping that reads as it looks. */
export function readFrontMatter(file: SplitFile, report: Report): FrontMatter | undefined {
  const yaml = file.yaml ?? "";
  const lineAt = (position: number) => file.yamlOffset + countLines(yaml.slice(0, position)) + 1;
  if (yaml.length > MAX_FRONT_MATTER) {
    report(1, `the front matter is over ${formatBytes(MAX_FRONT_MATTER)}; move text into the prose`);
    return undefined;
  }
  try {
    // The library's own check for repeated keys is quadratic.
    const document = parseDocument(yaml, { uniqueKeys: false, stringKeys: true, prettyErrors: false });
    const flaws = findFlaws(document);
    for (const { position, message } of flaws.slice(0, 5)) report(lineAt(position), message);
    if (flaws.length > 0) return undefined;
    return { values: document.toJS() ?? {}, lineOf: (path) => lineAt(positionOf(document, path)) };
  } catch (error) {
    report(1, `the front matter cannot be read (${inert(messageOf(error), 120)}); simplify it`);
    return undefined;
  }
}

function findFlaws(document: Document): { position: number; message: string }[] {
  const flaws = [...document.errors.slice(0, 1), ...document.warnings].map((error) => ({
    position: error.pos[0],
    message: `${inert(error.message, 120)}; correct the YAML, or quote the value`,
  }));
  if (flaws.length > 0) return flaws;
  const add = (node: unknown, message: string) => flaws.push({ position: startOf(node), message });
  if (document.contents !== null && !isMap(document.contents)) {
    add(document.contents, "the front matter is not a mapping; write key: value lines");
  }
  visit(document, {
    Node(_, node) {
      // A diff shows lines, so a line must not mean something that is written elsewhere.
      if (isAlias(node) || node.anchor || node.tag) {
        add(node, "YAML anchors, aliases and tags are not allowed; write the value out, quoted if need be");
      }
      if (!isMap(node)) return;
      const seen = new Set<string>();
      for (const { key } of node.items) {
        const name = String(key);
        if (seen.has(name)) add(key, `the key ${quote(name)} is repeated; keep one`);
        seen.add(name);
      }
    },
  });
  return flaws;
}

const startOf = (node: unknown) => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

function positionOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let position = 0;
  for (const step of path) {
    if (isSeq(node) && typeof step === "number") {
      node = node.items[step];
      position = startOf(node);
    } else if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && key.value === step);
      if (pair === undefined) break;
      node = pair.value;
      position = startOf(pair.key);
    }
  }
  return position;
}
