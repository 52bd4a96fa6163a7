import { Transform } from "node:stream";
import { keyedRule } from "./keyed.ts";
import { type Rule, Scanner } from "./scanner.ts";
import { shapeRule } from "./shapes.ts";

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

/** Redacts one body as it arrives. Send on what `push` and `end` return, which may be the chunk itself. */
export class BodyRedactor {
  readonly #attached: Scanner | undefined;
  readonly #shapes = new Scanner(shapeRule);
  readonly #keyed = new Scanner(keyedRule);
  #kind: BodyKind;

  constructor(attached: Rule | undefined, kind: BodyKind) {
    this.#attached = attached && new Scanner(attached);
    this.#kind = kind;
  }

  /** Whether anything has been replaced so far. */
  get altered(): boolean {
    return this.#attached?.altered === true || this.#shapes.altered || this.#keyed.altered;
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
    if (this.#kind === "binary" && this.#attached === undefined) return chunk;
    const input = chunk.toString("latin1");
    const output = this.scan(input, last);
    return output === input ? chunk : Buffer.from(output, "latin1");
  }

  #slice(input: string, last: boolean): string {
    const rest = this.#attached?.push(input, last) ?? input;
    if (this.#kind === "binary") return rest;
    const zero = this.#kind === "unknown" ? rest.indexOf("\0") : -1;
    if (zero < 0) return this.#text(rest, last);
    this.#kind = "binary";
    return this.#text(rest.slice(0, zero), true) + rest.slice(zero);
  }

  #text(input: string, last: boolean): string {
    return this.#keyed.push(this.#shapes.push(input, last), last);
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
