// Values under secret-like keys. The search stops at a separator and looks back for the key, so a key
// is never held back.
import { isAuthority } from "../protocol/model/authorities.ts";
import { isCodeOrProse, LONE_VALUE } from "./code.ts";
import { isSecretKey, isSecretNumber, KEY_ENDINGS } from "./keys.ts";
import { isLinkSignature } from "./links.ts";
import { couldBeSecret, MAX_JUDGED_LENGTH, type Place } from "./plausible.ts";
import { hideQuoted, QUOTE, readMember } from "./quoted.ts";
import { looksJumbled } from "./randomness.ts";
import {
  ahead,
  behind,
  dropping,
  hideFrom,
  MARKER,
  type Reader,
  type Reading,
  type Rule,
  search,
  WAIT,
} from "./scanner.ts";

const BRACKET = String.raw`(?:\]|%5D)?`;
const URL_USER = String.raw`:\\?/\\?/[\w.%+~-]{0,64}`;
const SEPARATOR = new RegExp(
  String.raw`[:=>](?<=(?:(?:${KEY_ENDINGS})(?:\\{0,7}["'])?${BRACKET}[ \t]{0,24}|${URL_USER}).)`,
  "gi",
);
const AFTER_URL_USER = new RegExp(`${URL_USER}$`);
// Written as a lookbehind at the end of the text, so that it is tried once and read backwards.
const KEY = new RegExp(
  String.raw`(?<=((?:(?:api|secret|private|access) )?(?:(?<!\\)[\w.-])+)(${QUOTE})?${BRACKET}([ \t]*))`,
  "iy",
);
const LINE_START = /(?<=(?:^|[\r\n"]|\\[nr])[ \t]*(?:[-<>*] |export )?)/y;
const VALUE_OPENING = new RegExp(String.raw`^((?:[=>](?= *${QUOTE}))?[ \t]*)(${QUOTE})?`);
const SCHEME = /^(?:bearer|basic|token|digest|negotiate|ntlm|bot|apikey|aws4-hmac-sha256) +/i;
const LINE_END = /[\n}]/;

// An unquoted value may lie inside a JSON string: it takes escapes whole and stops at a closing quote.
const ESCAPES = String.raw`\\u(?!0026|003[cC]|0022)[0-9a-fA-F]{4}|\\[^nrtu"'\\\r\n]`;
const unquoted = (stops: string) => dropping(String.raw`[^${stops}"'\\\r\n]+|${ESCAPES}|["'](?=\w)`);
const REST_OF_LINE = unquoted("");
const REST_OF_WORD = unquoted(String.raw` \t`);
const REST_OF_FIELD = unquoted(String.raw` \t&;<>`);

const read: Reader = (text, at, last) => {
  const before = behind(text, at);
  const sign = text.charAt(at);
  if (sign === ":" && AFTER_URL_USER.test(before)) return readEnclosed(URL_PASSWORD, text, at + 1, last);

  KEY.lastIndex = before.length;
  const found = KEY.exec(before);
  const [, key = "", keyQuote, space = ""] = found ?? [];
  if (!isSecretKey(key)) return undefined;
  const lead = before.slice(0, before.lastIndexOf(key));
  if (sign === ">") return /[<:]$/.test(lead) ? readEnclosed(ELEMENT_TEXT, text, at + 1, last) : undefined;
  if (sign === ":" && keyQuote !== undefined) return readMember(key, keyQuote, text, at + 1, last);

  const jumbled = readJumbled(text, at + 1, last);
  if (jumbled !== undefined) return jumbled;

  const view = ahead(text, at + 1, last, LINE_END);
  if (view === WAIT) return WAIT;
  // A comparison, not an assignment.
  if (sign === "=" && view.startsWith("=")) return undefined;
  const [opening = "", gap = "", quote] = VALUE_OPENING.exec(view) ?? [];
  const rest = view.slice(opening.length);
  const start = at + 1 + opening.length;
  if (quote !== undefined) return hideQuoted(key, quote, rest, start);
  // The first is a conditional expression and the second part of a resource name.
  if (sign === ":" && (space !== "" || (gap === "" && /[:/]$/.test(lead)))) return undefined;
  return hideUnquoted(key, lead, space + sign + gap, rest, start);
};

/** A generated password that fills the rest of its line. Its symbols would pass for code. */
function readJumbled(text: string, at: number, last: boolean): Reading {
  if (!KEY_ON_LINE.test(behind(text, at))) return undefined;
  const line = ahead(text, at, last, /[\r\n"'\\]/);
  if (line === WAIT) return WAIT;
  const [, gap = "", word = ""] = /^( *)([^ \r\n"'\\]+)[\r\n\\]?$/.exec(line) ?? [];
  const from = at + gap.length;
  // An ampersand and a name make it a form, not a line of settings.
  return looksJumbled(word) && !/&\w{2,}=/.test(word)
    ? { from, to: from + word.length, marker: MARKER }
    : undefined;
}

function hideUnquoted(key: string, lead: string, separator: string, value: string, at: number): Reading {
  const scheme = SCHEME.exec(value)?.[0] ?? "";
  const rest = value.slice(scheme.length);
  if (!/^(?:[^ \t\r\n"'\\&;,)}=]|\\[/u])/.test(rest)) return undefined;
  // One of our own names, such as credentials:seal.
  if (isAuthority(key + separator + /^[a-z]+(?=[.,]?(?:[\s"]|$))/.exec(value)?.[0])) return undefined;
  const digits = /^\d+(?![^ \t\r\n"'\\&;,)}])/.exec(rest)?.[0];
  if (digits !== undefined && !isSecretNumber(key, digits)) return undefined;

  LINE_START.lastIndex = lead.length;
  const startsLine = LINE_START.test(lead);
  if (isCodeOrProse({ key, separator, startsLine: startsLine || scheme !== "", rest })) return undefined;

  const start = at + scheme.length;
  if (separator === "=")
    return hideFrom(start, startsLine && !/[a-z]/.test(key) ? REST_OF_WORD : REST_OF_FIELD);
  return hideFrom(start, startsLine || /cookie$/i.test(key) ? REST_OF_LINE : REST_OF_WORD);
}

/** A value that counts only if the right thing closes it. */
interface Enclosure {
  stop: RegExp;
  value: RegExp;
}

const URL_PASSWORD: Enclosure = { stop: /[@/"\\ \r\n]/, value: /^[^$<{].*(?=@$)/ };
const ELEMENT_TEXT: Enclosure = { stop: /<.|["\r\n]/s, value: /^(?!true<|false<)[^<]*[^<\\](?=<[/\\]$)/ };

function readEnclosed({ stop, value }: Enclosure, text: string, at: number, last: boolean): Reading {
  const view = ahead(text, at, last, stop, 4096);
  if (view === WAIT) return WAIT;
  const length = value.exec(view)?.[0].length;
  return length === undefined ? undefined : { from: at, to: at + length, marker: MARKER };
}

const LONGEST_ESCAPE = 24;
const ENV_LINE = /(?:^|[\r\n"' ]|\\n)[A-Z][A-Z\d_]*=["']?$/;
const KEY_ON_LINE = /(?:^|[\r\n"]|\\n)[ \t-]*[\w.-]+ *[:=] *$/;
const OPENS_STRING = /["'>]$/;
const URL_PASSWORD_KEY = "url password";
const TRAILING_COMMENT = /[ \t]+(?:#.*)?$/;

function placeOf(key: string, before: string, value: string): Place {
  if (key === URL_PASSWORD_KEY || ENV_LINE.test(before)) return "setting";
  if (OPENS_STRING.test(before)) return "string";
  return KEY_ON_LINE.test(before) && (LONE_VALUE.test(value) || looksJumbled(value)) ? "line" : "code";
}

/** Lets `propose` hide a value, and each later one of its list, only if that value could be a secret. */
function onlyPlausible(propose: Reader, key: string): Reader {
  return (text, at, last) => {
    const edit = propose(text, at, last);
    if (edit === undefined || edit === WAIT) return edit;
    const view = text.slice(edit.to, edit.to + MAX_JUDGED_LENGTH);
    const end = edit.next?.(view, 0, last || view.length === MAX_JUDGED_LENGTH);
    if (end === WAIT || (end && end.next === edit.next)) return WAIT;

    const before = behind(text, edit.from);
    const whole = text.slice(edit.from, edit.to + (end?.to ?? 0));
    const value = OPENS_STRING.test(before) ? whole : whole.replace(TRAILING_COMMENT, "");
    const to = edit.from + value.length;
    const next = end?.next && onlyPlausible(end.next, key);
    if (isLinkSignature(before) || !couldBeSecret(key, value, placeOf(key, before, value)))
      return next && { from: to, to, marker: "", next };
    return whole.length > MAX_JUDGED_LENGTH - LONGEST_ESCAPE ? edit : { ...edit, to, next };
  };
}

const readExactly: Reader = (text, at, last) => {
  const before = behind(text, at);
  KEY.lastIndex = before.length;
  const key = KEY.exec(before)?.[1] ?? "";
  // The name of a type, such as AWS::IAM::AccessKey.
  if (before.includes(`::${key}"`)) return undefined;
  const isInUrl = text[at] === ":" && AFTER_URL_USER.test(before);
  return onlyPlausible(read, isInUrl ? URL_PASSWORD_KEY : key)(text, at, last);
};

const find: Rule["find"] = (text, from) => search(SEPARATOR, text, from);

export const keyedRules = { strict: { find, read }, exact: { find, read: readExactly } };
