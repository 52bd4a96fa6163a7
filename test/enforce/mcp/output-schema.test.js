import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { expect, test } from "vitest";
import { Sanitizer } from "../../../src/lib/enforce/mcp/sanitizer.ts";
import { Redactor } from "../../../src/lib/redact/redactor.ts";
import { R, VENDOR_KEYS } from "../../support/redaction-samples.js";

const KEY = "k8Rw2xQz7LmP0vTn";
const UUID = "3f2b8c1e-7d4a-4b6f-9c2e-1a5d8e7f0b3c";
const url = (password) => ["https:", `//ops:${password}@db.test/app`].join("");

/** The result as the client reads it, and whether the SDK's validator accepts it. */
function relayed(schema, password, required = ["password"]) {
  const row = { type: "object", properties: { password: schema }, required };
  const outputSchema = { type: "object", properties: { rows: { type: "array", items: row } } };
  const validate = new AjvJsonSchemaValidator().getValidator(outputSchema);
  const sent = { content: [], structuredContent: { rows: [{ id: 7, password }] } };
  expect(validate(sent.structuredContent).valid).toBe(true);
  const reply = new Sanitizer(new Redactor(), 4096).message({ id: 1, result: sent }, { outputSchema });
  const { result } = JSON.parse(JSON.stringify(reply));
  return { ...result, fits: validate(result.structuredContent).valid };
}

test.each([
  [{ type: "integer" }, 48151623, 0],
  [{ type: "integer", minimum: 1000 }, 48151623, 1000],
  [{ anyOf: [{ type: "number" }, { type: "null" }] }, 48151623, 0],
  [{ type: "string", format: "uuid" }, UUID, "00000000-0000-0000-0000-000000000000"],
  [{ type: "string", format: "uri" }, url(KEY), url(encodeURIComponent(R))],
  [{ type: "string", pattern: "^ghp_[A-Za-z0-9]{36}$" }, VENDOR_KEYS[3], `ghp_${"0".repeat(36)}`],
  [{ type: "string", minLength: 16, maxLength: 16 }, KEY, "0".repeat(16)],
])("a secret that must fit %j gets a stand-in, which the agent is told of", (schema, secret, standIn) => {
  expect(relayed(schema, secret)).toMatchObject({
    fits: true,
    structuredContent: { rows: [{ id: 7, password: standIn }] },
    content: [{ type: "text", text: expect.stringContaining("/rows/0/password") }],
  });
});

test("the marker stays where it fits, and the result says that it was altered", () => {
  const { structuredContent, content, _meta } = relayed({ type: "string" }, KEY);
  expect(structuredContent.rows).toEqual([{ id: 7, password: R }]);
  expect(content).toEqual([{ type: "text", text: _meta["outturn/redacted"] }]);
});

test("a value that the schema lists is no secret, and the result is unchanged", () => {
  expect(relayed({ enum: ["none", "sha256"] }, "sha256")).toEqual({
    fits: true,
    content: [],
    structuredContent: { rows: [{ id: 7, password: "sha256" }] },
  });
});

test("with no stand-in that fits, an optional member is left out, and a required one withholds the whole", () => {
  const schema = { type: "string", pattern: "^(?=.*\\d)(?=.*[A-Z])\\w{16}$" };
  const optional = relayed(schema, KEY, []);
  expect([optional.fits, optional.structuredContent]).toEqual([true, { rows: [{ id: 7 }] }]);
  const required = relayed(schema, KEY);
  expect([required.isError, required.structuredContent]).toEqual([true, undefined]);
  expect(required.content[0].text).toContain("The call ran.");
});
