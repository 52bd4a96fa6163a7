import { isAscii, isUtf8 } from "node:buffer";
import { sha256Hex } from "../../base/canonical.ts";
import { ambiguous, type ExactJson, parseExactJson } from "../../base/exact-json.ts";
import { LIMITS } from "../../base/limits.ts";
import { codingsOf } from "../../net/decode.ts";
import type { Body, Bytes, GitPush } from "../../protocol/kinds/approvals.ts";
import { FORM_TYPE } from "../../protocol/model/oauth.ts";
import { decompress } from "./decompress.ts";
import { GIT_PUSH_TYPE, readGitPush } from "./git-push.ts";
import { type Pair, possibleNames, readPairs } from "./pairs.ts";

/** A write's body or a tool's arguments. Only JSON, forms and pushes have fields that a gate can name. */
export type Content =
  | { format: "none" }
  | { format: "json"; value: ExactJson }
  | { format: "form"; pairs: Pair[] }
  | { format: "git-push"; body: GitPush }
  /** `formNames` are the fields that a server could find by reading the body as a form. */
  | { format: "opaque"; body: Body; formNames?: string[] };

/** The size and hash of a body of which only the start is at hand. */
export interface WholeBody {
  bytes: number;
  sha256: string;
}

const JSON_TYPE = /^[\w.+-]+\/([\w.+-]+\+)?json$/;
const MULTIPART = /^(multipart\/[\w-]+); *boundary=(?:([\w'+.-]{1,70})|"([\w'()+,./:=?-]{1,70})")$/i;
export const MAX_PARTS = 1000;

const digestOf = (bytes: Buffer): WholeBody => ({ bytes: bytes.length, sha256: sha256Hex(bytes) });

const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0);

export const bytesOf = (bytes: Buffer): Bytes =>
  isText(bytes) ? { format: "text", text: bytes.toString() } : { format: "binary", ...digestOf(bytes) };

const opaque = (bytes: Buffer): Content => ({ format: "opaque", body: bytesOf(bytes) });

const binary = (whole: WholeBody): Content => ({ format: "opaque", body: { format: "binary", ...whole } });

export function boundaryOf(contentType: string): string | undefined {
  const [, , bare, quoted] = MULTIPART.exec(contentType) ?? [];
  return bare ?? quoted;
}

/** The parts without their boundary, which a client picks anew for each attempt. */
function readMultipart(bytes: Buffer, contentType: string): Body | undefined {
  const boundary = boundaryOf(contentType);
  if (boundary === undefined) return undefined;
  const [first, ...pieces] = bytes.toString("latin1").split(`--${boundary}`, MAX_PARTS);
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

/** Whether the bytes mean the same in the declared charset as they do in UTF-8. */
function readsAsUtf8(bytes: Buffer, contentType: string): boolean {
  const agrees = isAscii(bytes) ? /^(utf-?8|(us-)?ascii|iso-8859-\d+|latin-?1|windows-125\d)$/i : /^utf-?8$/i;
  const charsets = [...contentType.matchAll(/charset\*?\s*=\s*"?([^";\s]*)/gi)];
  return isText(bytes) && charsets.every(([, charset = ""]) => agrees.test(charset));
}

/** Whether a server that ignores Content-Encoding could find other fields in the compressed bytes. */
function hidesFields(compressed: Buffer, decoded: Buffer, type: string): boolean {
  const raw = compressed.toString("latin1");
  if (/^\s*\{\s*"/.test(raw)) return true;
  if (type !== FORM_TYPE) return false;
  const shown = new Set(decoded.toString("latin1").split("&", LIMITS.gatedValues));
  return raw.matchAll(/(?:^|[&;])([\w.%+[\]-]{2,}=[!-%'-~]*)/g).some(([, pair = ""]) => !shown.has(pair));
}

function readPush(bytes: Buffer, codings: string[], whole: WholeBody | undefined): Content {
  // Only the start of a large body is at hand, and git never compresses one.
  const head = whole && codings.length > 0 ? undefined : decompress(bytes, codings);
  if (!head)
    throw ambiguous("The git push is compressed in a way that hides its refs", "Send it uncompressed.");
  const push = readGitPush(head);
  const digest = whole ?? digestOf(head);
  return push ? { format: "git-push", body: { format: "git-push", ...push, ...digest } } : opaque(bytes);
}

function readFields(bytes: Buffer, type: string, contentType: string): Content {
  const text = isUtf8(bytes) ? bytes.toString().replace(/^\ufeff/, "") : "";
  const looksLikeJson = /^\s*[{[]/.test(text);
  // Many servers parse JSON whatever it is labelled, and `curl -d` labels it a form.
  const value = looksLikeJson || JSON_TYPE.test(type) ? parseExactJson(text) : undefined;
  if (value === undefined && !JSON_TYPE.test(type) && type !== FORM_TYPE)
    return { format: "opaque", body: readMultipart(bytes, contentType) ?? bytesOf(bytes) };

  // A card that drew these bytes as UTF-8 would not show what the host reads.
  if (!readsAsUtf8(bytes, contentType)) return binary(digestOf(bytes));
  if (type === FORM_TYPE && !looksLikeJson)
    return { format: "form", pairs: readPairs(bytes.toString(), "The form") };
  if (type === FORM_TYPE && (value === undefined || /[&;][^&;=]*=/.test(text)))
    return { format: "opaque", body: bytesOf(bytes), formNames: possibleNames(text, "The form") };
  return value === undefined ? opaque(bytes) : { format: "json", value };
}

/**
 * A body whose fields cannot be read for certain is opaque: a person may approve it, but no policy does.
 * With `whole`, `bytes` holds only the start of the body.
 */
export function readContent(bytes: Buffer, contentType = "", encoding?: string, whole?: WholeBody): Content {
  if (bytes.length === 0) return { format: "none" };
  const type = contentType.replace(/;.*/, "").trim().toLowerCase();
  if (type.includes(",")) throw ambiguous("The body has more than one Content-Type", "Send one.");
  const codings = codingsOf(encoding);
  if (type === GIT_PUSH_TYPE) return readPush(bytes, codings, whole);
  if (whole) return binary(whole);
  if (codings.length === 0) return readFields(bytes, type, contentType);

  const decoded = JSON_TYPE.test(type) || type === FORM_TYPE ? decompress(bytes, codings) : undefined;
  return decoded && !hidesFields(bytes, decoded, type)
    ? readFields(decoded, type, contentType)
    : opaque(bytes);
}
