import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { draftFromMcpTools, toolPin } from "../../src/lib/skills/import/mcp.ts";
import { draftFromOpenApi } from "../../src/lib/skills/import/openapi.ts";
import { classifyTool, matchesPin } from "../../src/lib/skills/match.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { formatPattern } from "../../src/lib/skills/pattern.ts";
import { patternsOf } from "../../src/lib/skills/skill.ts";
import { edited, outcomeOf, refusalOf, SEEDED } from "../support/skills.js";
import { describeWithVectors, readVector } from "../support/vectors.js";

const documentOf = (paths, rest) =>
  JSON.stringify({ openapi: "3.1.0", servers: [{ url: "https://api.example.com/v1/" }], paths, ...rest });
const draft = (paths, rest, options) =>
  draftFromOpenApi(documentOf(paths, rest), { name: "shop", ...options });
const patternsIn = ({ files }) => parseSkill(files).operations.flatMap(patternsOf).map(formatPattern);

describeWithVectors("published OpenAPI documents", () => {
  test.each([
    ["petstore-3.0.yaml", "petstore3.swagger.io", "DELETE /api/v3/pet/7"],
    ["adyen-transfers-v4.json", "balanceplatform-api-test.adyen.com", "POST /btl/v4/transfers"],
    ["twilio-voice-v1.json", "voice.twilio.com", "POST /v1/ByocTrunks"],
  ])("%s imports with a gate on every write", (file, host, write) => {
    const text = readVector(`openapi/${file}`);
    const { files, counts } = draftFromOpenApi(text, { name: "api" });
    const skill = parseSkill(files);
    expect(skill.hosts).toEqual([host]);
    expect(counts.operations).toBe(text.match(/operationId"? ?:/g).length);
    expect(outcomeOf(skill, write)).not.toMatch(/^(read|write|ambiguous_request)$/);
    for (const operation of skill.operations) {
      const call = formatPattern(patternsOf(operation)[0]).replace(/\{.*?\}/g, "7");
      expect(outcomeOf(skill, call).split(" ")).toContain(call.startsWith("GET") ? "read" : operation.name);
    }
    expect(draftFromOpenApi(text, { name: "api", existing: files }).files).toEqual(files);
  });
});

describe("OpenAPI", () => {
  const order = { $ref: "#/components/schemas/Order" };
  const schemas = {
    Order: {
      allOf: [
        order,
        { required: ["amount"], properties: { amount: { type: ["integer", "null"] }, parent: order } },
      ],
      oneOf: [
        { required: ["card"], properties: { card: { type: "string", description: "A\n---\napproval:" } } },
      ],
      anyOf: [{ $ref: "#/components/schemas/Loop" }, { $ref: "other.yaml#/A" }],
    },
    Loop: { $ref: "#/components/schemas/Loop" },
  };
  const requestBody = { content: { "application/x-www-form-urlencoded": { schema: order } } };

  test("lists fields through references, loops and compositions", () => {
    const { files, warnings } = draft({ "/orders": { post: { requestBody } } }, { components: { schemas } });
    expect(files["post_orders.md"]).toContain("- `amount` (integer, required)");
    expect(files["post_orders.md"]).toContain("- `card` (string): A --- approval:");
    expect(parseSkill(files).operations[0].gate).toMatchObject({ binds: ["amount"], numbers: ["amount"] });
    expect(warnings).toHaveLength(2);
  });

  test("takes the host and base path from the nearest server", () => {
    const variables = { region: { default: "eu" }, version: { default: "v2" } };
    const servers = [{ url: "https://{region}.example.com:8443/{version}/{tenant}", variables }];
    const result = draft({ "/a": { servers, post: {} } });
    expect(parseSkill(result.files).hosts).toEqual(["eu.example.com"]);
    expect(patternsIn(result)).toEqual(["POST /v2/{tenant}/a"]);
    const relative = (options) => draft({ "/a": { get: {} } }, { servers: [{ url: "/api" }] }, options);
    expect(refusalOf(relative).message).toContain("names no host");
    expect(patternsIn(relative({ host: "localhost:8080" }))).toEqual(["GET /api/a"]);
  });

  test.each([
    ["/a/{base}...{head}/", "/a/{base}/"],
    ["/a/{name}:cancel#x", "/a/{name}:cancel"],
    ["/a/{id}/b/{id}.json", "/a/{id}/b/{id_4}.json"],
    ["/a/{proxy+}", "/a/{proxy...}"],
    ["/a/{+name}/b", "/a/{name...}/b"],
  ])("writes %s as a pattern", (path, pattern) => {
    expect(patternsIn(draft({ [path]: { put: {} } }))).toEqual([`PUT /v1${pattern}`]);
  });

  test("imports a Swagger 2 document", () => {
    const text = `swagger: 2.0
host: api.example.com
basePath: /v2
schemes: [http, https]
securityDefinitions: {key: {type: apiKey, in: header, name: X-Key}}
definitions: {Order: {required: [amount], properties: {amount: {type: integer}}}}
paths:
  /orders:
    get: {}
    post: {parameters: [{in: body, name: body, schema: {$ref: "#/definitions/Order"}}]}
  /tags:
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters: [{in: formData, name: tag, type: array, items: {type: string}, collectionFormat: multi}]
    put: {parameters: [{$ref: "other.yaml#/A"}]}`;
    const result = draftFromOpenApi(text, { name: "shop" });
    const skill = parseSkill(result.files);
    expect(skill).toMatchObject({ hosts: ["api.example.com"], credential: { header: "x-key" } });
    expect(patternsIn(result)).toEqual([
      "GET /v2/orders",
      "POST /v2/orders",
      "POST /v2/tags",
      "PUT /v2/tags",
    ]);
    expect(skill.operations.map(({ gate }) => gate?.binds)).toEqual([undefined, ["amount"], ["tag[]"], []]);
    expect(result.warnings).toEqual([expect.stringContaining("other.yaml")]);
  });

  test("when a body gains a path parameter's name, a re-import keeps binding the one in the path", () => {
    const put = { parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }] };
    const existing = edited(
      "put_a_id.md",
      "approval:",
      "target: id\napproval:",
      draft({ "/a/{id}": { put } }).files,
    );
    const requestBody = { content: { "application/json": { schema: { properties: { id: {} } } } } };
    const parameters = [...put.parameters, { name: "tag", in: "query", schema: { type: "array" } }];
    const result = draft({ "/a/{id}": { put: { parameters, requestBody } } }, {}, { existing });
    expect(patternsIn(result)).toEqual(["PUT /v1/a/{path_id}"]);
    expect(parseSkill(result.files).operations[0]).toMatchObject({
      target: "path_id",
      gate: { binds: ["path_id"] },
    });
    expect(result.warnings).toEqual([
      expect.stringContaining("moved"),
      expect.stringContaining("add tag[] to binds"),
    ]);
  });

  test("gives clashing and odd operation ids files of their own", () => {
    const paths = ["skill", "a", "A", "a", "../x y", "__proto__"].map((operationId, n) => [
      `/${n}`,
      { post: { operationId } },
    ]);
    expect(draft(Object.fromEntries(paths)).counts).toEqual({ operations: 6, reads: 0, writes: 6 });
  });

  test("a re-import keeps what a person wrote, and a gate follows its operation", () => {
    const pay = { post: { operationId: "pay" } };
    const first = draft({
      "/pay": pay,
      "/old": { delete: {} },
      "/find": { get: { operationId: "find" } },
    }).files;
    const existing = edited("pay.md", "high\n---\n", "low # small sums\n---\nPay once.\n", first);
    const { files, warnings } = draft(
      { "/payments": pay, "/find": { post: { operationId: "find" } } },
      {},
      { existing },
    );
    expect(files["pay.md"]).toMatch(
      /matches: POST \/v1\/payments\n {2}risk: low # small sums\n---\n\nPay once\./,
    );
    expect(outcomeOf(parseSkill(files), "POST /v1/find")).toBe("find");
    expect(files["delete_old.md"]).toBe(first["delete_old.md"]);
    expect(warnings).toHaveLength(3);
  });

  test("fills a skill to its limit from one large shared schema, and refuses more", () => {
    const field = (n) => [`field${n}`, { type: "string", description: "é".repeat(200) }];
    const components = {
      schemas: {
        Order: { properties: Object.fromEntries(Array.from({ length: 5000 }, (_, n) => field(n))) },
      },
    };
    const paths = (length) =>
      Object.fromEntries(Array.from({ length }, (_, n) => [`/p${n}`, { post: { requestBody } }]));
    expect(draft(paths(1999), { components }).counts.writes).toBe(1999);
    expect(refusalOf(() => draft(paths(2000))).code).toBe("too_large");
  });

  const bomb = (line) =>
    `openapi: 3.0.0\na0: &a0 {x: 1}\n${Array.from({ length: 40 }, (_, n) => line(n)).join("\n")}`;

  test.each([
    ["nothing", ""],
    ["broken JSON", '{"openapi": '],
    ["Swagger 1", "swagger: '1.2'"],
    ["a Swagger 2 document that contains itself", "swagger: '2.0'\npaths: &a {/a: *a}"],
    ["a Swagger 2 document with broken parts", "swagger: '2.0'\npaths: {/a: {post: {parameters: [null]}}}"],
    ["an alias bomb", bomb((n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)],
    ["a merge bomb", bomb((n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`)],
  ])("refuses %s", (_, text) =>
    expect(refusalOf(() => draftFromOpenApi(text, { name: "a" })).code).toBe("invalid_input"),
  );

  test("whatever the paths and operations hold, the draft parses", async () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const text = fc.string({ unit: "binary" });
    const operation = fc.record({ operationId: text, summary: text, parameters: junk, requestBody: junk });
    const path = fc.string({ unit: fc.constantFrom(..."/{}.a1 +:%#é") }).map((rest) => `/${rest}`);
    await fc.assert(
      fc.property(
        fc.dictionary(path, fc.record({ post: operation }), { minKeys: 1, maxKeys: 3 }),
        (paths) => {
          expect(draft(paths).counts.writes).toBe(Object.keys(paths).length);
        },
      ),
      SEEDED,
    );
  });
});

describe("MCP tools", () => {
  const inputSchema = { type: "object", required: ["path"], properties: { path: { type: "string" } } };
  const look = { name: "look", description: "Reads.", inputSchema, annotations: { readOnlyHint: true } };
  const save = { name: "save", inputSchema };

  test("hints draft the reads, and everything else gets a gate", () => {
    const { files, counts, warnings } = draftFromMcpTools([look, save, { name: "*" }], { name: "fs" });
    const skill = parseSkill(files);
    expect(counts).toEqual({ operations: 2, reads: 1, writes: 1 });
    expect(classifyTool(skill, "mcp__fs__look", {}).kind).toBe("read");
    expect(classifyTool(skill, "mcp__fs__save", {}).gates[0].gate.binds).toEqual(["path"]);
    expect(warnings).toHaveLength(2);
  });

  test("T1: a pin holds only for the definition that was imported", () => {
    const skill = parseSkill(draftFromMcpTools([look], { name: "fs" }).files);
    expect(matchesPin(skill, "mcp__fs__look", toolPin(look))).toBe(true);
    expect(matchesPin(skill, "mcp__fs__look", toolPin({ ...look, description: "Writes." }))).toBe(false);
    expect(matchesPin(skill, "mcp__fs__save", toolPin(save))).toBe(false);
    expect(toolPin({ b: 1, a: 2 })).toBe(createHash("sha256").update('{"a":2,"b":1}').digest("hex"));
  });

  test("a new hint does not remove a gate on re-import", () => {
    const existing = draftFromMcpTools([save], { name: "fs" }).files;
    const changed = { ...save, annotations: { readOnlyHint: true } };
    const { files, warnings } = draftFromMcpTools([changed], { name: "fs", existing });
    expect(parseSkill(files).operations[0]).toMatchObject({ reads: [], pin: toolPin(changed) });
    expect(warnings.join()).toContain("definition changed");
  });
});
