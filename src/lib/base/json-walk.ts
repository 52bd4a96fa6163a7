import { foldLetterCase } from "./exact-json.ts";
import { endOfString } from "./json-limits.ts";

const BARE_SCALAR = /[^,\]}\s]+/y;
const EMPTY_OBJECT = /\{\s*\}/y;

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

/**
 * Visits the values of valid JSON text that lie up to `maxDepth` keys deep, without building a tree, so a
 * repeated key is visited each time. `path` is the keys in lower case, and lists are passed through. A
 * scalar is given as its text, and an object as `{}` or `{…}`.
 */
export function walkJson(
  text: string,
  maxDepth: number,
  visit: (path: string[], json: string) => void,
): void {
  const path: string[] = [];
  const isObject: boolean[] = [];
  let expectsKey = false;
  const found = (json: string) => path.length <= maxDepth && visit(path, json);

  for (let at = 0; at < text.length; at += 1) {
    const mark = text[at] as string;
    if (mark === '"') {
      const string = text.slice(at, endOfString(text, at) + 1);
      if (!expectsKey) found(string);
      else if (path.length <= maxDepth) path[path.length - 1] = foldLetterCase(JSON.parse(string));
      expectsKey = false;
      at += string.length - 1;
    } else if (mark === "{") {
      found(matchAt(EMPTY_OBJECT, text, at) ? "{}" : "{…}");
      path.push("");
      isObject.push(true);
      expectsKey = true;
    } else if (mark === "[") isObject.push(false);
    else if (mark === "}" || mark === "]") {
      if (isObject.pop()) path.pop();
      expectsKey = false;
    } else if (mark === ",") expectsKey = isObject.at(-1) === true;
    else if (mark > " " && mark !== ":") {
      const scalar = matchAt(BARE_SCALAR, text, at) as string;
      found(scalar);
      at += scalar.length - 1;
    }
  }
}
