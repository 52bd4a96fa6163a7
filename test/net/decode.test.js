import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decodeBody } from "../../src/lib/net/decode.ts";

const TEXT = "some words ".repeat(50);
const MiB = 1024 * 1024;
const byteByByte = (bytes) => Readable.from([...bytes].map((byte) => Buffer.of(byte)));
const sizeOf = (stream) => stream.reduce((size, chunk) => size + chunk.length, 0);

test.each([
  [undefined, Buffer.from(TEXT)],
  ["identity", Buffer.from(TEXT)],
  ["GZIP", gzipSync(TEXT)],
  ["deflate", deflateSync(TEXT)],
  ["deflate", deflateRawSync(TEXT)],
  ["br", brotliCompressSync(TEXT)],
  ["gzip, br", brotliCompressSync(gzipSync(TEXT))],
  [["deflate", "gzip"], gzipSync(deflateSync(TEXT))],
])("undoes %j", async (coding, bytes) => {
  expect(await text(decodeBody(byteByByte(bytes), coding))).toBe(TEXT);
});

test("an empty body stays empty", async () => {
  expect(await text(decodeBody(Readable.from([]), "gzip, br"))).toBe("");
});

test.each(["compress", "gzip, planted", "constructor", "gzip,gzip,gzip,gzip"])("refuses %s", (coding) => {
  const body = new PassThrough();
  expect(() => decodeBody(body, coding)).toThrow(/^The reply's content coding cannot be checked/);
  expect(body.destroyed).toBe(true);
});

test.each([Buffer.from(TEXT), gzipSync(TEXT).subarray(0, 20)])("corrupt data fails (%#)", async (bytes) => {
  await expect(text(decodeBody(Readable.from([bytes]), "gzip"))).rejects.toMatchObject({
    code: "upstream_failed",
  });
});

test("a bomb is stopped and a large honest download is not", async () => {
  const repeated = (member) => decodeBody(Readable.from(Array(100).fill(gzipSync(member))), "gzip");
  await expect(sizeOf(repeated(Buffer.alloc(MiB)))).rejects.toMatchObject({ code: "too_large" });
  expect(await sizeOf(repeated(Buffer.concat([randomBytes(MiB / 32)], MiB)))).toBe(100 * MiB);
});

test("passes an event on at once, and ends its source when destroyed", async () => {
  const source = new PassThrough();
  const decoded = decodeBody(source, "gzip");
  source.write(gzipSync("data: 1\n\n", { finishFlush: constants.Z_SYNC_FLUSH }));
  expect(String(await once(decoded, "data"))).toBe("data: 1\n\n");
  await once(decoded.destroy(), "close");
  expect(source.destroyed).toBe(true);
});

test("the source's own failure comes through", async () => {
  const source = new PassThrough();
  const reading = text(decodeBody(source, "gzip"));
  const reason = new Error("frozen");
  source.write(gzipSync(TEXT).subarray(0, 12));
  setTimeout(() => source.destroy(reason), 10);
  await expect(reading).rejects.toBe(reason);
});
