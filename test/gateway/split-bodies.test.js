import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { sha256Hex } from "../../src/lib/base/canonical.ts";
import { readPlaneConfig } from "../../src/lib/files/plane-config.ts";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, showRequest, waitingFrom } from "../support/gates.js";
import { fileWith, serve } from "../support/host.js";
import { freePort } from "../support/postgres.js";

const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 30) };

/** Sizes around those of a socket's read, a TLS record and a stream's buffer. */
const sizes = fc.oneof(
  fc.integer({ min: 1, max: 300 }),
  fc.integer({ min: 16_000, max: 17_000 }),
  fc.integer({ min: 64_000, max: 140_000 }),
  fc.constant(300_000),
);

const splits = fc.record({
  cuts: fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { maxLength: 5 }),
  isChunked: fc.boolean(),
  pauses: fc.boolean(),
});

/** Each gives a body of about `size` bytes. */
const FORMATS = {
  "application/json": (size) => JSON.stringify({ amount: 1900, customer: "c", note: "é".repeat(size >> 1) }),
  "application/x-www-form-urlencoded": (size) => `customer=c&note=${"n".repeat(size)}&amount=1900`,
  "application/octet-stream": (size) => Array.from({ length: size }, (_, at) => (at * 7) % 251),
};

/** Starts a second gateway on the plane's data, which ends TLS itself, and gives its port. */
async function serveGatewayWithTls({ data, authority }) {
  const { cert, key } = authority.issue();
  const tls = { tls_cert: fileWith(cert), tls_key: fileWith(key), gateway_port: await freePort() };
  writeFileSync(join(data, "plane.json"), JSON.stringify({ ...readPlaneConfig(data), ...tls }));
  const outbound = { caFile: authority.caFile, resolver: async () => ["127.0.0.1"], env: {} };
  await serve(data, { roles: ["gateway"], outbound });
  return tls.gateway_port;
}

describe.for(["http", "https"])("over %s", (scheme) => {
  let [plane, books, port] = [];

  beforeAll(async () => {
    plane = await startEgressPlane();
    books = await addGatedService(plane);
    port = Number(new URL(plane.gatewayUrl).port);
    if (scheme === "https") port = await serveGatewayWithTls(plane);
  });

  /** Writes a POST in pieces, cut anywhere in its headers, its body or the framing of its chunks. */
  async function post(path, type, body, { cuts, isChunked, pauses }, { missing = 0 } = {}) {
    const at = (length) => [0, ...cuts.map((cut) => Math.floor(cut * length)).sort((a, b) => a - b), length];
    const piecesOf = (bytes) =>
      at(bytes.length)
        .flatMap((end, index, all) => (index > 0 ? [bytes.subarray(all[index - 1], end)] : []))
        .filter((piece) => piece.length > 0);
    const framed = isChunked
      ? [
          ...piecesOf(body).flatMap((piece) => [`${piece.length.toString(16)}\r\n`, piece, "\r\n"]),
          "0\r\n\r\n",
        ]
      : [body];
    const head = [
      `POST ${path} HTTP/1.1`,
      "host: localhost",
      "connection: close",
      `authorization: Bearer ${books.turn.turn_token}`,
      `content-type: ${type}`,
      isChunked ? "transfer-encoding: chunked" : `content-length: ${body.length}`,
    ];
    const bytes = Buffer.concat([`${head.join("\r\n")}\r\n\r\n`, ...framed].map((part) => Buffer.from(part)));
    const place = { host: "127.0.0.1", port, noDelay: true };
    const socket = scheme === "https" ? connectTls({ ...place, ca: plane.authority.ca }) : connect(place);
    await once(socket, scheme === "https" ? "secureConnect" : "connect");
    const reply = text(socket);
    for (const piece of piecesOf(bytes.subarray(0, bytes.length - missing))) {
      socket.write(piece);
      await (pauses ? sleep(2) : nextTurn());
    }
    if (missing > 0) socket.end();
    const [, status, json] = /^HTTP\/1.1 (\d+)[^{]*(\{.*\})?/s.exec(await reply) ?? [];
    return { status: Number(status), json: json && JSON.parse(json) };
  }

  test("B1 a write that arrives in pieces is whole on its card and at its host", () =>
    fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...Object.keys(FORMATS)),
        sizes,
        splits,
        splits,
        async (type, size, first, second) => {
          const body = Buffer.from(FORMATS[type](size));
          const path = books.prefix + (type.endsWith("stream") ? "/notes" : "/charges");
          const asking = await post(path, type, body, first);
          expect(asking.status).toBe(428);
          const shown = (await showRequest(plane.ops, asking.json.approval)).effect.change.body;
          expect(shown.sha256 ?? sha256Hex(shown.text)).toBe(sha256Hex(body));
          await approve(plane.ops, asking.json.approval);
          expect((await post(path, type, body, second)).status).toBe(200);
          expect(sha256Hex(books.upstream.calls.at(-1).body)).toBe(sha256Hex(body));
        },
      ),
      RUNS,
    ));

  test("B1 a route reads the whole of a body that arrives in pieces", () =>
    fc.assert(
      fc.asyncProperty(sizes, splits, async (size, split) => {
        const check = { arguments: { query: "q".repeat(size) }, tool: `${books.skill}_search` };
        const reply = await post(
          "/turn/check",
          "application/json",
          Buffer.from(JSON.stringify(check)),
          split,
        );
        expect(reply).toMatchObject({ status: 200, json: { allowed: true, kind: "read" } });
      }),
      RUNS,
    ));

  test.for([false, true])(
    "B1 a write that is cut short reaches no card or host (chunked: %s)",
    async (isChunked) => {
      const waitingBefore = (await waitingFrom(plane.ops, books)).map(({ id }) => id);
      const sent = books.upstream.calls.length;
      const [type, split] = ["application/x-www-form-urlencoded", { cuts: [0.9], isChunked, pauses: true }];
      const send = (options) =>
        post(
          `${books.prefix}/charges`,
          type,
          Buffer.from(`customer=${isChunked}&amount=1900`),
          split,
          options,
        );
      expect((await send({ missing: isChunked ? 9 : 2 })).status).toBe(400);
      const { json } = await send();
      const waiting = (await waitingFrom(plane.ops, books)).map(({ id }) => id);
      expect(waiting.filter((id) => !waitingBefore.includes(id))).toEqual([json.approval]);
      expect(books.upstream.calls).toHaveLength(sent);
    },
  );
});
