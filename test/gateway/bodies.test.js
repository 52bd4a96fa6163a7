import { createHash, randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { Spool } from "../../src/lib/gateway/spool.ts";
import { scratchFolder } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked, cardOf } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

const MIB = 1024 * 1024;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const typed = (type, more) => ({ headers: { "content-type": type, connection: "keep-alive", ...more } });

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

describe("the redaction marker", () => {
  test("R1 is refused in a write, however it is spelled, with a way forward", async () => {
    const { post, tool, upstream } = await addGatedService(plane);
    const settings = JSON.stringify({ theme: "dark", password: "«redacted»" });
    const base64 = (text) => Buffer.from(text).toString("base64");
    const calls = [
      post("/notes", settings, typed("application/json")),
      post("/notes", '{"password":"\\u00abredacted\\u00BB"}', typed("application/json")),
      post("/notes", gzipSync(settings), typed("application/json", { "content-encoding": "gzip" })),
      post(
        "/notes",
        gzipSync(`${" ".repeat(9 * MIB)}«redacted»`),
        typed("text/csv", { "content-encoding": "gzip" }),
      ),
      post("/notes", "password=%C2%ABredacted%C2%BB", typed("application/x-www-form-urlencoded")),
      post("/notes", "<p>&laquo;redacted&#187;</p>", typed("text/xml")),
      post("/notes", Buffer.from(settings, "latin1")),
      post("/notes", Buffer.from(settings, "utf16le")),
      post("/notes?password=%C2%ABredacted%C2%BB", {}),
      post("/notes", Buffer.concat([Buffer.alloc(9 * MIB - 5), Buffer.from("«redacted»")])),
      ...["", "a", "ab"].map((start) =>
        post("/notes", { content: base64(start + settings).replace(/.{12}/g, "$&\n") }),
      ),
      tool("note", { text: "password: «redacted»" }),
    ];
    const replies = await Promise.all(calls);
    expect(replies.map(({ json }) => json.code)).toEqual(calls.map(() => "redacted_value"));
    expect(replies[0].text).toContain("leave that value out");
    expect(upstream.calls).toEqual([]);
  });

  test("passes in a read, and the plain word passes anywhere", async () => {
    const { post } = await addGatedService(plane);
    expect(await codeOf(post("/search", { q: "«redacted»" }))).toBe("allowed");
    expect(await codeOf(post("/notes", { text: "«a» redacted [redacted] «b»" }))).toBe("approval_required");
  });
});

describe("a large write", () => {
  test("is bound by its hash, and arrives whole", async () => {
    const { post, upstream } = await addGatedService(plane);
    const file = randomBytes(12 * MIB);
    const upload = (bytes, headers) => post("/notes", bytes, typed("application/octet-stream", headers));
    const id = await asked(upload(file));
    expect(await cardOf(plane.ops, id)).toContain(sha256(file).slice(0, 16));
    await approve(plane.ops, id);
    expect(await asked(upload(Buffer.concat([file.subarray(1), Buffer.from("x")])))).not.toBe(id);
    expect((await upload(file, { "transfer-encoding": "chunked" })).status).toBe(200);
    expect(upstream.calls.map(({ body }) => sha256(body))).toEqual([sha256(file)]);
    expect(readdirSync(plane.data).join()).not.toContain("spool");
  });

  test("in a form keeps its approval under a new boundary, and shows its small fields", async () => {
    const { post, upstream } = await addGatedService(plane);
    const form = new FormData();
    const file = randomBytes(9 * MIB);
    form.set("purpose", "quarterly numbers");
    form.set("file", new Blob([file]), "data.bin");
    const upload = async () => {
      const encoded = new Response(form);
      return post(
        "/notes",
        Buffer.from(await encoded.arrayBuffer()),
        typed(encoded.headers.get("content-type")),
      );
    };
    const id = await asked(upload());
    const card = await cardOf(plane.ops, id);
    expect([card.includes("quarterly numbers"), card.includes(sha256(file).slice(0, 16))]).toEqual([
      true,
      true,
    ]);
    await approve(plane.ops, id);
    expect((await upload()).status).toBe(200);
    expect(upstream.calls[0].body.includes(file)).toBe(true);
  });

  test("is refused if its gate must read it, or at once if it is over 2 GiB", async () => {
    const { post } = await addGatedService(plane);
    expect(await codeOf(post("/charges", { note: "x".repeat(9 * MIB) }, typed("application/json")))).toBe(
      "too_large",
    );
    const reply = await post("/notes", "x", typed("text/plain", { "content-length": 2048 * MIB + 1 }));
    expect([reply.status, reply.text.includes("2 GiB")]).toEqual([413, true]);
  });

  test("stays out of the disk reserve", async () => {
    const spool = new Spool(scratchFolder(), Number.MAX_SAFE_INTEGER);
    await expect(spool.open(MIB)).rejects.toThrow("too little disk space");
  });
});

describe("a read", () => {
  test("R4 whose body overrides its method asks, under the gate of that method", async () => {
    const { post, upstream } = await addGatedService(plane);
    const multipart = '--b\r\nContent-Disposition: form-data; name="_method"\r\n\r\nDELETE\r\n--b--\r\n';
    const calls = [
      post("/search", { q: "x", _method: "DELETE" }),
      post("/search", '{"\\u005fMethod":"DELETE"}', typed("application/json")),
      post("/search", { pad: "x".repeat(200_000), _method: "DELETE" }),
      post("/search", "q=x&%5Fmethod=DELETE", typed("application/x-www-form-urlencoded")),
      post("/search", "_method=DELETE"),
      post("/search", "_method=DELETE", typed("application/x-www-form-urlencoded; x=json; y=multipart")),
      post("/search", multipart.replaceAll("--b", "--json"), typed("multipart/form-data; boundary=json")),
      post(
        "/search",
        `--b\r\nContent-Disposition: form-data; name="q"\r\n\r\na name=x\r\n${multipart}`,
        typed("multipart/form-data; boundary=b"),
      ),
      post("/search", Buffer.from('{"_method":"DELETE","q":"\xff"}', "latin1"), typed("application/json")),
      post("/search", Buffer.from('\ufeff{"_method":"DELETE"}', "utf16le"), typed("application/json")),
      post("/search", multipart, typed("multipart/form-data; boundary=b")),
      post(
        "/search",
        zstdCompressSync('{"_method":"PUT"}'),
        typed("application/json", { "content-encoding": "zstd" }),
      ),
    ];
    expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => "approval_required"));
    expect(upstream.calls).toEqual([]);
    expect(await codeOf(post("/search", { q: "a&_method=DELETE", filter: { _method: "GET" } }))).toBe(
      "allowed",
    );
  });

  test("by GET with a body asks, unless its skill declares it", async () => {
    const { call, files, upstream } = await addGatedService(plane);
    const body = '{"query":{"match_all":{}}}';
    const search = () =>
      call("/logs/_search", { body, ...typed("application/json", { "content-length": body.length }) });
    expect(await codeOf(search())).toBe("approval_required");
    const declared = { ...files, "logs.md": "---\noperation: logs\nread: GET /logs/_search\n---\n" };
    await plane.ops.change("skill.publish", { files: declared });
    expect(await codeOf(search())).toBe("allowed");
    expect(upstream.calls.map((arrived) => [arrived.method, `${arrived.body}`])).toEqual([["GET", body]]);
  });

  test("is a write exactly when its body meets a condition of its operation", async () => {
    const { post, files } = await addGatedService(plane);
    const page =
      '---\noperation: ask\nread: POST /ask\nunless: [store, "tools[].type!=function", mode=w*]\n---\n';
    await plane.ops.change("skill.publish", { files: { ...files, "ask.md": page } });
    const body = fc.record(
      {
        before: fc.jsonValue({ maxDepth: 3 }),
        store: fc.constantFrom(false, null, "", true),
        tools: fc.array(
          fc.record({
            type: fc.constantFrom("function", "function", "mcp"),
            inner: fc.constant({ type: "x" }),
          }),
          { maxLength: 2 },
        ),
        mode: fc.constantFrom("read", "fast", "Write"),
        after: fc.constant({ store: true }),
      },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(body, async (sent) => {
      const isWrite =
        sent.store === true || sent.mode === "Write" || sent.tools?.some(({ type }) => type === "mcp");
      expect(await codeOf(post("/ask", sent))).toBe(isWrite ? "approval_required" : "allowed");
    });
    await fc.assert(property, { seed: 16, numRuns: 60 });
    for (const text of ['{"STORE":true}', '{"store":true,"store":false}', "{store:true}"])
      expect(await codeOf(post("/ask", text, typed("application/json"))), text).not.toBe("allowed");
  });
});
