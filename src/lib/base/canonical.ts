import { hash } from "node:crypto";
import { configure } from "safe-stable-stringify";

/** Sorts keys by UTF-16 code unit and writes values as JavaScript does, which is what RFC 8785 asks. */
const stringify = configure({ strict: true, bigint: false, circularValue: TypeError });

/** JSON.stringify escapes a surrogate only when it is unpaired. */
const holdsLoneSurrogate = (json: string): boolean =>
  json.includes("\\ud") && json.replaceAll("\\\\", "").includes("\\ud");

/** The RFC 8785 form of a JSON value: the one encoding that is ever hashed or signed. */
export function canonical(value: unknown): string {
  const text = stringify(value);
  if (text === undefined || holdsLoneSurrogate(text))
    throw new TypeError("Only JSON values have a canonical form");
  return text;
}

export const sha256Hex = (data: string | Uint8Array): string => hash("sha256", data, "hex");

export const hashOf = (value: unknown): string => sha256Hex(canonical(value));

export const sameJson = (a: unknown, b: unknown): boolean => canonical(a) === canonical(b);
