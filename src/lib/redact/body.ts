import { Transform } from "node:stream";
import { type Rule, Scanner } from "./scanner.ts";

/** In `binary` only attached secrets are sought. `unknown` is text until its first zero byte. */
export type BodyKind = "text" | "binary" | "unknown";

const TEXT_TYPE = /^(?:text\/|[^;]*(?:json|[/+]xml|yaml|javascript|urlencoded|graphql)(?: *;|$))/i;
const BINARY_TYPE =
  /^(?:image|audio|video|font)\/|^application\/(?:pdf|zip|gzip|wasm|grpc|x-git-|x-tar|[^;]*(?:protobuf|msgpack|cbor))/i;

export function kindOf(contentType = ""): BodyKind {
  if (TEXT_TYPE.test(contentType)) return "text";
  return BINARY_TYPE.test(contentType) ? "binary" : "unknown";
}

/** Keeps the regex engine's stack and each temporary string small, whatever the caller hands in. */
const SLICE = 64 * 1024;
const NOTHING = Buffer.alloc(0);

const hasAltered = (scanner: Scanner): boolean => scanner.altered;

const through = (scanners: Scanner[], input: string, last: boolean): string =>
  scanners.reduce((text, scanner) => scanner.push(text, last), input);

/** Redacts one body as it arrives. Send on what `push` and `end` return, which may be the chunk itself. */
export class BodyRedactor {
  readonly #attached: Scanner[];
  readonly #general: Scanner[];
  #kind: BodyKind;

  constructor(attached: readonly Rule[], general: readonly Rule[], kind: BodyKind) {
    this.#attached = attached.map((rule) => new Scanner(rule));
    this.#general = general.map((rule) => new Scanner(rule));
    this.#kind = general.length === 0 ? "binary" : kind;
  }

  /** Whether anything has been replaced so far. */
  get altered(): boolean {
    return this.#attached.some(hasAltered) || this.#general.some(hasAltered);
  }

  push(chunk: Buffer): Buffer {
    return this.#bytes(chunk, false);
  }

  /** What was held back, with a last chunk if there is one. Do not call it for a body that broke off. */
  end(chunk: Buffer = NOTHING): Buffer {
    return this.#bytes(chunk, true);
  }

  /** The same over a byte string. */
  scan(input: string, last: boolean): string {
    let output = "";
    let at = 0;
    for (; input.length - at > SLICE; at += SLICE) output += this.#slice(input.slice(at, at + SLICE), false);
    return output + this.#slice(input.slice(at), last);
  }

  #bytes(chunk: Buffer, last: boolean): Buffer {
    if (this.#kind === "binary" && this.#attached.length === 0) return chunk;
    const input = chunk.toString("latin1");
    const output = this.scan(input, last);
    return output === input ? chunk : Buffer.from(output, "latin1");
  }

  #slice(input: string, last: boolean): string {
    const rest = through(this.#attached, input, last);
    if (this.#kind === "binary") return rest;
    const zero = this.#kind === "unknown" ? rest.indexOf("\0") : -1;
    if (zero < 0) return through(this.#general, rest, last);
    this.#kind = "binary";
    return through(this.#general, rest.slice(0, zero), true) + rest.slice(zero);
  }
}

/** A body redactor as a stream. If the source fails, what was held back is never sent. */
export function redactingTransform(body: BodyRedactor): Transform {
  const unlessEmpty = (bytes: Buffer) => (bytes.length > 0 ? bytes : undefined);
  return new Transform({
    transform: (chunk: Buffer, _encoding, done) => done(null, unlessEmpty(body.push(chunk))),
    flush: (done) => done(null, unlessEmpty(body.end())),
  });
}
