import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FEATURES, GATEWAY_ROUTES } from "../../../src/lib/server/features.ts";
import { sealed, startEgressPlane } from "../../support/egress.js";
import { codeOf } from "../../support/plane.js";
import { agentProposes, serviceToken, skillFiles, stateOf } from "../../support/refusals.js";
import { addWebhook } from "../../support/webhooks.js";

/** Every route that can change something, straight from the route tables. */
const ACTS = [
  ...FEATURES.flatMap(({ routes }) => routes).map((route) => ({ ...route, port: "api" })),
  ...GATEWAY_ROUTES.map((route) => ({ ...route, port: "gateway" })),
].filter(({ key, audience }) => audience && !key.startsWith("GET "));

/** A plane with something allowed and something refused of each sort, and all that a thief could hold. */
async function scene() {
  const plane = await startEgressPlane();
  const { ops } = plane;
  const people = [
    ops,
    await plane.addPerson("oncall", ["lifter"]),
    await plane.addPerson("viewer", ["viewer"]),
  ];
  const services = [await plane.addService(), await plane.addService(), await plane.addService()];
  const [free, frozen, suspended] = services;
  const managing = await plane.startManagementTurn();
  const script = await serviceToken(ops, "script", [
    "workspace:read",
    "access:revoke",
    "freezes:create",
    "proposals:create",
    "credentials:seal",
  ]);
  const proposal = await agentProposes(plane, managing, skillFiles("books"));
  const freeze = await ops.freeze({ scope: "agent", scope_id: frozen.agent.name });
  await ops.vote(freeze);
  await ops.call("POST /v1/agents/{name}/suspend", { params: suspended.agent });
  const resume = await ops.propose("agent.resume", { name: suspended.agent.name });
  await addWebhook(plane, { name: "pager" });
  const egress = [{ ...free.request, agent: suspended.agent.name }];
  const folder = { config: { agents: [{ name: "extra" }], skills: [], policies: [], egress } };
  const applying = await ops.propose("config.apply", folder);

  const tokens = {
    "outturn:api": [...people.map(({ token }) => token), ops.freezeToken, script],
    "outturn:gateway": services.flatMap(({ agent, turn }) => [agent.key, turn.turn_token]),
    "outturn:manage": [managing.turn_token],
  };
  const state = await stateOf(plane);
  const references = [
    ...[proposal, resume, freeze, managing, applying].map(({ id }) => id),
    ...services.flatMap(({ agent, turn, rule }) => [agent.name, turn.id, rule.id]),
    ...["admin", "books", "script", "pager", "oncall", "viewer"],
  ];
  // Signatures that are on record are as public as the record, so a thief has those too.
  const signatures = state.signatures.map(({ hash, signed }) => ({ hash, signature: signed }));
  const bodies = [
    undefined,
    { agent: "admin" },
    { scope: "agent", scope_id: frozen.agent.name },
    { scope: "agent", scope_id: free.agent.name },
    { files: skillFiles("books", "low") },
    { kind: "agent.resume", request: { name: suspended.agent.name } },
    { kind: "config.apply", request: folder },
    { kind: "webhook.remove", request: { webhook: "pager" } },
    { kind: "person.roles", request: { name: "viewer", add: ["admin"] } },
    { kind: "egress.add", request: { ...frozen.request, agent: free.agent.name } },
    await sealed(plane, { name: free.agent.name, hosts: [free.host] }),
    ...[proposal, resume, freeze].map(({ hash }) => ({ hash })),
    ...signatures.slice(-4),
  ];
  const probes = [
    ...services.flatMap((service) => [
      () => service.call("/read"),
      () => service.call("/write", { method: "POST" }),
      () => service.call("/read", { token: free.turn.turn_token }),
      () => plane.startTurn(service.agent),
    ]),
    () => plane.manage(managing, "skills"),
    () => plane.manage(managing, "skills/books"),
    ...tokens["outturn:api"].flatMap((token) => [
      () => plane.api("/v1/agents", { token }),
      () => plane.api("/v1/freezes/check", { method: "POST", token }),
    ]),
  ];

  /** Sends a route with one token and a third of the names and bodies, and tells whether any took. */
  async function act([route, who, third]) {
    const [method, template] = route.key.split(" ");
    const viaGateway = route.audience === "outturn:manage";
    const held = tokens[route.audience] ?? tokens["outturn:api"];
    // Half the time it is the owner's, who has logged in again if an earlier act logged them out.
    const asOwner = route.audience === "outturn:api" && who % 2 === 0;
    if (asOwner && (await codeOf(ops.call("GET /v1/workspace"))) !== "allowed") await ops.logIn(plane);
    const token = asOwner ? ops.token : held[(who >> 1) % held.length];

    const paths = [...new Set(references.map((reference) => template.replace(/\{\w+\}/g, reference)))];
    const { body: schema } = route.endpoint;
    const fitting = bodies.filter((body) => (schema ? schema.safeParse(body ?? {}).success : !body));
    const some = (all) => all.filter((_, index) => all.length < 3 || index % 3 === third);
    const codes = await Promise.all(
      some(paths).flatMap((path) =>
        some(fitting).map((body) =>
          codeOf(
            plane[viaGateway ? "gateway" : route.port](viaGateway ? `/to/outturn-manage${path}` : path, {
              method,
              token,
              body,
            }),
          ),
        ),
      ),
    );
    return codes.includes("allowed");
  }

  /** What is refused now: each probe, and each stored reason to refuse, as one can hide behind another. */
  async function refusals() {
    const codes = await Promise.all(probes.map((probe) => codeOf(probe())));
    const stored = Object.entries(await stateOf(plane)).flatMap(([table, rows]) =>
      rows.flatMap((row) => noesIn(row).map((no) => `${table} ${row.id ?? row.name} ${no}`)),
    );
    return [...codes.flatMap((code, index) => (code === "allowed" ? [] : [`probe ${index}`])), ...stored];
  }

  return { plane, act, refusals };
}

const noesIn = (row) =>
  Object.entries({
    ended: (row.revoked_at ?? row.ended_at ?? row.removed_at ?? null) !== null,
    frozen: row.lifted_at === null,
    "not in force": typeof row.state === "string" && !["active", "confirmed"].includes(row.state),
    "writes off": row.writes === "off",
  }).flatMap(([no, holds]) => (holds ? [no] : []));

test("no sequence of token-only acts turns a refusal into an allow", async () => {
  // Every route with every third of the names, in any order and with any token.
  const steps = ACTS.flatMap((route) => [0, 1, 2].map((third) => [route, third]));
  const whole = { minLength: steps.length, maxLength: steps.length };
  const worked = new Set();
  const property = fc.asyncProperty(
    fc.shuffledSubarray(steps, whole),
    fc.array(fc.nat(99), whole),
    async (order, holders) => {
      const { plane, act, refusals } = await scene();
      let before = await refusals();
      const atFirst = before.length;
      for (const [index, [route, third]] of order.entries()) {
        const took = await act([route, holders[index], third]);
        if (!took && index < order.length - 1) continue;
        if (took) worked.add(route.key);
        const after = await refusals();
        expect(
          before.filter((no) => !after.includes(no)),
          `undone after ${route.key}`,
        ).toEqual([]);
        before = after;
      }
      // The property would be empty if the acts never took effect.
      expect(before.length).toBeGreaterThan(atFirst + 10);
      await plane.stop();
    },
  );
  await fc.assert(property, { seed: 20270102, numRuns: 2, endOnFailure: true, unbiased: true });
  expect(worked.size).toBeGreaterThan(10);
});
