import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readJson, writeJson } from "../../../src/lib/enforce/mcp/json.ts";
import { Sanitizer } from "../../../src/lib/enforce/mcp/sanitizer.ts";
import { linesOf } from "../../../src/lib/files/lines.ts";
import { Redactor } from "../../../src/lib/redact/redactor.ts";

const SEEDED = { seed: 5, numRuns: 200 };

test("any JSON is written back as it was read", async () => {
  const holds = (text) => void expect(writeJson(readJson(text, { lenient: true }))).toBe(text);
  await fc.assert(fc.property(fc.json({ stringUnit: "binary" }), holds), SEEDED);
  holds('{"__proto__":{"method":"ping"},"n":[-0,1E2,0.10,18446744073709551615]}');
  holds('["1.0","\\\\",1.0,"\\"1.0",{"1.0":-1e400}]');
  for (const text of ["{1.0:2}", "{1.0 :2}", "[01.0]", "[1.0.0]", '["1.0]', "1.0 1.0"])
    expect(readJson(text, { lenient: true })).toBeUndefined();
});

test("rows that will be cut are never redacted", () => {
  const redactor = new Redactor();
  const read = vi.spyOn(redactor, "text");
  const result = { structuredContent: { rows: Array(100_000).fill("a row") } };
  const cleaned = new Sanitizer(redactor, 1024).message(
    { jsonrpc: "2.0", id: 1, result },
    { method: "tools/call" },
  );
  expect(cleaned.result._meta["outturn/more"]).toContain("there is more");
  expect(read.mock.calls.length).toBeLessThan(1000);
});

test("lines are the same however the bytes arrive", async () => {
  const lines = fc.array(fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text)));
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 9 }), async (sent, size) => {
    const bytes = Buffer.from(sent.join("\r\n"));
    const chunks = [];
    for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
    const read = [];
    for await (const { text } of linesOf(Readable.from(chunks))) read.push(text);
    expect(read).toEqual(sent);
  });
  await fc.assert(property, SEEDED);
});

test("a result of any shape is bounded, and no part of a secret is left where it was cut", async () => {
  const secret = 'CANARY "quoted" \\ value';
  const cleaner = new Sanitizer(new Redactor([secret]), 1024);
  const property = fc.property(fc.jsonValue(), fc.integer({ min: 0, max: 1100 }), (value, padding) => {
    const text = `${" ".repeat(padding)}${secret} ${JSON.stringify({ secret })}`;
    const wide = Object.fromEntries(
      Array.from({ length: 400 }, (_, key) => [`${key} ${secret}`, [value, text]]),
    );
    const result = { content: [{ type: "text", text }], structuredContent: wide };
    const sent = writeJson(cleaner.message({ jsonrpc: "2.0", id: 1, result }, { method: "tools/call" }));
    expect(sent).not.toContain("CAN");
    expect(sent).toContain("there is more");
    expect(sent.length).toBeLessThan(8 * 1024);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 30 });
});
