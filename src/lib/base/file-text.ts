// Turns the bytes of a person's file into text: UTF-8, unless a byte-order mark names UTF-16.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { Refusal } from "./errors.ts";
import { lineAt } from "./text.ts";

export const decoderFor = (start: Uint8Array, fatal = false) =>
  new TextDecoder(getBOMEncoding(start) ?? "utf-8", { fatal });

const decode = (bytes: Uint8Array, fatal: boolean): string => decoderFor(bytes, fatal).decode(bytes);

/** No text file holds a NUL, but UTF-16 that is read as UTF-8 is full of them. */
export function refuseNul(text: string, source: string): string {
  if (!text.includes("\0")) return text;
  throw new Refusal(
    "invalid_input",
    `${source} holds a NUL, so it is not plain text. It may be UTF-16. ` +
      "Save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`.",
  );
}

/** For a file in which invalid bytes can do no harm. Each becomes U+FFFD. */
export const decodeFileLoosely = (bytes: Uint8Array, source: string): string =>
  refuseNul(decode(bytes, false), source);

/** Refuses invalid bytes, so that a secret is never altered unnoticed. `source` names the file in the refusal. */
export function decodeFile(bytes: Uint8Array, source: string): string {
  let text: string;
  try {
    text = decode(bytes, true);
  } catch {
    const loose = decodeFileLoosely(bytes, source);
    throw new Refusal(
      "invalid_input",
      `${source} is not UTF-8 text: line ${lineAt(loose, loose.indexOf("\ufffd"))} is in another encoding, such as Windows-1252, or is damaged. Save it as UTF-8.`,
    );
  }
  return refuseNul(text, source);
}
