import { isObject, type JsonObject, objectIn, textOf } from "../../base/json-values.ts";
import type { Redactor } from "../../redact/redactor.ts";
import type { Message } from "./messages.ts";
import { mediaKey, type Truncated, truncate, truncationNotice } from "./truncate.ts";

/** The client sends these back as they are, and shows them to no model. */
const OPAQUE = new Set(["progressToken", "nextCursor", "requestState", "taskId", "requestId"]);

/** Redaction can make a result shorter, and so make it fit. */
const REDACTION_SLACK_FACTOR = 4;

/** Cutting a page would lose what its cursor then skips. */
const isListing = (method = ""): boolean => /(^initialize|\/list|\/discover)$/.test(method);

const mapValues = (object: JsonObject, map: (value: unknown, key: string) => unknown): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

const isEmptiedMedia = (block: unknown): boolean =>
  [objectIn(block), objectIn(objectIn(block).resource)].some((node) => node[mediaKey(node) ?? ""] === "");

/** Redacts and truncates a server's messages. Redaction comes first, so that no cut leaves half a secret. */
export class Sanitizer {
  readonly #redactor: Redactor;
  readonly #bytes: number;

  constructor(redactor: Redactor, bytes: number) {
    this.#redactor = redactor;
    this.#bytes = bytes;
  }

  /** `requestMethod` is the method that a reply answers. */
  message({ id, method, params, result, error }: Message, requestMethod?: string): Message {
    if (method !== undefined) return { jsonrpc: "2.0", id, method, params: params && this.#part(params) };
    if (result) return { jsonrpc: "2.0", id, result: this.#part(result, isListing(requestMethod)) };
    const { code, message, data } = objectIn(error);
    const { _meta, ...cleaned } = this.#part({ code, message, data });
    if (_meta) cleaned.message = `${textOf(cleaned.message)} ${truncationNotice(this.#bytes)}`;
    return { jsonrpc: "2.0", id, error: cleaned };
  }

  #part(part: JsonObject, isWhole = false): JsonObject {
    const opaque = Object.entries(part).filter(([key]) => OPAQUE.has(key));
    const { progressToken } = objectIn(part._meta);
    const { content, structuredContent, ...rest } = part;
    // A result often repeats its content as structured content, so each has its own size limit.
    const pieces = [rest, { content }, { structuredContent }].map((piece) =>
      isWhole ? { value: this.#redact(piece), wasCut: false } : this.#fit(piece),
    );
    const cleaned = Object.assign({}, ...pieces.map(({ value }) => value), Object.fromEntries(opaque));
    if (progressToken !== undefined) cleaned._meta = { ...cleaned._meta, progressToken };
    if (!pieces.some(({ wasCut }) => wasCut)) return cleaned;
    const text = truncationNotice(this.#bytes);
    if (Array.isArray(cleaned.content))
      cleaned.content = [
        ...cleaned.content.filter((one: unknown) => !isEmptiedMedia(one)),
        { type: "text", text },
      ];
    return { ...cleaned, _meta: { ...cleaned._meta, "outturn/more": text } };
  }

  /** Items far past the limit are dropped first, so that no time or memory goes into redacting them. */
  #fit(piece: JsonObject): Truncated {
    const trimmed = truncate(piece, REDACTION_SLACK_FACTOR * this.#bytes, { keepsStringsWhole: true });
    const { value, wasCut } = truncate(this.#redact(trimmed.value), this.#bytes);
    return { value, wasCut: wasCut || trimmed.wasCut };
  }

  /** Base64 is redacted as the bytes that it stands for: as text it would hide a secret, or be spoiled. */
  #redact(root: unknown): unknown {
    const media: string[] = [];
    const swapMedia = (value: unknown, swap: (text: string) => string): unknown => {
      if (Array.isArray(value)) return value.map((item) => swapMedia(item, swap));
      if (!isObject(value)) return value;
      const base64 = mediaKey(value);
      return mapValues(value, (member, key) =>
        key === base64 ? swap(member as string) : swapMedia(member, swap),
      );
    };
    const without = swapMedia(root, (text) => {
      const bytes = Buffer.from(text, "base64");
      const isBase64 = bytes.toString("base64") === text;
      const redacted = isBase64
        ? this.#redactor.body().end(bytes).toString("base64")
        : this.#redactor.text(text);
      return String(media.push(redacted) - 1);
    });
    const redacted = this.#redactor.value(without);
    return media.length === 0 ? redacted : swapMedia(redacted, (index) => media[Number(index)] ?? "");
  }
}
