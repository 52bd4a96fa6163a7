import { ambiguous, foldLetterCase, quoteName } from "../../base/exact-json.ts";
import { tooManyValues } from "../../base/json-limits.ts";
import { LIMITS } from "../../base/limits.ts";

/** One `name=value` of a query or a form. */
export interface Pair {
  name: string;
  value: string;
  /** As it was written, which is what an approval is bound to. */
  raw: string;
}

/** `source` names the text in a refusal. */
export function readPairs(text: string, source: string): Pair[] {
  if (/;[^&;=]*=/.test(text))
    throw ambiguous(`${source} has a ; where a field could start`, "Write it as %3B.");
  const decode = (part: string) => {
    try {
      return decodeURIComponent(part.replaceAll("+", " "));
    } catch {
      throw ambiguous(`${source} holds a % escape that is broken or is not UTF-8`, "Write % as %25.");
    }
  };
  const pieces = text.split("&", LIMITS.gatedValues + 1);
  if (pieces.length > LIMITS.gatedValues) throw tooManyValues(source, LIMITS.gatedValues);
  return pieces
    .filter((raw) => raw !== "")
    .map((raw) => {
      const split = raw.includes("=") ? raw.indexOf("=") : raw.length;
      return { name: decode(raw.slice(0, split)), value: decode(raw.slice(split + 1)), raw };
    });
}

/** Only a list may repeat: a name with `[]` in it, or one that the gate names with `[]` after it. */
export function refuseRepeats(pairs: Pair[], named: ReadonlySet<string>): void {
  const seen = new Map<string, string>();
  for (const { name } of pairs) {
    const earlier = seen.get(foldLetterCase(name));
    const isList = name.includes("[]") || named.has(`${name}[]`);
    if (earlier !== undefined && !(isList && earlier === name)) {
      throw ambiguous(
        `The field ${quoteName(name)} is repeated, in some letter case`,
        "Send it once. If it is a list, its gate must name it with [] at the end.",
      );
    }
    seen.set(foldLetterCase(name), name);
  }
}
