// Whether a value under a secret's name could be a secret, and not a version, a word, a placeholder or code.
import { isPasswordKey, plainName } from "./keys.ts";
import { looksJumbled, looksRandom } from "./randomness.ts";
import { MARKER, REDACTED } from "./scanner.ts";

/**
 * Only data can stand in a `setting`: a line of an env file, or the password in a URL. Other unquoted values
 * fill the rest of a `line`, as in YAML, or may be part of some `code`.
 */
export type Place = "setting" | "string" | "line" | "code";

const SCHEME = /^(?:bearer|basic|token|digest|negotiate|ntlm|bot|apikey|aws4-hmac-sha256) +/i;
const VERSION =
  /^(?:[~^<>=v]*\d+(?:\.[\dx*]+){1,3}(?:[-+(_,|a-z].*)?|[~^<>=]+\d+|(?:npm|workspace|catalog|file|link|github):.*)$/;
const REFERENCE = /^(?:[a-z][\w+.-]*:\\?\/\\?\/|arn:|#\/|urn:|0x(?:[0-9a-fA-F]{40}$|[0-9a-fA-F]{1,8}\b))/;
const TEMPLATE =
  /\$\{[\w.:[-]|\{\{[ .\w]|^\$\(|#\{\w|^[$%@:]\{?[A-Za-z_]+%?$|^\$[A-Z_\d]+$|\{[\w.]*\}|^<.*>$|^\[.*\]$|%\(\w+\)|^%[sdr]|\.\.\.|\*{3}|x{6}|X{6}/;
/** A regex, or variables joined by punctuation. */
const PATTERN = /\[(?:a-z|A-Z|0-9)|\(\?[=:!]|^\$[a-z_]+\W\$[a-z_]+$/;
const PLACEHOLDER_WORD = /your|example|sample|dummy|placeholder|change_?-?(?:me|it)|replace|redacted/i;
const STOCK_WORD =
  /pass|secret|token|^(?:postgres(?:ql)?|mysql|mariadb|redis|mongo(?:db)?|rabbitmq|default|testing|foobar)$/i;
const PATH = /^(?:\.{0,2}\/|~\/|[A-Za-z]:\\)|\.(?:json|pem|key|txt|ya?ml|[cm]?[jt]sx?|py|html)$/;
const ESCAPES = /\\+(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])/g;
const COOKIE_ATTRIBUTES = /; *(?:max-age|expires|path|domain)=[^;]*/gi;
/** Tokens that a caller must send back or publish, and that open nothing. Vault's `client_token` is not one. */
const HANDLE_NAME =
  /(?:[cC]lient|[cC]hange|[lL]ock|[uU]pdate|[sS]equence|[cC]reation|[aA]ction|[pP]ublicKey|SubjectFrom\w+)Token$|^(?:change|lock|update|sequence|hashed)_token$/;
const MIN_PASSWORD_LENGTH = 6;

/** A longer value is judged by its start. */
export const MAX_JUDGED_LENGTH = 512;

/** What people choose: letters with a digit or a symbol, a PIN, or several words run together. */
function looksLikePassword(value: string): boolean {
  if (/^\d+$/.test(value)) return value.length >= 4;
  if (value.length < MIN_PASSWORD_LENGTH || !/[A-Za-z]/.test(value)) return false;
  if (/\d|[!@#$%^&*+=?~]./.test(value)) return true;
  return !STOCK_WORD.test(value) && /^(?:[a-z]{20,}|[a-z]{3,}(?:-[a-z]{3,}){3,})$/.test(value);
}

export function couldBeSecret(key: string, given: string, place: Place): boolean {
  const value = given.slice(0, MAX_JUDGED_LENGTH).replace(SCHEME, "");
  if (value.startsWith(MARKER) || value.startsWith(REDACTED)) return false;
  const name = plainName(key);
  if (HANDLE_NAME.test(key)) return false;
  if (name.endsWith("cookie") && value.includes("="))
    return looksRandom(value.replace(COOKIE_ATTRIBUTES, ""));

  const [word = "", ...more] = value
    .replace(ESCAPES, " ")
    .trim()
    .split(/[ \t\r\n]+/);
  if (VERSION.test(word) || REFERENCE.test(word)) return false;
  if (place !== "code" && more.length === 0 && looksJumbled(word)) return true;
  if (TEMPLATE.test(word) || PATTERN.test(word)) return false;
  if (place === "code" && STATEMENT.test(word)) return false;
  if ((place === "code" || place === "line") && isVariable(word, key)) return false;
  if (looksRandom(word)) return true;
  if (more.length > 0 || PLACEHOLDER_WORD.test(word) || PATH.test(word)) return false;

  const isChosen = isPasswordKey(key) || name.endsWith("secret") || name.endsWith("secretkey");
  if (place === "setting") {
    const isWord = isChosen && word.length >= MIN_PASSWORD_LENGTH && !STOCK_WORD.test(word);
    return isWord || looksLikePassword(word);
  }
  if (place === "code" && !isPasswordKey(key)) return false;
  // Under `secret`, words joined by hyphens name a secret that is kept somewhere else.
  if (!isChosen || (!isPasswordKey(key) && /^[a-z\d]+(?:[-./_][a-z\d]+)+$/.test(word))) return false;
  return looksLikePassword(word);
}

const STATEMENT =
  /^[!*&+-]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)#?[A-Za-z_$][\w$]*)*(?:[([<,;)}]|\|\||&&|\?[?.]|[!=]==?\w)|^(?:[!(]|\d+[,;)}])/;
const MEMBER =
  /^[A-Za-z_$][\w$]{0,24}(?:\.#?[A-Za-z_$][A-Za-z_$]*\d?)+$|^[a-z_][a-z_\d]{3,24}(?:\.[A-Za-z_$][\w$]*)+$/;

/** A member, or a variable named after the key, as in `secret: round1Secret`. */
const isVariable = (word: string, key: string): boolean =>
  MEMBER.test(word) || (/^[a-z]\w*[A-Z_]/.test(word) && plainName(word).endsWith(plainName(key)));
