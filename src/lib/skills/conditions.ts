import { foldLetterCase, unquoted } from "../base/exact-json.ts";
import { globMatches } from "./glob.ts";

/** `conversation`, `store=true` or `tools[].type!=function,custom`: an entry of an operation's `unless`. */
export const CONDITION =
  /^([\w$@-]+(?:\[\])?(?:\.[\w$@-]+(?:\[\])?){0,15})(?:(!?=)([\w*.:/-]+(?:,[\w*.:/-]+)*))?(?: except ([\w$@-]+=[\w.:/-]+))?$/;

export interface Condition {
  /** The keys that lead to the field, joined by dots, in lower case. Lists are passed through. */
  path: string;
  /** Whether a value there, given as JSON text, makes the call a write. */
  holdsFor(json: string): boolean;
  /** A field beside it that keeps the call a read, from `except KEY=VALUE`. */
  exception: Condition | undefined;
}

const UNSET = new Set(["null", "false", '""', "{}"]);

export function parseCondition(text: string): Condition {
  const [, path = "", operator, globs = "", except] = CONDITION.exec(foldLetterCase(text)) ?? [];
  const isListed = (json: string) =>
    !json.startsWith("{") &&
    globs.split(",").some((glob) => globMatches(glob, foldLetterCase(unquoted(json))));
  return {
    path: path.replaceAll("[]", ""),
    exception: except === undefined ? undefined : parseCondition(path.replace(/[^.]+$/, "") + except),
    holdsFor(json) {
      if (operator === undefined) return !UNSET.has(json);
      return operator === "=" ? isListed(json) : json !== "null" && !isListed(json);
    },
  };
}
