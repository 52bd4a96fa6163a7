import { pipeline, Readable, type Transform } from "node:stream";
import {
  constants,
  createBrotliDecompress,
  createGunzip,
  createInflate,
  createInflateRaw,
  createZstdDecompress,
} from "node:zlib";
import { Refusal, systemCodeOf } from "../base/errors.ts";
import { formatBytes } from "../base/limits.ts";

// Text shrinks 5 to 30 times and a bomb 1,000 times or more, so the bound is a ratio and not a size.
const ALWAYS_ALLOWED_BYTES = 64 * 1024 * 1024;
const MAX_EXPANSION_RATIO = 200;
const MAX_CODINGS = 3;

const OPTIONS = { chunkSize: 64 * 1024 };

type Decoder = (first: Buffer) => Transform & { bytesWritten: number };
type Chunks = AsyncGenerator<Buffer, void>;

const DECODERS = new Map<string, Decoder>([
  ["gzip", () => createGunzip(OPTIONS)],
  ["x-gzip", () => createGunzip(OPTIONS)],
  ["br", () => createBrotliDecompress(OPTIONS)],
  // RFC 9659 limits the window to 8 MiB.
  ["zstd", () => createZstdDecompress({ ...OPTIONS, params: { [constants.ZSTD_d_windowLogMax]: 23 } })],
  // Some servers leave out the zlib wrapper, whose first byte ends in 8.
  [
    "deflate",
    (first) => (first.readUInt8(0) % 16 === 8 ? createInflate(OPTIONS) : createInflateRaw(OPTIONS)),
  ],
]);

/** Labels that servers put in `Content-Encoding` for a body that is not compressed. */
const NO_CODING =
  /^(identity|none|binary|[78]bit|(aws-)?chunked|utf-?8|(us-)?ascii|iso-8859-\d+|latin-?1|windows-125\d)$/;

export const canDecode = (codings: string[]): boolean =>
  codings.length <= MAX_CODINGS && codings.every((coding) => DECODERS.has(coding));

/** Whether a decoder keeps megabytes of memory, however small its input. */
export const hasLargeWindow = (coding: string): boolean => coding === "br" || coding === "zstd";

/** The codings that a `Content-Encoding` header lists. None means that the body can be read as it is. */
export function codingsOf(header: string | readonly string[] | undefined): string[] {
  const names =
    header
      ?.toString()
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  return names.filter((name) => !NO_CODING.test(name));
}

/**
 * A body with its codings undone. For one that it cannot undo, it destroys the body and throws at once.
 * The result fails with a Refusal if the data is corrupt or a bomb, and destroying it ends the source.
 */
export function decodeBody(
  body: Readable,
  contentEncoding: string | readonly string[] | undefined,
  /** Told how many bytes each decoder took, which leaves out any after the end of its stream. */
  onDecoded?: (bytesTaken: number) => void,
): Readable {
  const codings = codingsOf(contentEncoding);
  if (codings.length === 0) return body;
  const decoders = codings.flatMap((coding) => DECODERS.get(coding) ?? []);
  if (!canDecode(codings)) {
    body.destroy();
    // The header is not quoted: the upstream wrote it, and it may hold the secret.
    throw new Refusal(
      "upstream_failed",
      `The reply's content coding cannot be checked for secrets. Only gzip, deflate, br and zstd can, ${MAX_CODINGS} deep at most.`,
    );
  }

  let received = 0;
  async function* counted(): Chunks {
    for await (const chunk of body) {
      received += chunk.length;
      if (chunk.length > 0) yield chunk;
    }
  }
  const allowance = () => ALWAYS_ALLOWED_BYTES + MAX_EXPANSION_RATIO * received;
  const chunks = decoders.reduceRight(
    (source, decoder) => decodeWith(decoder, source, allowance, onDecoded),
    counted(),
  );

  // Readable.from would wait for a silent source before it closed.
  return new Readable({
    read() {
      chunks.next().then(
        ({ value }) => this.push(value ?? null),
        (error) => this.destroy(error === body.errored ? error : corrupt(error)),
      );
    },
    destroy(error, done) {
      body.destroy();
      chunks.return().catch(() => {});
      done(error);
    },
  });
}

async function* decodeWith(
  decoder: Decoder,
  source: Chunks,
  allowance: () => number,
  onDecoded?: (bytesTaken: number) => void,
): Chunks {
  const { value: first } = await source.next();
  // A reply to HEAD names a coding and has no body.
  if (first === undefined) return;
  const stream = decoder(first);
  stream.write(first);
  pipeline(source, stream, () => {});

  let produced = 0;
  for await (const chunk of stream) {
    produced += chunk.length;
    if (produced > allowance()) {
      throw new Refusal(
        "too_large",
        `The reply expands past ${formatBytes(ALWAYS_ALLOWED_BYTES)} and ${MAX_EXPANSION_RATIO} times its size. Ask for it uncompressed.`,
      );
    }
    yield chunk;
  }
  onDecoded?.(stream.bytesWritten);
}

const corrupt = (error: unknown): Refusal =>
  error instanceof Refusal
    ? error
    : new Refusal(
        "upstream_failed",
        `The reply's compressed body is corrupt or cut short (${systemCodeOf(error)}).`,
      );
