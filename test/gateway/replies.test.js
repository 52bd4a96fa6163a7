import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { openCall, SECRET, startEgressPlane } from "../support/egress.js";
import { codeOf, http } from "../support/plane.js";

const MIB = 1024 * 1024;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

let plane;
let keyed;
let open;
beforeAll(async () => {
  plane = await startEgressPlane();
  keyed = await plane.addService({ rule: { http: true } });
  open = await plane.addService({ rule: { http: true }, credential: null });
});

/** Calls a service that answers with these headers, and with the body under its length. */
function answered(service, headers, body, options) {
  service.upstream.handler = (_call, response) =>
    response.writeHead(200, { "content-length": Buffer.byteLength(body), ...headers }).end(body);
  return service.call("/", options);
}

describe("generated requests and replies", () => {
  const COMPRESSORS = {
    gzip: gzipSync,
    deflate: deflateSync,
    br: brotliCompressSync,
    zstd: zstdCompressSync,
  };
  const word = fc.stringMatching(/^[a-z][a-z0-9]{0,9}$/);
  const extraHeaders = fc.dictionary(
    word.map((name) => `x-${name}-id`),
    fc.stringMatching(/^[!-~]([ -~]{0,20}[!-~])?$/),
    { maxKeys: 4 },
  );
  const size = fc.oneof(fc.nat(200), fc.nat(200_000));
  const filled = (unit) => fc.tuple(unit, size).map(([bytes, length]) => Buffer.alloc(length, bytes));
  const content = fc.oneof(
    fc.record({
      type: fc.constantFrom("application/json", "text/plain; charset=utf-8"),
      body: fc.jsonValue({ maxDepth: 3 }).map((value) => Buffer.from(JSON.stringify(value))),
    }),
    fc.record({ type: fc.constant("text/csv"), body: filled(fc.lorem().map((text) => `${text},\r\n`)) }),
    fc.record({
      type: fc.constantFrom("application/octet-stream", "image/png", "application/x-tar"),
      body: filled(fc.uint8Array({ minLength: 1, maxLength: 40 })),
    }),
  );
  const exchange = fc.record({
    hasCredential: fc.boolean(),
    method: fc.constantFrom("GET", "HEAD", "POST"),
    segments: fc.array(word, { maxLength: 3 }),
    query: fc.webQueryParameters(),
    headers: extraHeaders,
    sent: content,
    isUploadChunked: fc.boolean(),
    status: fc.constantFrom(200, 201, 404, 418, 500),
    statusText: fc.constantFrom(undefined, "Fine Thanks"),
    replyHeaders: extraHeaders,
    etag: fc.option(word),
    replied: content,
    coding: fc.option(fc.constantFrom(...Object.keys(COMPRESSORS)), { freq: 2 }),
    pieces: fc.integer({ min: 1, max: 4 }),
    hasLength: fc.boolean(),
  });

  /** What must be the same at either end. The rest is about one connection, or is the gateway's to set. */
  const endToEnd = ({ connection, "keep-alive": _, "transfer-encoding": __, ...rest }) => rest;
  const arrived = ({ method, path, body, headers }) => {
    const { host, authorization, "accept-encoding": _, "content-length": __, ...rest } = endToEnd(headers);
    return { method, path, body: sha256(body), headers: rest };
  };

  test("arrive through the gateway as they do directly", async () => {
    for (const { host } of [keyed, open]) {
      const files = {
        "SKILL.md": `---\nname: ${host}\nhosts: [${host}]\n---\n`,
        "read.md": '---\noperation: read\nread: ["POST /r", "POST /r/{rest...}"]\n---\n',
      };
      await plane.ops.change("skill.publish", { files });
    }
    const property = fc.asyncProperty(exchange, async (given) => {
      const { method, sent, replied, coding, etag } = given;
      const service = given.hasCredential ? keyed : open;
      const body = coding ? COMPRESSORS[coding](replied.body) : replied.body;
      // Without a length or a validator, a reply is taken for a stream, which is decoded if it is slow.
      const hasLength = given.hasLength || coding !== null;
      service.upstream.handler = (_call, response) => {
        response.writeHead(given.status, given.statusText, {
          ...given.replyHeaders,
          "content-type": replied.type,
          date: "Tue, 05 Jan 2027 10:00:00 GMT",
          ...(etag && { etag: `"${etag}"` }),
          ...(coding && { "content-encoding": coding }),
          ...(hasLength && { "content-length": body.length }),
        });
        const step = Math.ceil(body.length / given.pieces);
        for (let at = 0; at < body.length; at += step) response.write(body.subarray(at, at + step));
        response.end();
      };
      const path = `${["/r", ...given.segments].join("/")}?${given.query}`;
      const upload = {
        "content-type": sent.type,
        ...(given.isUploadChunked && { "transfer-encoding": "chunked" }),
      };
      const options =
        method === "POST"
          ? { method, body: sent.body, headers: { ...given.headers, ...upload } }
          : { method, headers: given.headers };
      const seen = ({ status, headers, bytes }) => ({
        status,
        headers: {
          ...endToEnd(headers),
          ...(!hasLength && { "content-length": "any" }),
          "outturn-plane": "any",
        },
        body: sha256(bytes),
        call: arrived(service.upstream.calls.pop()),
      });
      const direct = seen(await http(service.upstream.url, path, options));
      expect(seen(await service.call(path, options))).toEqual(direct);
    });
    await fc.assert(property, { seed: 16, numRuns: 200 });
  });
});

describe("a reply", () => {
  test("that was altered says so and loses its validators, small, large or compressed", async () => {
    const validators = {
      etag: '"1"',
      "last-modified": "then",
      "content-md5": "x",
      "content-type": "text/plain",
    };
    for (const [headers, body] of [
      [{}, SECRET],
      [{}, `${"a ".repeat(MIB)}${SECRET}`],
      [{ "content-encoding": "zstd" }, zstdCompressSync(SECRET)],
      [{ "content-encoding": "UTF-8" }, SECRET],
      [{ "content-encoding": "aws-chunked" }, SECRET],
    ]) {
      const reply = await answered(keyed, { ...validators, ...headers }, body);
      expect([reply.status, reply.text.slice(-10), reply.headers["outturn-redacted"]]).toEqual([
        200,
        "«redacted»",
        "body",
      ]);
      expect(Object.keys(reply.headers).join()).not.toMatch(/etag|modified|md5|content-encoding/);
    }
    expect((await answered(keyed, { "x-echo": SECRET, etag: '"1"' }, "")).headers).toMatchObject({
      "outturn-redacted": "headers",
      etag: '"1"',
    });
  });

  test("that streams says in a trailer that it was altered", async () => {
    keyed.upstream.handler = (_call, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n");
      setTimeout(() => response.end(`data: ${SECRET}\n\n`), 20);
    };
    const call = await openCall(plane, keyed.prefix, keyed.turn.turn_token);
    await call.rest;
    expect([call.received, call.reply.trailers]).toEqual([
      "data: 1\n\ndata: «redacted»\n\n",
      { "outturn-redacted": "body" },
    ]);
  });

  test("cannot carry the secret in a gzip header", async () => {
    const plain = gzipSync("hello");
    plain[3] = 8;
    const named = Buffer.concat([plain.subarray(0, 10), Buffer.from(`${SECRET}\0`), plain.subarray(10)]);
    expect((await answered(keyed, { "content-encoding": "gzip" }, named)).text).toBe("hello");
  });

  test("cannot carry the secret after the end of its compressed stream", async () => {
    const hidden = `${"a ".repeat(200)}${SECRET}`;
    for (const [coding, ...pieces] of [
      ["gzip", gzipSync("hello"), Buffer.of(0), gzipSync(hidden)],
      ["deflate", deflateSync("hello"), deflateSync(hidden)],
      ["br", brotliCompressSync("hello"), brotliCompressSync(hidden)],
    ])
      expect((await answered(keyed, { "content-encoding": coding }, Buffer.concat(pieces))).text).toBe(
        "hello",
      );
  });

  test("keeps a file name that is not ASCII", async () => {
    const value = Buffer.from('attachment; filename="日本 résumé.pdf"').toString("latin1");
    open.upstream.handler = (_call, { socket }) =>
      socket.end(
        `HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\nContent-Disposition: ${value}\r\n\r\nok`,
        "latin1",
      );
    expect((await open.call()).headers["content-disposition"]).toBe(value);
  });

  test("that cannot be decoded keeps its bytes and its label, if no credential is attached", async () => {
    const slice = gzipSync(randomBytes(1000)).subarray(100);
    for (const [status, coding] of [
      [206, "gzip"],
      [200, "compress"],
    ]) {
      open.upstream.handler = (_call, response) => {
        response.writeHead(status, { "content-encoding": coding }).write(slice.subarray(0, 10));
        setTimeout(() => response.end(slice.subarray(10)), 100);
      };
      expect(await open.call()).toMatchObject({
        status,
        bytes: slice,
        headers: { "content-encoding": coding },
      });
    }
  });

  test("that is an archive under its own coding keeps its bytes, at any size", async () => {
    for (const size of [1000, 9 * MIB]) {
      const archive = gzipSync(randomBytes(size), { level: 1 });
      const headers = { "content-encoding": "gzip", "content-type": "application/octet-stream" };
      expect(sha256((await answered(open, headers, archive)).bytes)).toBe(sha256(archive));
    }
  });

  test("that is a large download keeps its length and validators, and is cut before a secret", async () => {
    const [file, headers] = [randomBytes(9 * MIB), { "content-type": "application/zip", etag: '"1"' }];
    const reply = await answered(keyed, headers, file);
    expect([sha256(reply.bytes), reply.headers.etag, reply.headers["content-length"]]).toEqual([
      sha256(file),
      '"1"',
      `${9 * MIB}`,
    ]);
    await expect(answered(keyed, headers, Buffer.concat([file, Buffer.from(SECRET)]))).rejects.toThrow(
      "aborted",
    );
  });

  test("may have headers as long as curl takes, and a call a long query", async () => {
    open.upstream.handler = (_call, response) => response.setHeader("x-long", "a".repeat(60_000)).end();
    const { reply } = await openCall(plane, open.prefix, open.turn.turn_token, { maxHeaderSize: MIB });
    expect(reply.headers["x-long"]).toHaveLength(60_000);
    open.upstream.handler = (_call, response) => response.end();
    expect((await open.call(`/?q=${"a".repeat(40_000)}`)).status).toBe(200);
  });
});

describe("a range, with a credential attached,", () => {
  const ranged = (range, body, more) =>
    answered(keyed, { etag: '"1"', "content-type": "application/zip" }, body, {
      headers: { range, ...more },
    });

  test("R2 is cut from the redacted whole", async () => {
    const whole = Buffer.from("a «redacted» z");
    const bytes = [];
    for (let at = 0; at < whole.length; at++)
      bytes.push((await ranged(`bytes=${at}-${at}`, `a ${SECRET} z`)).bytes);
    expect(Buffer.concat(bytes)).toEqual(whole);
    expect(keyed.upstream.calls.at(-1).headers).not.toHaveProperty("range");
  });

  test("resumes a download, and follows HTTP at the edges", async () => {
    const file = randomBytes(9 * MIB);
    for (const [range, start, end] of [
      ["bytes=9000000-", 9_000_000],
      ["bytes=100-199", 100, 200],
      ["bytes=-10", -10],
    ]) {
      const reply = await ranged(range, file, { "if-range": '"1"' });
      expect([reply.status, sha256(reply.bytes)]).toEqual([206, sha256(file.subarray(start, end))]);
    }
    const text = { "content-type": "text/csv" };
    const last = await answered(keyed, text, `${"a,b\n".repeat(2.1 * MIB)}end`, {
      headers: { range: "bytes=-3" },
    });
    expect([last.status, last.text]).toEqual([206, "end"]);
    expect(await ranged("bytes=10-", "short")).toMatchObject({
      status: 416,
      headers: { "content-range": "bytes */5" },
    });
    expect(await ranged("bytes=1-", "short", { "if-range": '"0"' })).toMatchObject({
      status: 200,
      text: "short",
    });
    expect(await ranged("lines=1-", "short")).toMatchObject({ status: 200, text: "short" });
  });
});

describe("cookies", () => {
  const SESSION = "sessionid=0f3a9c1d77e2b8450f3a";
  const SET = { "set-cookie": ["lb=node7; Path=/; Secure", `${SESSION}; Path=/app; HttpOnly`] };
  const jarOf = ({ headers }) => headers["set-cookie"].map((line) => line.split(";")[0]).join("; ");

  test("that a host set go back to it, and to no other host", async () => {
    const reply = await answered(open, SET, "");
    expect(reply.headers["set-cookie"][0]).toBe(`lb=node7; Path=${open.prefix}/`);
    const headers = { cookie: jarOf(reply) };
    expect(await codeOf(open.call("/", { headers }))).toBe("allowed");
    expect(open.upstream.calls.at(-1).headers.cookie).toBe(`lb=node7; ${SESSION}`);
    expect(await codeOf(keyed.call("/", { headers }))).toBe("credential_header_refused");
    const swapped = { cookie: headers.cookie.replace(SESSION, `${SESSION}x`) };
    expect(await codeOf(open.call("/", { headers: swapped }))).toBe("credential_header_refused");
  });

  test("of a session that the credential earned never reach the agent", async () => {
    const reply = await answered(keyed, SET, "");
    expect([jarOf(reply), reply.headers["outturn-redacted"]]).toEqual(["lb=node7", "headers"]);
    expect(await codeOf(keyed.call("/", { headers: { cookie: jarOf(reply) } }))).toBe("allowed");
  });
});

test("an offer to upgrade is dropped, and the call answered", async () => {
  for (const offer of [
    { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABkAAQAoAAAAAIAAAAA" },
    { connection: "Upgrade", upgrade: "TLS/1.2" },
  ]) {
    expect((await answered(open, {}, "ok", { headers: offer })).text).toBe("ok");
    expect(Object.keys(open.upstream.calls.at(-1).headers).join()).not.toMatch(/upgrade|http2/);
  }
});

test("stalled readers of a tiny brotli reply hold up nobody, and hold no decoded body", async () => {
  const bomb = brotliCompressSync(Buffer.alloc(4 * MIB, "a "), { params: { 1: 4, 2: 24 } });
  await answered(keyed, { "content-encoding": "br", "content-type": "text/plain" }, bomb);
  const headers = { authorization: `Bearer ${keyed.turn.turn_token}` };
  const readers = Array.from({ length: 6 }, () =>
    request(plane.gatewayUrl + keyed.prefix, { headers, agent: false }).end(),
  );
  const replies = await Promise.all(readers.map((reader) => once(reader, "response")));
  expect(replies.map(([reply]) => reply.headers["content-length"])).toEqual(
    readers.map(() => `${bomb.length}`),
  );
  for (const reader of readers) reader.destroy();
});

test("an agent whose streams hold all its decoders holds up no other agent, and a freeze stops its waiting call", async () => {
  const greedy = await plane.addService({ rule: { http: true } });
  greedy.upstream.handler = (_call, response) =>
    response.writeHead(200, { "content-type": "text/event-stream", "content-encoding": "br" }).flushHeaders();
  const streams = await Promise.all(
    [1, 2, 3].map(() => openCall(plane, greedy.prefix, greedy.turn.turn_token)),
  );
  const small = (service) => answered(service, { "content-encoding": "br" }, brotliCompressSync("hello"));
  const waiting = small(greedy);
  expect((await small(keyed)).status).toBe(200);
  await plane.ops.run(["freeze", "--agent", greedy.agent.name, "--reason", "drill"]);
  expect(await Promise.all(streams.map(({ rest }) => rest))).toEqual(["cut", "cut", "cut"]);
  expect(await codeOf(waiting)).toBe("frozen");
});
