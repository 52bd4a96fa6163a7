// Tells generated text, such as a key, from the words and names that people write.

const RUN = /[A-Za-z0-9]{8,}/g;
const PART = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const UNPRONOUNCEABLE = /^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]/i;
const LONGEST_WORD = 24;

export const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/i;

/** `run` is letters and digits only. A name such as `parseHTTP2Header` has few parts, and most can be read. */
function isRandomRun(run: string): boolean {
  if (/^(.)\1*$/.test(run)) return false;
  const parts = run.match(PART) ?? [];
  const numbers = parts.filter((part) => /\d/.test(part));
  const words = parts.filter((part) => !/\d/.test(part));
  if (numbers.length > 2 || numbers.some(({ length }) => length > 4)) return true;
  if (/^(?=.*\d)[0-9a-f]+$/i.test(run) || words.some(({ length }) => length > LONGEST_WORD)) return true;
  if (words.some((word) => /[^aeiouy]{7}/i.test(word))) return true;
  const odd = words.filter((word) => word.length < 3 || UNPRONOUNCEABLE.test(word)).length + numbers.length;
  return odd >= 3 && odd * 7 > run.length;
}

/** The stretches of a text that look generated. */
export const randomRuns = (text: string): string[] => (text.match(RUN) ?? []).filter(isRandomRun);

/** Base64 can be broken into short runs by its own punctuation, so it is also judged without that. */
export const looksRandom = (text: string): boolean =>
  UUID.test(text) ||
  randomRuns(text).length > 0 ||
  (/^(?=.*[a-z][A-Z])(?=.*\d)[\w+/=-]{16,}$/.test(text) && isRandomRun(text.replace(/[_+/=-]/g, "")));

const CHARACTER_CLASS = /[a-z]+|[A-Z]+|\d+|[^A-Za-z\d]/g;
/** A call, a template or a regex also has many symbols. */
const NOTATION =
  /^[\w$.]{3,}[([].*[)\]][,;]?$|^[\w$.]{3,}[([{]+$|\$\{\w+[}:.[-]|^\$[{(]|^\{\{|^\{.*\},?$|^<.*>$|\$\w+\W+\$\w+$|\[(?:a-z|A-Z|0-9)|\(\?[=:!]|\w\(\)|;$|\w\[-?\d*\]\./;
const READABLE = /[A-Z]?[a-z]{3,}/g;

/** What a password manager generates: letters, digits and symbols with no order. */
export function looksJumbled(word: string): boolean {
  if (!/^[!-~]{10,}$/.test(word) || !/[!@#$%^&*+?~;()[\]{}<>]/.test(word) || NOTATION.test(word))
    return false;
  if ((word.match(READABLE) ?? []).join("").length >= 0.45 * word.length) return false;
  const kinds = [/[a-z]/, /[A-Z]/, /\d/].filter((kind) => kind.test(word));
  return kinds.length >= 2 && (word.match(CHARACTER_CLASS) ?? []).length >= 0.55 * word.length;
}
