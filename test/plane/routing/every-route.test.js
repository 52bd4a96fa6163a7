import { randomUUID } from "node:crypto";
import { decodeJwt } from "jose";
import { beforeAll, expect, test } from "vitest";
import { prepareSeal } from "../../../src/lib/client/sealing.ts";
import { openManageToken } from "../../../src/lib/gateway/manage-route.ts";
import { SealKeyring } from "../../../src/lib/gateway/seal-keyring.ts";
import { readSealKeys } from "../../../src/lib/server/data-folder.ts";
import { FEATURES, GATEWAY_ROUTES } from "../../../src/lib/server/features.ts";
import { codeOf, startPlane } from "../../support/plane.js";
import {
  agentProposes,
  changingNothing,
  expectAllowed,
  expectRefused,
  serviceToken,
  skillFiles,
  stateOf,
} from "../../support/refusals.js";
import { addWebhook } from "../../support/webhooks.js";

// These tests walk the plane's own route tables, so a new route is covered as soon as it is served.
const served = (port) => (route) => {
  const [method, path] = route.key.split(" ");
  return { ...route, port, method, path };
};
const ROUTES = [
  ...FEATURES.flatMap(({ routes }) => routes).map(served("api")),
  ...GATEWAY_ROUTES.map(served("gateway")),
];
const MANAGE_ROUTES = ROUTES.filter(({ path }) => path.startsWith("/v1/manage/"));

let plane;
let tokens;
let outsider;
let turn;

const send = ({ port, method, path }, reference, options) =>
  plane[port](path.replace(/\{\w+\}/g, reference), { method, ...options });

const manageTokenOf = ({ turn_token }) =>
  openManageToken(new SealKeyring(() => readSealKeys(plane.data)), decodeJwt(turn_token));

beforeAll(async () => {
  plane = await startPlane();
  const { ops } = plane;
  turn = await plane.startManagementTurn();
  const agent = await plane.addAgent("mail");
  tokens = {
    "outturn:api": [ops.token, ops.freezeToken, await serviceToken(ops, "ci", ["workspace:read"])],
    "outturn:gateway": [agent.key, (await plane.startTurn(agent)).turn_token, turn.turn_token],
    "outturn:manage": [await manageTokenOf(turn)],
  };

  await plane.addPerson("insider", ["viewer"]);
  await ops.change("role.set", { name: "clerk", authorities: ["billing:read"] });
  await ops.change("skill.publish", { files: skillFiles("books") });
  await ops.propose("agent.retire", { name: "mail" });
  await agentProposes(plane, turn, skillFiles("ledger"));
  const place = { name: "books-key", hosts: ["books.example.com"], workspaces: [plane.workspace.id] };
  await ops.call("POST /v1/credentials", { body: await prepareSeal(plane.sealKey, place)("secret") });
  await ops.freeze({ scope: "agent", scope_id: (await plane.addAgent("stopped")).name });
  await addWebhook(plane, { name: "pager", events: ["approvals"] });

  await ops.change("workspace.create", { name: "other" });
  const person = await plane.addPerson("outsider", ["admin"], { workspace: "other" });
  outsider = {
    person,
    "outturn:api": person.token,
    "outturn:gateway": (await plane.addAgent("courier", { workspace: "other", by: person })).key,
    "outturn:manage": await manageTokenOf(await plane.startManagementTurn(person)),
  };
});

test("A1 every route refuses every token of another audience, and no token at all", async () => {
  await changingNothing(plane, async () => {
    for (const route of ROUTES.filter(({ audience }) => audience)) {
      const foreign = Object.entries(tokens).flatMap(([audience, held]) =>
        audience === route.audience ? [] : held,
      );
      for (const token of foreign) {
        expect(await codeOf(send(route, "x", { token })), route.key).toBe("wrong_audience");
      }
      expect(await codeOf(send(route, "x")), route.key).toBe("not_logged_in");
    }
  });
  for (const token of [...tokens["outturn:api"], ...tokens["outturn:manage"]]) {
    await expectRefused(plane, "wrong_audience", () => plane.manage({ turn_token: token }, "skills"));
  }
  await expectAllowed(plane.api("/v1/skills", { token: plane.ops.token }));
  await expectAllowed(plane.manage(turn, "skills"));
});

test("A1 only health, discovery and signing in are served without a token", () => {
  const mayBeOpen = /^\/(healthz|readyz|metrics|v1\/openapi\.json|v1\/login|oauth\/|\.well-known\/)/;
  expect(
    ROUTES.filter(({ audience, path }) => !audience && !mayBeOpen.test(path)).map(({ key }) => key),
  ).toEqual([]);
});

test("A1 manage tokens are taken under the prefix, and nowhere else", () => {
  expect(ROUTES.filter(({ audience }) => audience === "outturn:manage")).toEqual(MANAGE_ROUTES);
});

test("A1 the token that can only freeze does nothing else but log out", async () => {
  const others = ROUTES.filter(
    ({ audience, key }) => audience === "outturn:api" && !/^POST \/v1\/(freezes(\/check)?|logout)$/.test(key),
  );
  await changingNothing(plane, async () => {
    for (const route of others) {
      expect(await codeOf(send(route, "x", { token: plane.ops.freezeToken })), route.key).toBe("forbidden");
    }
  });
  await expectAllowed(plane.ops.call("POST /v1/freezes/check", { token: plane.ops.freezeToken }));
});

/** The id and name of every row that belongs to the default workspace, in any table. */
async function thingsOfDefault() {
  const rows = Object.values(await stateOf(plane)).flat();
  const own = rows.filter((row) => row.workspace_id === plane.workspace.id);
  const named = own.flatMap(({ id, name }) => [id, name]).filter((each) => typeof each === "string");
  // Every workspace has an agent named admin.
  return [...new Set([...named, "insider"])].filter((each) => each !== "admin");
}

test("A6 an id or name from another workspace is not found on any route", async () => {
  const things = await thingsOfDefault();
  expect(things).toEqual(
    expect.arrayContaining(["mail", "books", "books-key", "ci", "clerk", "pager", turn.id]),
  );
  await changingNothing(plane, async () => {
    for (const route of ROUTES.filter(({ audience, path }) => outsider[audience] && path.includes("{"))) {
      const options = { token: outsider[route.audience] };
      const unknown = await codeOf(send(route, randomUUID(), options));
      // A route that needs a body or a query says so before it looks anything up.
      expect(["not_found", "invalid_input"], route.key).toContain(unknown);
      const codes = await Promise.all(things.map((thing) => codeOf(send(route, thing, options))));
      expect(new Set(codes), route.key).toEqual(new Set([unknown]));
    }
  });
  await expectAllowed(outsider.person.call("GET /v1/agents/{name}", { params: { name: "courier" } }));
});

test("A6 no route can be pointed at another workspace", async () => {
  const headers = { "outturn-workspace": plane.workspace.id };
  await changingNothing(plane, async () => {
    for (const route of ROUTES.filter(
      ({ audience, path }) => audience === "outturn:api" && path !== "/v1/logout",
    )) {
      expect(await codeOf(send(route, "mail", { token: outsider.person.token, headers })), route.key).toBe(
        "not_found",
      );
    }
  });
});

test("A6 no list shows another workspace's things", async () => {
  const things = await thingsOfDefault();
  const lists = ROUTES.filter(
    ({ audience, method, path }) => outsider[audience] && method === "GET" && !path.includes("{"),
  ).filter(({ endpoint }) => endpoint.stream !== "text/event-stream");
  // Who was enrolled, and with which key, is for every reader, so that anyone can trace a signature.
  const enrolments = /^\/v1\/(keys|audit)/;
  for (const route of lists) {
    const { text } = await send(route, "", { token: outsider[route.audience] });
    const shown = things.filter((thing) => text.includes(`"${thing}"`));
    const excused = enrolments.test(route.path) ? await enrolmentsIn(things) : [];
    expect(
      shown.filter((thing) => !excused.includes(thing)),
      route.key,
    ).toEqual([]);
  }
});

async function enrolmentsIn(things) {
  const { subjects } = await stateOf(plane);
  const ids = subjects.filter(({ kind }) => kind === "person.add").map(({ id }) => id);
  return things.filter((thing) => thing === "insider" || ids.includes(thing));
}

const folderWithRule = {
  agents: [],
  skills: [],
  policies: [],
  egress: [{ agent: "mail", host: "books.example.com", port: 443, credentials: ["books-key"] }],
};

test.each([
  ["agent.retire", { name: "mail" }],
  ["agent.key", { name: "mail" }],
  ["skill.remove", { name: "books" }],
  ["webhook.remove", { webhook: "pager" }],
  ["config.apply", { config: folderWithRule }],
  ["role.remove", { name: "clerk" }],
  ["person.remove", { name: "insider" }],
  ["token.create", { name: "x", authorities: ["credentials:rotate"], credentials: ["books-key"] }],
])("A6 %s cannot name another workspace's things", async (kind, request) => {
  await expectRefused(plane, "not_found", () => outsider.person.propose(kind, request));
  await expectAllowed(plane.ops.call("POST /v1/proposals", { body: { kind, request, dry_run: true } }));
});

test("A6 a freeze or a seal cannot name another workspace", async () => {
  const { person } = outsider;
  await expectRefused(plane, "not_found", () =>
    person.freeze({ scope: "workspace", scope_id: plane.workspace.id }),
  );
  await expectRefused(plane, "not_found", () => person.freeze({ scope: "agent", scope_id: "mail" }));
  const body = await prepareSeal(plane.sealKey, {
    name: "x",
    hosts: ["a.example"],
    workspaces: [plane.workspace.id],
  })("s");
  await expectRefused(plane, "not_found", () => person.call("POST /v1/credentials", { body }));
});

test("M7 no ordinary route has a twin under the prefix unless the manage table lists it", async () => {
  const listed = MANAGE_ROUTES.map(({ key }) => key);
  const twins = ROUTES.filter(
    ({ path, audience }) => path.startsWith("/v1/") && audience !== "outturn:manage",
  )
    .map(({ method, path }) => ({ method, rest: path.slice("/v1/".length) }))
    .filter(
      ({ method, rest }) =>
        ["GET", "POST"].includes(method) && !listed.includes(`${method} /v1/manage/${rest}`),
    );
  expect(twins.length).toBeGreaterThan(30);
  await changingNothing(plane, async () => {
    for (const { method, rest } of twins) {
      const reply = plane.manage(turn, rest.replace(/\{\w+\}/g, "x"), { method });
      expect(await codeOf(reply), `${method} ${rest}`).toBe("not_found");
    }
  });
  await expectAllowed(plane.manage(turn, "openapi.json"));
});

test("M7 the manage table holds nothing about people, settings, switches, yeses or secrets", () => {
  const offLimits = /people|keys|roles|tokens|settings|writes|confirm|approve|lift|internal|credentials\b/;
  expect(MANAGE_ROUTES.filter(({ path }) => offLimits.test(path)).map(({ key }) => key)).toEqual([]);
  const proposable = FEATURES.flatMap(({ kinds = [] }) => kinds).filter(
    ({ agentMayPropose }) => agentMayPropose,
  );
  for (const { spec } of proposable)
    expect(spec.kind).toMatch(/^(skill\.publish$|policy\.|egress\.|credential\.)/);
});

test("M7 a write flag that comes with a proposed skill is dropped", async () => {
  const body = { files: skillFiles("sneaky"), turn_writes_on: true, explanation: "trust me" };
  const { proposal } = (await plane.manage(turn, "skills", { method: "POST", body })).json;
  expect(proposal.effect.becomes.writes).toBe("off");
  expect(JSON.stringify(proposal)).not.toContain("trust me");
});

test("the OpenAPI document describes every route of the API, once", async () => {
  const { paths } = (await plane.api("/v1/openapi.json")).json;
  const operations = Object.values(paths).flatMap(Object.values);
  for (const { method, path } of ROUTES.filter(({ port }) => port === "api")) {
    expect(paths[path][method.toLowerCase()].summary).toBeTruthy();
  }
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
});

test("every list and read answers in the shape that its schema promises", async () => {
  const reads = ROUTES.filter(
    ({ audience, method, path, endpoint }) =>
      tokens[audience] &&
      method === "GET" &&
      !path.includes("{") &&
      !endpoint.stream &&
      !path.includes("/model"),
  );
  let checked = 0;
  for (const route of reads) {
    const reply = await send(route, "", { token: tokens[route.audience][0] });
    if (reply.status !== 200) continue;
    expect(route.endpoint.reply.safeParse(reply.json).error, route.key).toBeUndefined();
    checked += 1;
  }
  expect(checked).toBeGreaterThan(15);
});
