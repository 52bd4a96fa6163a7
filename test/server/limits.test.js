import { beforeAll, expect, test } from "vitest";
import { LIMITS } from "../../src/lib/base/limits.ts";
import { startPlane } from "../support/plane.js";
import {
  agentProposes,
  changingNothing,
  expectAllowed,
  expectRefused,
  skillFiles,
} from "../support/refusals.js";

let plane;
let ops;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
});

const post = (path, body, headers) => plane.api(path, { method: "POST", token: ops.token, body, headers });

async function expectProblem(reply, status, code, detail) {
  const { json, headers } = await changingNothing(plane, () => reply);
  expect(headers["content-type"]).toContain("application/problem+json");
  expect(json).toMatchObject({
    status,
    code,
    type: `urn:outturn:error:${code}`,
    detail: expect.stringContaining(detail),
  });
}

test("a body past 1 MiB is refused by name, on the route that takes large skills too", async () => {
  const headers = { "content-type": "application/json", "content-length": LIMITS.apiBodyBytes + 1 };
  await expectProblem(post("/v1/freezes", "", headers), 413, "too_large", "1 MiB");
  const request = { name: "x".repeat(LIMITS.apiBodyBytes) };
  await expectProblem(post("/v1/proposals", { kind: "role.set", request }), 413, "too_large", "1 MiB");
});

test("a skill may pass 1 MiB, and not 2,000 files or 16 MiB", async () => {
  const files = skillFiles("large");
  const withProse = (bytes) => ({
    ...files,
    "SKILL.md": files["SKILL.md"] + `${"x".repeat(1023)}\n`.repeat(bytes / 1024),
  });
  const propose = (all) =>
    post("/v1/proposals", { kind: "skill.publish", request: { files: all }, dry_run: true });
  await expectAllowed(propose(withProse(2 * LIMITS.apiBodyBytes)));
  await expectProblem(propose(withProse(LIMITS.skillBytes)), 413, "too_large", "16 MiB");
  const pages = Array.from({ length: LIMITS.skillFiles }, (_, page) => [`page-${page}.md`, "text"]);
  await expectProblem(propose({ ...files, ...Object.fromEntries(pages) }), 413, "too_large", "files");
});

test.each([
  ["nesting past 64", `{"reason":${"[".repeat(5000)}${"]".repeat(5000)}}`, 413, "too_large", "64 levels"],
  ["a number past 2^53", '{"request":{"id":9007199254740993}}', 400, "invalid_input", "request.id"],
  ["a number past any double", '{"request":{"n":1e400}}', 400, "invalid_input", "request.n"],
  ["half a surrogate pair", '{"request":{"name":"\\ud800"}}', 400, "invalid_input", "request.name"],
  ["a prototype key", '{"request":{"__proto__":{}}}', 400, "invalid_input", "key"],
  ["JSON cut short", '{"kind":', 400, "invalid_input", "not valid JSON"],
  ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), 400, "invalid_input", "not valid UTF-8"],
])("a proposal with %s", (_title, body, status, code, detail) =>
  expectProblem(post("/v1/proposals", body, { "content-type": "application/json" }), status, code, detail),
);

test("an unknown route and a malformed path are problems too", async () => {
  await expectProblem(plane.api("/v2/anything"), 404, "not_found", "/v1/openapi.json");
  await expectProblem(plane.api("/v1/agents/%zz", { token: ops.token }), 400, "invalid_input", "malformed");
});

test("a session holds 100 pending proposals, and an agent's lists come 25 or at most 100 at a time", async () => {
  const turn = await plane.startManagementTurn();
  const files = skillFiles("again");
  const [first] = await Promise.all(
    Array.from({ length: LIMITS.pendingPerSession }, () => agentProposes(plane, turn, files)),
  );
  const oneMore = () => plane.manage(turn, "skills", { method: "POST", body: { files } });
  await expectRefused(plane, "too_many", oneMore);

  await ops.propose("role.set", { name: "clerk" });
  const list = async (query) => (await plane.manage(turn, `queue${query}`)).json;
  expect((await list("")).items).toHaveLength(25);
  const most = await list("?limit=5000");
  expect(most.items).toHaveLength(100);
  expect(await list(`?cursor=${most.next}`)).toMatchObject({ items: [{ state: "pending" }], next: null });

  await ops.call("POST /v1/proposals/{id}/reject", { params: first });
  await expectAllowed(oneMore());
});

test("a setting can shorten a lifetime, and never lengthen it", async () => {
  await expectRefused(plane, "invalid_input", () =>
    ops.propose("setting.set", { key: "turn_ttl", value: "6m" }),
  );
  await ops.change("setting.set", { key: "turn_ttl", value: "90s" });
  const { started_at, expires_at } = await plane.startManagementTurn();
  expect(Date.parse(expires_at) - Date.parse(started_at)).toBe(90_000);
});
