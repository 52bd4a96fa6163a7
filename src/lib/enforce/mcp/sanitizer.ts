import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, objectIn, textOf } from "../../base/json-values.ts";
import type { Redactor } from "../../redact/redactor.ts";
import type { Message } from "./messages.ts";
import { fitToSchema } from "./output-schema.ts";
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

/** The request that a reply answers. */
export interface Answered {
  method?: string | undefined;
  outputSchema?: JsonObject | undefined;
}

interface Piece extends Truncated {
  wasRedacted: boolean;
  standIns: string[];
  /** Its structured content could not be made to fit the schema. */
  isWithheld: boolean;
}

const MAX_STAND_INS_NAMED = 10;

/** It does not quote the marker, so that an agent can pass the notice on in a write. */
function redactionNotice({ standIns, isWithheld }: Piece): string {
  const notice = "Outturn: secrets in this result were redacted. Do not write a redacted value back.";
  if (isWithheld)
    return `${notice} The call ran. Its structured content is left out, because it no longer fits the tool's schema.`;
  if (standIns.length === 0) return notice;
  const named = standIns.slice(0, MAX_STAND_INS_NAMED).join(", ");
  const more = standIns.length > MAX_STAND_INS_NAMED ? " and others" : "";
  return `${notice} To fit the tool's schema, these values are stand-ins or are left out: ${named}${more}.`;
}

/** Redacts and truncates a server's messages. Redaction comes first, so that no cut leaves half a secret. */
export class Sanitizer {
  readonly #redactor: Redactor;
  readonly #bytes: number;

  constructor(redactor: Redactor, bytes: number) {
    this.#redactor = redactor;
    this.#bytes = bytes;
  }

  message({ id, method, params, result, error }: Message, answered: Answered = {}): Message {
    if (method !== undefined) return { jsonrpc: "2.0", id, method, params: params && this.#part(params) };
    if (result) return { jsonrpc: "2.0", id, result: this.#part(result, answered) };
    const { code, message, data } = objectIn(error);
    const { _meta, ...cleaned } = this.#part({ code, message, data });
    if (_meta) cleaned.message = [textOf(cleaned.message), ...Object.values(_meta)].join(" ");
    return { jsonrpc: "2.0", id, error: cleaned };
  }

  #part(part: JsonObject, { method, outputSchema }: Answered = {}): JsonObject {
    const opaque = Object.entries(part).filter(([key]) => OPAQUE.has(key));
    const { progressToken } = objectIn(part._meta);
    const { content, structuredContent, ...others } = part;
    const rest = Object.fromEntries(Object.entries(others).filter(([key]) => !OPAQUE.has(key)));
    const limit = isListing(method) ? undefined : this.#bytes;
    // A result often repeats its content as structured content, so each has its own size limit.
    const structured = this.#piece({ structuredContent }, limit, outputSchema);
    const pieces = [this.#piece(rest, limit), this.#piece({ content }, limit), structured];

    const notices: Record<string, string> = {};
    if (pieces.some(({ wasRedacted }) => wasRedacted))
      notices["outturn/redacted"] = redactionNotice(structured);
    if (pieces.some(({ wasCut }) => wasCut)) notices["outturn/more"] = truncationNotice(this.#bytes);
    if (Object.keys(notices).length === 0) return part;

    const cleaned = Object.assign({}, ...pieces.map(({ value }) => value), Object.fromEntries(opaque));
    // A client takes a result with no structured content only as an error.
    if (structured.isWithheld) cleaned.isError = true;
    if (Array.isArray(cleaned.content) || structured.wasRedacted)
      cleaned.content = [
        ...[cleaned.content ?? []].flat().filter((one: unknown) => !isEmptiedMedia(one)),
        ...Object.values(notices).map((text) => ({ type: "text", text })),
      ];
    if (progressToken !== undefined) cleaned._meta = { ...cleaned._meta, progressToken };
    return { ...cleaned, _meta: { ...cleaned._meta, ...notices } };
  }

  /** Items far past the limit are dropped first, so that no time or memory goes into redacting them. */
  #piece(piece: JsonObject, limit: number | undefined, outputSchema?: JsonObject): Piece {
    const cut = (value: unknown, factor: number, options = {}): Truncated =>
      limit === undefined ? { value, wasCut: false } : truncate(value, factor * limit, options);
    const trimmed = cut(piece, REDACTION_SLACK_FACTOR, { keepsStringsWhole: true });
    const redacted = objectIn(this.#redact(trimmed.value));
    let standIns: string[] = [];
    let isWithheld = false;
    if (outputSchema && !isDeepStrictEqual(redacted, trimmed.value)) {
      // The client has the schema as it was after redaction.
      const schema = objectIn(this.#redactor.value(outputSchema));
      const fitted = fitToSchema(
        schema,
        objectIn(trimmed.value).structuredContent,
        redacted.structuredContent,
      );
      [redacted.structuredContent, standIns, isWithheld] = [
        fitted.value,
        fitted.standIns,
        fitted.value === undefined,
      ];
    }
    const wasRedacted = !isDeepStrictEqual(redacted, trimmed.value);
    const { value, wasCut } = cut(redacted, 1);
    return { value, wasCut: wasCut || trimmed.wasCut, wasRedacted, standIns, isWithheld };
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
