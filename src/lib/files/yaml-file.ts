import { isNode, LineCounter, parseDocument, type YAMLError } from "yaml";
import { Refusal } from "../base/errors.ts";
import { pastingHint, withLineFeeds } from "../base/text.ts";

/** No types, so that `no` or `1.10` stays what was written. The library's check for repeated keys is quadratic. */
export const AS_WRITTEN = { schema: "failsafe", uniqueKeys: false, merge: true } as const;

interface YamlErrorText {
  /** What one such file is of. */
  holds?: string;
  /** The next step for a fault that has no likelier cause. */
  advice?: string;
}

function causeOf(
  text: string,
  fault: YAMLError,
  { holds = "YAML document", advice = "Correct it." }: YamlErrorText,
): string {
  if (fault.code === "MULTIPLE_DOCS") return `a file holds one ${holds}. Split it here.`;
  if (fault.code === "DUPLICATE_KEY") return "a key is repeated. Keep one.";
  const hint = fault.code === "TAB_AS_INDENT" ? "Indent with spaces, not tabs." : pastingHint(text);
  return `this is not valid YAML (${fault.code}). ${hint ?? advice}`;
}

/**
 * Parses a person's YAML file, and gives with it a way to refuse one of its nodes by line.
 * No message quotes the text, in case a file of secrets was given by mistake.
 */
export function parseYamlFile(
  saved: string,
  source: string,
  options: Partial<typeof AS_WRITTEN>,
  wording: YamlErrorText = {},
) {
  // YAML ends a line at a lone CR too, which its library does not.
  const text = withLineFeeds(saved);
  const lineCounter = new LineCounter();
  const refuseAt = (offset: number, cause: string) =>
    new Refusal("invalid_input", `Line ${lineCounter.linePos(offset).line} of ${source}: ${cause}`);
  const document = parseDocument(text, {
    ...options,
    stringKeys: true,
    prettyErrors: false,
    logLevel: "error",
    lineCounter,
  });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw refuseAt(fault.pos[0], causeOf(text, fault, wording));
  return {
    document,
    refuse: (node: unknown, cause: string) => refuseAt(isNode(node) ? (node.range?.[0] ?? 0) : 0, cause),
  };
}
