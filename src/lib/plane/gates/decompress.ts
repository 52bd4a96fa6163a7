import { brotliDecompressSync, gunzipSync, inflateRawSync, inflateSync, zstdDecompressSync } from "node:zlib";
import { systemCodeOf } from "../../base/errors.ts";
import { ambiguous } from "../../base/exact-json.ts";
import { LIMITS, tooLarge } from "../../base/limits.ts";

const OPTIONS = { maxOutputLength: LIMITS.gatedBodyBytes, rejectGarbageAfterEnd: true };
const ZSTD_MAGIC = Buffer.from("28b52ffd", "hex");

const DECODERS = new Map<string, (bytes: Buffer) => Buffer | undefined>([
  ["gzip", (bytes) => gunzipSync(bytes, OPTIONS)],
  ["x-gzip", (bytes) => gunzipSync(bytes, OPTIONS)],
  ["br", (bytes) => brotliDecompressSync(bytes, OPTIONS)],
  // Some clients leave out the zlib wrapper, whose first byte ends in 8.
  ["deflate", (bytes) => (bytes.readUInt8(0) % 16 === 8 ? inflateSync : inflateRawSync)(bytes, OPTIONS)],
  ["zstd", (bytes) => (bytes.includes(ZSTD_MAGIC, 1) ? undefined : zstdDecompressSync(bytes, OPTIONS))],
]);

/**
 * A request's body with its content coding undone. Undefined unless it is exactly one stream in one known
 * coding, because some servers stop after the first stream and others read on.
 */
export function decompress(bytes: Buffer, codings: string[]): Buffer | undefined {
  if (codings.length === 0) return bytes;
  try {
    return DECODERS.get(codings.join())?.(bytes);
  } catch (error) {
    const code = systemCodeOf(error);
    if (code === "ERR_TRAILING_JUNK_AFTER_STREAM_END") return undefined;
    if (code === "ERR_BUFFER_TOO_LARGE") throw tooLarge("The decompressed body", LIMITS.gatedBodyBytes);
    throw ambiguous(
      `The body is not valid ${codings.join()} data`,
      "Send it whole, with its real Content-Encoding.",
    );
  }
}
