import type { ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { canDecode, codingsOf, decodeBody, hasLargeWindow } from "../net/decode.ts";
import type { Reply } from "../net/reply.ts";
import { REDACTED_HEADER } from "../protocol/api/headers.ts";
import { type BodyKind, type BodyRedactor, kindOf } from "../redact/body.ts";
import type { Redactor } from "../redact/redactor.ts";
import { waitInLine } from "../scheduling/pause.ts";
import type { GatewayCall } from "./call.ts";
import { applyRange, type Span } from "./range.ts";
import type { ReplyHead } from "./reply-head.ts";
import type { ReplyMemory } from "./reply-memory.ts";

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface RelayOptions {
  call: GatewayCall;
  head: ReplyHead;
  redactor: Redactor;
  /** Whether only the attached secret is sought. */
  isNarrow: boolean;
  /** Whether the call's `Range` was kept from the host, and is answered here. */
  cutsRange: boolean;
  memory: ReplyMemory;
  agentId: string;
  /** Throws once the agent has hung up or has lost its access. */
  requireOpen(): void;
}

/** How long a reply is held, so that it can be searched whole before its headers are sent. */
const HOLD_MS = { finite: 5 * SECOND, open: 50 };

/** A reader that takes nothing for this long gives up its place among the large decoders. */
const STALL_MS = 20 * SECOND;

const SLICE_BYTES = 128 * 1024;

function* slicesOf(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES);
}

/** If the source fails, what the redactor has held back is never sent. */
async function* redacted(chunks: Chunks, redactor: BodyRedactor): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    const output = redactor.push(chunk);
    if (output.length > 0) yield output;
    // A body that is already here would otherwise keep the thread until its end.
    if (chunk.length >= SLICE_BYTES / 2) await waitInLine();
  }
  yield redactor.end();
}

async function holdsSecret(chunks: Chunks, redactor: BodyRedactor): Promise<boolean> {
  for await (const _chunk of redacted(chunks, redactor)) if (redactor.altered) break;
  return redactor.altered;
}

/**
 * Hands a reply to the agent. One in which nothing is hidden arrives as the host sent it, so a reply is
 * searched whole first if it comes soon enough and fits. Any other is searched as it streams.
 */
export class Relay {
  readonly #reply: Reply;
  readonly #response: ServerResponse;
  readonly #options: RelayOptions;
  readonly #head: ReplyHead;
  readonly #type: string | undefined;
  readonly #kind: BodyKind;
  readonly #codings: string[];
  /** An unknown coding is searched as it is, if no secret is attached. */
  readonly #keepsCoding: boolean;
  /** A transfer coding is for one hop, so such a body is always decoded. */
  readonly #hasTransferCoding: boolean;

  constructor(reply: Reply, response: ServerResponse, options: RelayOptions) {
    [this.#reply, this.#response, this.#options, this.#head] = [reply, response, options, options.head];
    this.#type = reply.headers["content-type"]?.toString();
    const transfer = codingsOf(reply.headers["transfer-encoding"]);
    const content = codingsOf(reply.headers["content-encoding"]);
    // A slice of compressed data cannot be decoded.
    const isCodedSlice = reply.status === 206 && content.length > 0;
    this.#kind = options.isNarrow || isCodedSlice ? "binary" : kindOf(this.#type);
    this.#keepsCoding = !options.redactor.hasSecrets && !canDecode(content);
    this.#codings = [...(this.#keepsCoding ? [] : content), ...transfer];
    this.#hasTransferCoding = transfer.length > 0;
  }

  async run(): Promise<void> {
    const reply = this.#reply;
    const { call, redactor, memory, agentId } = this.#options;
    if (call.method === "HEAD" || reply.status === 204 || reply.status === 304) {
      reply.discard();
      return void this.#writeHead().end();
    }
    const whole = reply.whole();
    if (this.#kind === "binary" && !redactor.hasSecrets && !this.#hasTransferCoding)
      return whole ? this.#sendWhole(whole) : this.#sendStream(reply.body);
    if (whole && this.#codings.length === 0) return this.#sendSmall(whole);
    if (whole) return this.#sendHeld(whole);
    if (/^text\/event-stream/i.test(this.#type ?? "")) return this.#sendUnfinished(Buffer.alloc(0));

    const { "content-length": length, etag, "last-modified": modified } = reply.headers;
    const held = await memory.hold(
      agentId,
      reply.body,
      (length ?? etag ?? modified) ? HOLD_MS.finite : HOLD_MS.open,
    );
    try {
      await (held.isWhole ? this.#sendHeld(held.bytes) : this.#sendUnfinished(held.bytes));
      await finished(this.#response);
    } finally {
      held.release();
    }
  }

  #bodyRedactor(): BodyRedactor {
    return this.#options.redactor.body(this.#type);
  }

  #writeHead(): ServerResponse {
    this.#options.requireOpen();
    return this.#head.writeTo(this.#response);
  }

  #markAltered(): void {
    this.#head.markBodyAltered();
    this.#dropCoding();
  }

  #dropCoding(): void {
    if (!this.#keepsCoding) delete this.#head.headers["content-encoding"];
  }

  #sendSmall(body: Buffer): void {
    const redactor = this.#bodyRedactor();
    const output = redactor.end(body);
    if (redactor.altered) this.#markAltered();
    this.#sendWhole(output);
  }

  #sendWhole(body: Buffer): void {
    const { call, cutsRange } = this.#options;
    this.#head.headers["content-length"] = String(body.length);
    const span = cutsRange ? applyRange(this.#head, call, body.length) : undefined;
    this.#writeHead().end(span ? body.subarray(span.start, span.end) : body);
  }

  #sendStream(chunks: Chunks): Promise<void> {
    this.#writeHead().flushHeaders();
    return pipeline(chunks, this.#response);
  }

  /** The body has all arrived. If it is compressed, it is kept that way and decoded only in passing. */
  async #sendHeld(body: Buffer): Promise<void> {
    if (this.#codings.length === 0) {
      const redactor = this.#bodyRedactor();
      const output = await Array.fromAsync(redacted(slicesOf(body), redactor));
      if (redactor.altered) this.#markAltered();
      return this.#sendWhole(redactor.altered ? Buffer.concat(output) : body);
    }
    const { redactor } = this.#options;
    let bytesTaken = 0;
    const search = (chunks: Chunks) => holdsSecret(chunks, this.#bodyRedactor());
    // A gzip header has room for text that is no part of the decoded body.
    const isAltered =
      (await holdsSecret(slicesOf(body), redactor.attachedOnly().body())) ||
      (await this.#decoding(slicesOf(body), search, (taken) => (bytesTaken = taken)));
    // What follows the end of a compressed stream was not searched, and another decoder may read on.
    const isSearched = !redactor.hasSecrets || (this.#codings.length === 1 && bytesTaken === body.length);
    if (!isAltered && isSearched && !this.#hasTransferCoding) return this.#sendWhole(body);
    if (isAltered) this.#markAltered();
    return this.#sendRedacting(slicesOf(body));
  }

  /** The body is too long or too slow to hold, and `start` is what has come so far. */
  #sendUnfinished(start: Buffer): Promise<void> {
    const { body } = this.#reply;
    const chunks = (async function* () {
      yield* slicesOf(start);
      yield* body;
    })();
    const isEncoded = this.#codings.length > 0;
    // An archive served with its own compression as the coding.
    if (isEncoded && this.#kind !== "text" && !this.#options.redactor.hasSecrets && !this.#hasTransferCoding)
      return this.#sendStream(chunks);
    const isBinary = this.#kind === "binary" || (this.#kind === "unknown" && start.includes(0));
    const length = Number(this.#head.headers["content-length"]);
    const { call, cutsRange } = this.#options;
    const needsLength =
      isBinary || (cutsRange && (call.headers.range ?? call.headers["x-ms-range"]) !== undefined);
    return needsLength && !isEncoded && length >= 0
      ? this.#sendExact(chunks, length)
      : this.#sendRedacting(chunks);
  }

  /** Keeps a download's length and validators. A marker would only corrupt it, so a secret ends it. */
  #sendExact(chunks: Chunks, length: number): Promise<void> {
    const { call, cutsRange } = this.#options;
    const span: Span = cutsRange ? applyRange(this.#head, call, length) : { start: 0, end: length };
    const redactor = this.#bodyRedactor();
    return this.#sendStream(
      (async function* () {
        let at = 0;
        for await (const chunk of redacted(chunks, redactor)) {
          if (redactor.altered)
            throw new Refusal("upstream_failed", "The download holds a secret, and was cut.");
          if (at + chunk.length > span.start)
            yield chunk.subarray(Math.max(0, span.start - at), span.end - at);
          at += chunk.length;
          if (at >= span.end && span.end < length) return;
        }
      })(),
    );
  }

  /** Sends the body decoded and redacted. Whether anything was hidden is known only at its end. */
  #sendRedacting(encoded: Chunks): Promise<void> {
    const [response, redactor] = [this.#response, this.#bodyRedactor()];
    this.#head.dropValidators();
    this.#dropCoding();
    if (this.#options.cutsRange) delete this.#head.headers["accept-ranges"];
    return this.#decoding(encoded, (chunks) =>
      this.#sendStream(
        (async function* () {
          yield* redacted(chunks, redactor);
          if (redactor.altered) response.addTrailers({ [REDACTED_HEADER]: "body" });
        })(),
      ),
    );
  }

  #decoding<Result>(
    encoded: Chunks,
    use: (chunks: Chunks) => Promise<Result>,
    onDecoded?: (bytesTaken: number) => void,
  ): Promise<Result> {
    if (this.#codings.length === 0) return use(encoded);
    const { memory, agentId, requireOpen } = this.#options;
    const decode = () => {
      requireOpen();
      return use(decodeBody(Readable.from(encoded, { objectMode: false }), this.#codings, onDecoded));
    };
    if (!this.#codings.some(hasLargeWindow)) return decode();
    const response = this.#response;
    response.setTimeout(STALL_MS, () => response.writableNeedDrain && response.destroy());
    return memory.withLargeDecoder(agentId, decode);
  }
}
