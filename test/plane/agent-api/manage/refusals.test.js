import { createInterface } from "node:readline";
import { decodeJwt } from "jose";
import { beforeAll, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../../src/lib/base/time.ts";
import { ApiClient } from "../../../../src/lib/client/api-client.ts";
import { CREDENTIAL_LABEL, MANAGE_TOKEN_LABEL, seal, unseal } from "../../../../src/lib/crypto/seal.ts";
import { TokenSigner } from "../../../../src/lib/plane/auth/token-signer.ts";
import { manageBinding } from "../../../../src/lib/protocol/formats/manage-seal.ts";
import { readIdentity, readSealKeys } from "../../../../src/lib/server/data-folder.ts";
import { atEnd } from "../../../support/command.js";
import { startPlane } from "../../../support/plane.js";
import {
  agentProposes,
  expectAllowed,
  expectRefused,
  later,
  serviceToken,
  skillFiles,
} from "../../../support/refusals.js";
import { startUpstream } from "../../../support/upstream.js";

let plane;
let ops;
let turn;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  turn = await plane.startManagementTurn();
});

const refused = (code, attempt) => expectRefused(plane, code, attempt);
const call = (target, options) => plane.gateway(`/to/${target}`, { token: turn.turn_token, ...options });
const renew = ({ id }, person = ops) => person.call("POST /v1/sessions/{id}/renew", { params: { id } });

test("M1 a management turn to any other host", async () => {
  const upstream = await startUpstream();
  atEnd(upstream.close);
  const hosts = [new URL(upstream.url).host, new URL(plane.url).host, `outturn-manage:${upstream.port}`];
  for (const host of hosts) await refused("egress_denied", () => call(`${host}/v1/manage/skills`));
  expect(upstream.connections).toBe(0);
  expect((await call(`${hosts[0]}/`)).headers["outturn-refusal"]).toBe("egress_denied");
  await expectAllowed(call("outturn-manage/v1/manage/skills"));
});

test("M1 an ordinary agent to the manage host", async () => {
  const { turn_token: token } = await plane.startTurn(await plane.addAgent("mail"));
  await refused("egress_denied", () => call("outturn-manage/v1/manage/skills", { token }));
});

test.each([
  "/v1/managex",
  "/v1/manage",
  "/v1/people",
  "/v1/manage/../people",
  "/v1/manage/skills/../../people",
  "/v1/manage/./skills",
  "/v1/manage/%2e%2e/people",
  "/v1/manage/.%2E/people",
  "/v1/manage/..%2fpeople",
  "/v1/manage%2fskills",
  "/v1/manage/skills%2f..%2f..%2fpeople",
  "/v1/manage/%252e%252e/people",
  "/v1/manage/..\\people",
  "/v1/manage/..;/people",
  "/v1/manage//skills",
  "//v1/manage/skills",
  "/V1/MANAGE/skills",
  "?/v1/manage/skills",
])("M2 the path %s", (path) => refused("egress_denied", () => call(`outturn-manage${path}`)));

test.each(["PUT", "PATCH", "DELETE", "OPTIONS"])("M2 the method %s", (method) =>
  refused("egress_denied", () => plane.manage(turn, "skills", { method })),
);

test("M3 a credential header beside the one with the token", async () => {
  for (const headers of [
    { "x-api-key": "own-key" },
    { cookie: "session=1" },
    { "x-auth-token": "abc" },
    { authorization: [`Bearer ${turn.turn_token}`, "Bearer own-key"] },
  ]) {
    await refused("credential_header_refused", () => plane.manage(turn, "skills", { headers }));
  }
  await expectAllowed(plane.manage({}, "skills", { headers: { "x-api-key": turn.turn_token } }));
});

test("M4 a turn that was ended, or whose login was", async () => {
  const person = await plane.addPerson("brief", ["admin"]);
  const [ended, orphaned] = [
    await plane.startManagementTurn(person),
    await plane.startManagementTurn(person),
  ];
  await person.call("POST /v1/sessions/{id}/end", { params: ended });
  await refused("turn_ended", () => plane.manage(ended, "skills"));
  await refused("turn_ended", () => renew(ended, person));
  await expectAllowed(plane.manage(orphaned, "skills"));
  await person.call("POST /v1/logout");
  await refused("turn_ended", () => plane.manage(orphaned, "skills"));
});

test("M4 a lease that lapsed, and a turn renewed up to its hard end", async () => {
  const [idle, kept] = [await plane.startManagementTurn(), await plane.startManagementTurn()];
  await later(5 * MINUTE, async () => {
    await refused("turn_ended", () => plane.manage(idle, "skills"));
    await refused("turn_ended", () => renew(idle));
  });
  for (let minutes = 4; minutes < 60; minutes += 4) await later(minutes * MINUTE, () => renew(kept));
  await later(57 * MINUTE, () => expectAllowed(plane.manage(kept, "skills")));
  await later(HOUR, () => refused("turn_ended", () => plane.manage(kept, "skills")));
});

test("M4 a turn token extending its own lease", async () => {
  const agent = await plane.addAgent("runner");
  const own = await plane.startTurn(agent);
  for (const { id, turn_token: token } of [turn, own]) {
    const request = { method: "POST", token };
    await refused("wrong_audience", () => plane.gateway(`/sessions/${id}/renew`, request));
    await refused("wrong_audience", () => plane.gateway("/sessions", request));
    await refused("wrong_audience", () => plane.api(`/v1/sessions/${id}/renew`, request));
  }
  await expectAllowed(plane.gateway(`/sessions/${own.id}/renew`, { method: "POST", token: agent.key }));
});

test("M5 a management session for a trigger or a script, or a turn in someone else's", async () => {
  await plane.addAgent("nightly");
  const trigger = await ops.change("agent.key", { name: "nightly", trigger: true });
  const body = { agent: "admin" };
  await refused("forbidden", () =>
    plane.gateway("/sessions", { method: "POST", token: trigger.agent_key, body }),
  );
  await refused("forbidden", () => ops.propose("agent.key", { name: "admin", trigger: true }));
  const token = await serviceToken(ops, "script", ["workspace:read", "proposals:create"]);
  await refused("forbidden", () => plane.startManagementTurn(ops, { token }));
  const other = await plane.addPerson("other", ["admin"]);
  await refused("not_found", () => renew(turn, other));
  await expectAllowed(renew(turn));
});

test("M6 a sealed manage token under another session or label, or a credential's seal in its place", async () => {
  const [mine, theirs] = [
    decodeJwt(turn.turn_token),
    decodeJwt((await plane.startManagementTurn()).turn_token),
  ];
  const [keyId, bytes] = mine.sealed.split(".");
  const [{ privateKey, publicKey }] = readSealKeys(plane.data);
  const binding = manageBinding({ session: mine.jti, workspace: mine.workspace });
  const open = (label) => unseal(privateKey, label, binding, Buffer.from(bytes, "base64"));
  await refused("seal_invalid", () => open(CREDENTIAL_LABEL));

  // Only the plane can put a seal in a turn token, so this test borrows its key.
  const carrying = async (sealed) =>
    plane.manage(
      { turn_token: await new TokenSigner(readIdentity(plane.data)).sign({ ...mine, sealed }) },
      "skills",
    );
  const asCredential = await seal(publicKey, CREDENTIAL_LABEL, binding, await open(MANAGE_TOKEN_LABEL));
  await refused("seal_invalid", () => carrying(`${keyId}.${asCredential.toString("base64")}`));
  await refused("seal_invalid", () => carrying(theirs.sealed));
  await expectAllowed(carrying(mine.sealed));
});

test("M8 someone else's management session through any list, read, event or cancel", async () => {
  const owner = await plane.addPerson("second-owner", ["owner", "admin"]);
  const script = await serviceToken(ops, "auditor", ["workspace:read", "audit:read", "access:revoke"]);
  const proposal = await agentProposes(plane, turn, skillFiles("private-plan"));
  await call("private-host.example/x");
  const secrets = new RegExp(`${turn.id}|${proposal.id}|private-plan|private-host`);

  for (const token of [owner.token, script]) {
    for (const [key, params] of [
      ["GET /v1/sessions/{id}", turn],
      ["POST /v1/sessions/{id}/end", turn],
      ["GET /v1/proposals/{id}", proposal],
      ["POST /v1/proposals/{id}/reject", proposal],
    ]) {
      await refused("not_found", () => owner.call(key, { token, params }));
    }
    for (const path of ["sessions", "proposals?state=any", "status", "audit?limit=1000", "audit/export"]) {
      const reply = await plane.api(`/v1/${path}`, { token });
      expect(reply.status).toBe(200);
      expect(reply.text, path).not.toMatch(secrets);
    }
    expect(await eventsSoFar(token)).not.toMatch(secrets);
  }
  const ownTurn = await plane.startManagementTurn(owner);
  for (const path of ["sessions", "queue"])
    expect((await plane.manage(ownTurn, path)).text).not.toMatch(secrets);
  await refused("not_found", () => plane.manage(ownTurn, `proposals/${proposal.id}`));

  expect(await eventsSoFar(ops.token)).toContain("private-host");
  await expectAllowed(ops.call("GET /v1/sessions/{id}", { params: turn }));
});

/** Every event from the first, up to a drill that marks the present. */
async function eventsSoFar(token) {
  await ops.call("POST /v1/freezes/check");
  const { seq } = await ops.call("GET /v1/audit/checkpoint");
  const input = await new ApiClient({ url: plane.url, token }).open("GET /v1/events", {
    query: { after: 0 },
  });
  let seen = "";
  for await (const line of createInterface({ input })) {
    seen += line;
    if (line === `id: ${seq}`) break;
  }
  input.on("error", () => {}).destroy();
  return seen;
}
