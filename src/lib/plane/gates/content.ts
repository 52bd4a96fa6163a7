import { isAscii, isUtf8 } from "node:buffer";
import { sha256Hex } from "../../base/canonical.ts";
import { ambiguous, type ExactJson, parseExactJson } from "../../base/exact-json.ts";
import type { Body, Bytes } from "../../protocol/kinds/approvals.ts";
import { FORM_TYPE } from "../../protocol/model/oauth.ts";
import { type Pair, readPairs } from "./pairs.ts";

/** A write's body or a tool's arguments. Only JSON and forms have fields that a gate can name. */
export type Content =
  | { format: "none" }
  | { format: "json"; value: ExactJson }
  | { format: "form"; pairs: Pair[] }
  | { format: "opaque"; body: Body };

const JSON_TYPE = /^[\w.+-]+\/([\w.+-]+\+)?json$/;
const MULTIPART = /^(multipart\/[\w-]+); *boundary=(?:([\w'+.-]{1,70})|"([\w'()+,./:=?-]{1,70})")$/i;
const MAX_PARTS = 1000;

const bytesOf = (bytes: Buffer): Bytes =>
  isUtf8(bytes) && !bytes.includes(0)
    ? { format: "text", text: bytes.toString() }
    : { format: "binary", bytes: bytes.length, sha256: sha256Hex(bytes) };

/** The parts without their boundary, which a client picks anew for each attempt. */
function readMultipart(bytes: Buffer, contentType: string): Body | undefined {
  const [, , bare, quoted] = MULTIPART.exec(contentType) ?? [];
  if ((bare ?? quoted) === undefined) return undefined;
  const [first, ...pieces] = bytes.toString("latin1").split(`--${bare ?? quoted}`, MAX_PARTS);
  if (first !== "" || !/^--(\r\n)?$/.test(pieces.pop() ?? "") || pieces.length >= MAX_PARTS - 2)
    return undefined;
  const parts = [];
  for (const piece of pieces) {
    const split = piece.indexOf("\r\n\r\n");
    const headers = bytesOf(Buffer.from(piece.slice(2, split), "latin1"));
    const isWhole =
      piece.startsWith("\r\n") && piece.endsWith("\r\n") && split > 0 && split + 6 <= piece.length;
    if (!isWhole || headers.format !== "text") return undefined;
    parts.push({
      headers: headers.text,
      content: bytesOf(Buffer.from(piece.slice(split + 4, -2), "latin1")),
    });
  }
  return { format: "multipart", parts };
}

/** The type less what does not change its meaning, so that two clients' spellings of it agree. */
export function plainContentType(contentType: string, content: Content): string {
  const isSplit = content.format === "opaque" && content.body.format === "multipart";
  return isSplit ? contentType.replace(/;.*/, "") : contentType.replace(/; *charset="?utf-8"?$/i, "");
}

function requirePlainText(bytes: Buffer, contentType: string, encoding: string | undefined): void {
  if (encoding !== undefined && encoding.toLowerCase() !== "identity")
    throw ambiguous("The body is compressed", "Send it with no Content-Encoding.");
  const agrees = isAscii(bytes) ? /^(utf-?8|us-ascii|iso-8859-1)$/i : /^utf-?8$/i;
  const charsets = [...contentType.matchAll(/charset\*?\s*=\s*"?([^";\s]*)/gi)];
  if (!isUtf8(bytes) || bytes.includes(0) || charsets.some(([, charset = ""]) => !agrees.test(charset)))
    throw ambiguous("The body is not UTF-8 text", "Send it as UTF-8, or give it its real Content-Type.");
}

/** Refuses a body that two parsers could read differently. */
export function readContent(bytes: Buffer, contentType = "", encoding?: string): Content {
  if (bytes.length === 0) return { format: "none" };
  const type = contentType.replace(/;.*/, "").trim().toLowerCase();
  if (type.includes(",")) throw ambiguous("The body has more than one Content-Type", "Send one.");
  const text = isUtf8(bytes) ? bytes.toString().replace(/^\ufeff/, "") : "";
  const looksLikeJson = /^\s*[{[]/.test(text);
  // Many servers parse JSON whatever it is labelled, and `curl -d` labels it a form.
  const value = looksLikeJson || JSON_TYPE.test(type) ? parseExactJson(text) : undefined;
  if (value === undefined && !JSON_TYPE.test(type) && type !== FORM_TYPE)
    return { format: "opaque", body: readMultipart(bytes, contentType) ?? bytesOf(bytes) };

  requirePlainText(bytes, contentType, encoding);
  if (type === FORM_TYPE && !looksLikeJson)
    return { format: "form", pairs: readPairs(bytes.toString(), "The form") };
  if (value === undefined)
    throw ambiguous("The body is not valid JSON", "Check that it is whole and strict.");
  if (type === FORM_TYPE && /[&;][^&;=]*=/.test(text))
    throw ambiguous("The body is JSON labelled as a form", "Send Content-Type: application/json.");
  return { format: "json", value };
}
