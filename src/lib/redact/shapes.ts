// Secrets known by their look: vendor keys, JWTs, bearer tokens and private keys.
import { TOKEN_START } from "../protocol/model/names.ts";
import { isCursorKey } from "./keys.ts";
import { isLinkSignature } from "./links.ts";
import { findPrefixes, literal } from "./openings.ts";
import { couldBeSecret } from "./plausible.ts";
import { ahead, behind, dropping, hideFrom, type Reader, type Rule, WAIT } from "./scanner.ts";

const MAX_JWT_PART_LENGTH = 4096;
const WORD_END = /[^\w.-]/;
const REST_OF_KEY = dropping(String.raw`[\w-]+`);
const REST_OF_DOTTED = dropping(String.raw`[\w-]+|\.(?=[\w.-])`);
const REST_OF_BASE64 = dropping(String.raw`[\w+/=-]+|\\/`);
const REST_OF_PATH = dropping(String.raw`[\w/]+|\\/`);
const BASE64_END = /[^\w+/=\\-]/;
const REST_OF_BEARER = dropping(String.raw`[\w~+/=%|-]+|\\/|\\u00(?:2[bBfF]|3[dD])|\.(?=[\w-])`);

/** Random enough: a long run with no break, or both cases mixed. Hyphenated words are neither. */
const RANDOM =
  /^(?=[\w-]{16})(?:[\w-]{0,80}?[A-Za-z0-9]{16}|(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]*[a-z]|(?:[a-z\d_-]*[A-Z][A-Z\d_-]*[a-z]){3})/;

/** Reads what follows a prefix; `from` is where the prefix began. */
type ShapeReader = (
  text: string,
  at: number,
  last: boolean,
  from: number,
  isExact: boolean,
) => ReturnType<Reader>;

/** Documentation shows a key's prefix with a row of one character, or with words, in place of the rest. */
const PLACEHOLDER = /^(?:[a-z\d]{1,8}[-_]){0,3}(?:(.)\1{11}|(?:your|YOUR)[-_])/;

function word(body: RegExp, rest = REST_OF_KEY, stop = WORD_END): ShapeReader {
  return (text, at, last, from, isExact) => {
    const view = ahead(text, at, last, stop);
    if (view === WAIT) return WAIT;
    if (isExact && PLACEHOLDER.test(view)) return undefined;
    return body.test(view) ? { ...hideFrom(from, rest), to: at } : undefined;
  };
}

/** For a shape that signed links also carry. One of the plane's own tokens is never a link's signature. */
function outsideLinks(read: ShapeReader): ShapeReader {
  return (text, at, last, from, isExact) => {
    const reading = read(text, at, last, from, isExact);
    if (!isExact || reading === undefined || reading === WAIT) return reading;
    return isLinkSignature(behind(text, from)) && !text.startsWith(TOKEN_START, from) ? undefined : reading;
  };
}

const readJwt: ShapeReader = (text, at, last, from) => {
  const header = ahead(text, at, last, /[^\w-]/, MAX_JWT_PART_LENGTH);
  if (header === WAIT) return WAIT;
  if (header.length < 9 || !header.endsWith(".")) return undefined;
  const rest = ahead(text, at + header.length, last, /^eyJ|\..|[^\w.-]/s, MAX_JWT_PART_LENGTH);
  if (rest === WAIT) return WAIT;
  if (!/^(?:eyJ|[\w-]*\.[\w-])/.test(rest)) return undefined;
  const key = /([\w-]+)\\*"?[ \t]*[:=][ \t]*\\*"?$/.exec(behind(text, from).slice(-48))?.[1];
  return key !== undefined && isCursorKey(key) ? undefined : hideFrom(from, REST_OF_DOTTED);
};

const readBearer: ShapeReader = (text, at, last, _from, isExact) => {
  const view = ahead(text, at, last, /[^\w.~+/\\-]/);
  if (view === WAIT) return WAIT;
  const token = /^(?:[\w.~+/-]|\\\/)*/.exec(view)?.[0] ?? "";
  const isWords = /^(?:[A-Za-z][a-z]{0,15}(?:[_/-][a-z]{1,15})*|[A-Z]+(?:_[A-Z]+)+)\.*$/.test(token);
  if (isExact && !couldBeSecret("token", token, "string")) return undefined;
  return token.length < 8 || isWords ? undefined : hideFrom(at, REST_OF_BEARER);
};

const KEY_LABEL = "[A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----";
const KEY_HEADER = new RegExp(`^${KEY_LABEL}`);
const KEY_FOOTER = new RegExp(`^-----END ${KEY_LABEL}`);
const KEY_BODY = /^(?:[ \t\r\n]|\\+[nr])*(?:(?:[A-Za-z0-9+/]|\\\/|\\u002[bB]){8}|Proc-Type|Version|Comment)/;

const REST_OF_PRIVATE_KEY = dropping(
  String.raw`[\w+/=:,.() \t\r\n]+|\\{1,8}[nrt/]|\\{1,2}u[0-9a-fA-F]{4}|-(?=[^-])`,
  (text, at, last) => {
    const view = ahead(text, at, last, /[^A-Z0-9 -]|[A-Z]-----/, 64);
    if (view === WAIT) return WAIT;
    return { from: at, to: at + (KEY_FOOTER.exec(view)?.[0].length ?? 0), marker: "" };
  },
);

const readPrivateKey: ShapeReader = (text, at, last, from) => {
  const line = ahead(text, at, last, /[^A-Z0-9 -]/, 64);
  if (line === WAIT) return WAIT;
  const header = KEY_HEADER.exec(line)?.[0];
  if (header === undefined) return undefined;
  // Code that only mentions the header has no key after it.
  const body = ahead(text, at + header.length, last, /["'}]/, 96);
  if (body === WAIT) return WAIT;
  return KEY_BODY.test(body) ? { ...hideFrom(from, REST_OF_PRIVATE_KEY), to: at + header.length } : undefined;
};

const SHAPES: [prefixes: string[], read: ShapeReader][] = [
  [["sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "xai-", "gsk_", "pplx-"], word(RANDOM)],
  [["ghp_", "gho_", "ghu_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-"], word(RANDOM)],
  [["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-", "shpat_", "shpss_", "lin_api_"], word(RANDOM)],
  [["dop_v1_", "dckr_pat_", "pypi-AgE", "GOCSPX-", "tskey-", "AGE-SECRET-KEY-", "ATATT"], word(RANDOM)],
  [["xoxo-", "shppa_", "shpca_", "glsa_", "figd_", "cfk_", "cfut_", "cfat_"], word(RANDOM)],
  [["hf_", "ntn_", "r8_", "sbp_"], word(/^[A-Za-z0-9]{30}/)],
  [["npm_"], word(/^(?:[A-Za-z0-9]{30}|(?=\w*[A-Z]\w*[A-Z]\w*[A-Z])(?![a-z]+_[a-z]{3})\w{36}(?!\w))/)],
  [["vcp_", "vci_", "vca_", "vcr_", "vck_"], word(/^[A-Za-z0-9]{20}/)],
  [["dapi"], word(/^[A-Fa-f0-9]{32}(?![A-Za-z0-9])/)],
  [["glc_", "ops_ey"], word(/^(?:[A-Za-z0-9+/]|\\\/){32}/, REST_OF_BASE64, BASE64_END)],
  [["ghs_"], word(/^\d+_ey|^\w{16}/, REST_OF_DOTTED)],
  [["SG.", "ya29.", "hvs.", "hvb.", "hvr."], word(RANDOM, REST_OF_DOTTED)],
  [["hooks.slack.com/services/"], word(/^T\w+\/B\w+\/(?!(.)\1{7})\w{8}/, REST_OF_PATH, BASE64_END)],
  [["AKIA", "ASIA"], outsideLinks(word(/^[A-Z0-9]{16}(?![\w+])/))],
  [["AIza"], word(/^[\w-]{35}(?![\w+-])/)],
  [["eyJ"], outsideLinks(readJwt)],
  [["Bearer ", "bearer ", "BEARER "], readBearer],
  [["-----BEGIN "], readPrivateKey],
];

const READERS = new Map(
  SHAPES.flatMap(([prefixes, read]) => prefixes.map((prefix) => [prefix, read] as const)),
);
const PREFIXES = [...READERS.keys()];
const REACH = Math.max(...PREFIXES.map((prefix) => prefix.length));
const PREFIX = new RegExp(PREFIXES.map(literal).join("|"), "y");
/** Not in the middle of a word, though it may follow an escape such as `\n` or `%20`. */
const WORD_START = /(?<![\w\\-])|(?<=\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})/iy;

const readShape =
  (isExact: boolean): Reader =>
  (text, at, last) => {
    WORD_START.lastIndex = at;
    if (!WORD_START.test(text)) return undefined;
    PREFIX.lastIndex = at;
    const prefix = PREFIX.exec(text)?.[0];
    if (prefix !== undefined) return READERS.get(prefix)?.(text, at + prefix.length, last, at, isExact);
    if (last || at + REACH <= text.length) return undefined;
    const rest = text.slice(at);
    return PREFIXES.some((known) => known.startsWith(rest)) ? WAIT : undefined;
  };

const find: Rule["find"] = findPrefixes(PREFIXES);

export const shapeRules = {
  strict: { find, read: readShape(false) },
  exact: { find, read: readShape(true) },
};
