// Tells an unquoted secret from the source code and prose that also follow words like "token".
import { isHarmlessString, isPasswordKey, plainName } from "./keys.ts";

export interface BareValue {
  key: string;
  /** With its spaces: `=`, ` = ` or `: `. */
  separator: string;
  startsLine: boolean;
  /** The value and what follows it on the line. */
  rest: string;
}

const KEYWORD =
  /^(?:true|false|null|none|nil|undefined|string|str|number|int|bool|boolean|bytes|any|unknown|object|await|new|async|function|lambda|typeof|required|optional)$/i;
const SWITCH = /^(?:yes|no|on|off|read|write)$/;
const TYPE_NAME = /^(?:[A-Z][a-z]+)*(?:Token|Str|String|Key|Type|Buffer|Credentials?)$/;
const SYNTAX =
  /^(?::|[=>|]+(?:[ \r\n+-]|$)|[[{(<`]|![01]\b|\/\*|\$[{(]|\$[A-Za-z_]+(?![\w$])|%[sdv(]|&(?:str|'|mut )|\*{3}|\.{3}|~[\r\n]|\/\/)/;
const CALL = /^[!*&]?[A-Za-z_$][A-Za-z_$]*(?:\d\d?[A-Za-z_]*)?(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*[([<]/;
const MEMBER =
  /^(?:self|this|process|os|env|config|settings|args|opts|options|req|request|var|data)\.[A-Za-z_]/;
const IDENTIFIER = /^[A-Za-z_]+(?:\??\.[A-Za-z_]+)*(?=[ \t\r\n,;)}"'\\&?!]|\.?$|\.[ \r\n"])/;

/** One word with a digit, to the end of the line, that does not end as code does. A bracket in it is no call. */
export const LONE_VALUE = /^(?=[^ \t\r\n]*\d)[^ \t\r\n"'\\]*[^ \t\r\n"'\\()[\]{}<>,;:](?:[\r\n]|\\[rn]|$)/;

export function isCodeOrProse({ key, separator, startsLine, rest }: BareValue): boolean {
  if (startsLine && CALL.test(rest) && isPasswordKey(key) && LONE_VALUE.test(rest)) return false;
  if (SYNTAX.test(rest) || CALL.test(rest) || MEMBER.test(rest) || isHarmlessString(key, rest)) return true;
  const word = IDENTIFIER.exec(rest)?.[0];
  if (word === undefined) return false;
  if (KEYWORD.test(word) || SWITCH.test(word)) return true;
  // Letters alone make a name only up to a point.
  if (/^[A-Za-z]{28,}$/.test(word)) return false;

  const after = rest.slice(word.length);
  if (separator === "=") return /^(?:\)|,[ \r\n])/.test(after);
  if (word.includes(".") || TYPE_NAME.test(word) || /^(?:[,;)]| [|=?}]| or )/.test(after)) return true;
  if (separator.includes("="))
    return !startsLine || key.includes(".") || plainName(word).endsWith(plainName(key));
  // "Invalid token: expired" is a sentence, and "password: swordfish" is not.
  const isPlainWord = /^[A-Za-z][a-z]{0,15}$/.test(word);
  return isPlainWord && !startsLine && (after.startsWith(" ") || !isPasswordKey(key));
}
