import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { draftFromOpenApi } from "../../src/lib/skills/import/openapi.ts";
import { startEgressPlane } from "../support/egress.js";
import { deny, showRequest } from "../support/gates.js";
import { writesOf } from "../support/openapi-calls.js";
import { describeWithVectors, readVector } from "../support/vectors.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

/** Sends every write of the document through its imported skill, and lists those that miss their gate. */
async function missesOf(document) {
  const service = await plane.addService();
  const { files } = draftFromOpenApi(JSON.stringify(document), {
    name: service.agent.name,
    host: service.host,
  });
  await plane.ops.change("skill.publish", { files, turn_writes_on: true });
  const calls = [...new Map(writesOf(document).map((call) => [JSON.stringify(call), call])).values()];
  expect(calls).not.toEqual([]);
  const misses = [];
  for (const { operationId, path, ...options } of calls) {
    const reply = await service.call(path, options);
    if (reply.status !== 428) {
      misses.push(`${options.method} ${path}: ${reply.text}`);
      continue;
    }
    const request = await showRequest(plane.ops, reply.json.approval);
    if (!JSON.stringify(request).includes(`"operation":"${operationId}"`))
      misses.push(`${options.method} ${path} has no gate`);
    await deny(plane.ops, reply.json.approval);
  }
  expect(service.upstream.calls).toEqual([]);
  return misses;
}

describeWithVectors("every write of a published document reaches its gate", () => {
  test.each(["petstore-3.0.yaml", "adyen-transfers-v4.json", "twilio-voice-v1.json"])("%s", async (file) => {
    expect(await missesOf(parse(readVector(`openapi/${file}`)))).toEqual([]);
  });
});

test("lists, slashes and fields with similar names reach their gates", async () => {
  const text = { type: "string" };
  const list = { type: "array", items: text };
  const inPath = (name, more) => ({ name, in: "path", required: true, schema: text, ...more });
  const bodyOf = (type, properties) => ({
    content: { [type]: { schema: { properties, required: Object.keys(properties) } } },
  });
  const post = (operationId, parameters, requestBody) => ({ post: { operationId, parameters, requestBody } });
  const slashes = { "x-multi-segment": true };
  const paths = {
    "/query": post("query", [
      { name: "id", in: "query", schema: list },
      { name: "tag", in: "query", schema: { anyOf: [list, { type: "null" }] } },
    ]),
    "/form": post("form", [], bodyOf("application/x-www-form-urlencoded", { Event: list, Url: text })),
    "/variables/{name}": post("rename", [inPath("name")], bodyOf("application/json", { name: text })),
    "/teams/{team_id}": post("move", [inPath("team_id")], bodyOf("application/json", { teamId: text })),
    "/twins": post(
      "twins",
      [{ name: "limit", in: "query", required: true, schema: text }],
      bodyOf("application/json", { user_id: text, userId: text, limit: text }),
    ),
    "/files/{path}": post("write", [inPath("path", slashes)]),
    "/branches/{branch}/protection": post("protect", [inPath("branch", slashes)]),
    "/branches/{branch}/protection/admins": post("enforce", [inPath("branch", slashes)]),
  };
  expect(await missesOf({ openapi: "3.1.0", servers: [{ url: "/v1" }], paths })).toEqual([]);
});
