import { once } from "node:events";
import { get } from "node:http";
import { beforeAll, expect, test } from "vitest";
import { MINUTE } from "../../src/lib/base/time.ts";
import { makeGrant, READ, WRITE } from "../support/delegation.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked, waitingFrom } from "../support/gates.js";
import { codeOf } from "../support/plane.js";
import { expectAllowed, expectRefused, later } from "../support/refusals.js";

let plane;
let ops;
let count = 0;

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
  await ops.change("role.set", { name: "clerk", authorities: [READ, WRITE] });
  await ops.change("person.roles", { name: "ops", add: ["clerk"] });
});

/** A service whose search needs one scope and whose charge another, for an agent that runs for `person`. */
async function scopedService(options) {
  const person = await plane.addPerson(`clerk-${++count}`, ["admin", "clerk"]);
  const agent = await plane.addAgent(`agent-${count}`, { scopes: [READ, WRITE], by: person });
  const service = await addGatedService(plane, { agent, ...options });
  const needing = (file, scope) => ({
    [file]: service.files[file].replace("---\n", `---\nscope: ${scope}\n`),
  });
  const files = { ...service.files, ...needing("search.md", READ), ...needing("charge.md", WRITE) };
  await ops.change("skill.publish", { files });
  return Object.assign(service, {
    person,
    grant: (more) => makeGrant(person, agent, { audiences: [], ...more }),
  });
}

const revoke = ({ id }) => ops.call("POST /v1/grants/{id}/revoke", { params: { id } });

async function denied(service, attempt) {
  const before = service.upstream.calls.length;
  await expectRefused(plane, "scope_denied", attempt);
  expect(service.upstream.calls).toHaveLength(before);
}

test.each([
  ["an HTTP call", (service) => service.post("/search", {})],
  ["a tool call", (service) => service.tool("search")],
])("D2 %s needs its scope in person ∩ ceiling ∩ grant", async (_, search) => {
  const service = await scopedService();
  const { person, agent } = service;
  const refused = () => denied(service, () => search(service));
  await expectAllowed(service.call("/unscoped"));
  await refused();
  await service.grant({ scopes: [WRITE] });
  await makeGrant(ops, agent);
  await refused();

  const grant = await service.grant({ scopes: [READ], ttl: "1m" });
  await expectAllowed(search(service));
  const { items } = await ops.call("GET /v1/audit", { query: { agent: agent.name } });
  expect(items.find(({ decision }) => decision === "allow")).toMatchObject({
    person: person.name,
    grants: [grant.id],
  });
  expect(items.find(({ code }) => code === "scope_denied")).toMatchObject({ person: person.name });
  expect((await ops.call("GET /v1/grants/{id}", { params: { id: grant.id } })).last_used_at).not.toBeNull();
  await later(MINUTE, refused);

  for (const [kind, name, item] of [
    ["agent.scopes", agent.name, READ],
    ["person.roles", person.name, "clerk"],
  ]) {
    await ops.change(kind, { name, remove: [item] });
    await refused();
    await ops.change(kind, { name, add: [item] });
    await expectAllowed(search(service));
  }
  await revoke(grant);
  await refused();
});

test("D2 a trigger has nobody's grant, not even its maker's", async () => {
  const service = await scopedService();
  await service.grant();
  const { agent_key } = await service.person.change("agent.key", { name: service.agent.name, trigger: true });
  const { turn_token: token } = await plane.startTurn({ key: agent_key });
  await denied(service, () => service.post("/search", {}, { token }));
  await expectAllowed(service.post("/search", {}));
});

test("D2 a write with no grant asks nobody, and a yes does not outlive the grant", async () => {
  const service = await scopedService();
  const charge = () => service.post("/charges", { customer: "c1", amount: 5 });
  await denied(service, charge);
  expect(await waitingFrom(ops, service)).toEqual([]);
  const grant = await service.grant();
  await approve(ops, await asked(charge()));
  await revoke(grant);
  await denied(service, charge);
  await service.grant();
  expect(await codeOf(charge())).toBe("allowed");
});

test("D5 revoking a grant cuts a reply that is still streaming", async () => {
  const service = await scopedService({
    handler: (_request, response) => response.write("line\n".repeat(5000)),
  });
  const files = {
    ...service.files,
    "feed.md": `---\noperation: feed\nscope: ${READ}\nread: GET /feed\n---\nProse.\n`,
  };
  await ops.change("skill.publish", { files });
  const grant = await service.grant();
  const headers = { authorization: `Bearer ${service.turn.turn_token}` };
  const [reply] = await once(get(`${plane.gatewayUrl}${service.prefix}/feed`, { headers }), "response");
  expect(reply.statusCode).toBe(200);
  const cut = once(reply.resume(), "error");
  await revoke(grant);
  expect(await cut).toMatchObject([{ code: "ECONNRESET" }]);
});
