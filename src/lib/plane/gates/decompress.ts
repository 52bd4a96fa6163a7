import { brotliDecompressSync, gunzipSync, inflateRawSync, inflateSync, zstdDecompressSync } from "node:zlib";
import { systemCodeOf } from "../../base/errors.ts";
import { ambiguous } from "../../base/exact-json.ts";
import { LIMITS, tooLarge } from "../../base/limits.ts";
import { codingsOf } from "../../net/decode.ts";

type Decoder = (bytes: Buffer, options: { maxOutputLength: number }) => Buffer | undefined;

const ZSTD_MAGIC = Buffer.from("28b52ffd", "hex");

const DECODERS = new Map<string, Decoder>([
  ["gzip", gunzipSync],
  ["x-gzip", gunzipSync],
  ["br", brotliDecompressSync],
  // Some clients leave out the zlib wrapper, whose first byte ends in 8.
  [
    "deflate",
    (bytes, options) => (bytes.readUInt8(0) % 16 === 8 ? inflateSync : inflateRawSync)(bytes, options),
  ],
  [
    "zstd",
    (bytes, options) => (bytes.includes(ZSTD_MAGIC, 1) ? undefined : zstdDecompressSync(bytes, options)),
  ],
]);

/**
 * A request's body with its content coding undone. Undefined unless it is exactly one stream in one known
 * coding, because some servers stop after the first stream and others read on.
 */
export function decompress(
  bytes: Buffer,
  codings: string[],
  maxBytes: number = LIMITS.gatedBodyBytes,
): Buffer | undefined {
  if (codings.length === 0) return bytes;
  try {
    const options = { maxOutputLength: maxBytes, rejectGarbageAfterEnd: true };
    return DECODERS.get(codings.join())?.(bytes, options);
  } catch (error) {
    const code = systemCodeOf(error);
    if (code === "ERR_TRAILING_JUNK_AFTER_STREAM_END") return undefined;
    if (code === "ERR_BUFFER_TOO_LARGE") throw tooLarge("The decompressed body", maxBytes);
    throw ambiguous(
      `The body is not valid ${codings.join()} data`,
      "Send it whole, with its real Content-Encoding.",
    );
  }
}

/** The same for a body that is only being searched, which is undefined too if it is corrupt or too large. */
export function tryDecompress(
  bytes: Buffer,
  encoding: string | undefined,
  maxBytes?: number,
): Buffer | undefined {
  try {
    return decompress(bytes, codingsOf(encoding), maxBytes);
  } catch {
    return undefined;
  }
}
