import { Refusal } from "../../base/errors.ts";
import { REDACTED } from "../../redact/scanner.ts";

/** A guillemet as UTF-8, Latin-1, a backslash escape, a percent escape or an entity. */
const guillemet = (hex: string, entity: string) =>
  String.raw`(?:\xC2?\x${hex}|\\+(?:u00|x)${hex}|(?:%(?:25)*C2)?%(?:25)*${hex}|&(?:${entity}|#x0*${hex}|#0*${Number.parseInt(hex, 16)});)`;

const AS_TEXT = new RegExp(
  `redacted(?<=${guillemet("AB", "laquo")}redacted)${guillemet("BB", "raquo")}`,
  "i",
);

/** The base64 characters that the text alone decides, at each of its three offsets, with line breaks allowed. */
const base64Patterns = (text: string): string[] =>
  [0, 1, 2].map((offset) => {
    const bytes = Buffer.from(" ".repeat(offset) + text);
    return [
      ...bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)),
    ]
      .map((character) => ({ "+": "(?:[+-]|%2B)", "/": String.raw`(?:\\?/|_|%2F)` })[character] ?? character)
      .join(String.raw`(?:[\r\n]|\\[rn]){0,2}`);
  });

const AS_BASE64 = new RegExp([REDACTED, String.raw`\u00abredacted\u00bb`].flatMap(base64Patterns).join("|"));

/** Without its last byte, so that it is found in either byte order. */
const AS_UTF16 = Buffer.from(REDACTED, "utf16le").toString("latin1").slice(0, -1);

/** Refuses a write that holds the marker, which would replace the real value. `bytes` is Latin-1 text. */
export function refuseMarker(bytes: string): void {
  if (!AS_TEXT.test(bytes) && !AS_BASE64.test(bytes) && !bytes.includes(AS_UTF16)) return;
  throw new Refusal(
    "redacted_value",
    "The write holds Outturn's redaction marker, which stands for a secret that you were not shown. Sending it " +
      "would destroy the real value. Change only the fields or lines that you mean to, with a partial update or " +
      "an edit, and leave that value out. If it has to be sent whole, ask a person to make the change.",
  );
}
