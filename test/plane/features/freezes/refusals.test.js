import { describe, expect, test } from "vitest";
import { DAY, HOUR } from "../../../../src/lib/base/time.ts";
import { prepareSeal } from "../../../../src/lib/client/sealing.ts";
import { newKey } from "../../../support/person.js";
import { startPlane } from "../../../support/plane.js";
import {
  agentProposes,
  expectAllowed,
  expectRefused,
  later,
  serviceToken,
  skillFiles,
} from "../../../support/refusals.js";

/** A plane whose quorum is 2. */
async function scene() {
  const plane = await startPlane();
  const oncall = await plane.addPerson("oncall", ["lifter"]);
  const { ops } = plane;
  return {
    plane,
    ops,
    oncall,
    refused: (code, attempt) => expectRefused(plane, code, attempt),
    byBoth: (kind, request) => ops.change(kind, request, { cosigners: [oncall] }),
    show: ({ id }) => ops.call("GET /v1/freezes/{id}", { params: { id } }),
    voteWith: async (person, { id }, key) => {
      const { lift } = await ops.call("GET /v1/freezes/{id}", { params: { id } });
      const body = await person.decision(lift, "lift", {}, key);
      return ops.call("POST /v1/freezes/{id}/approve-lift", { params: { id }, body });
    },
  };
}

test.each([
  ["everything", [{ scope: "global" }]],
  ["a workspace", [{ scope: "workspace" }]],
  ["agents", ["mail", "admin"].map((scope_id) => ({ scope: "agent", scope_id }))],
])("F1 a freeze on %s stops turns and proposals, and ends them for good", async (scope, bodies) => {
  const { plane, ops, oncall, refused } = await scene();
  await ops.change("workspace.create", { name: "other" });
  const [mail, sibling] = [await plane.addAgent("mail"), await plane.addAgent("sibling")];
  const distant = await plane.addAgent("distant", { workspace: "other" });
  const [turn, managing] = [await plane.startTurn(mail), await plane.startManagementTurn()];
  const proposal = await agentProposes(plane, managing, skillFiles("books"));
  const inTurn = [
    () => plane.gateway("/to/books.example.com/customers", { token: turn.turn_token }),
    () => plane.gateway(`/sessions/${turn.id}/renew`, { method: "POST", token: mail.key }),
    () => plane.manage(managing, "skills"),
    () => plane.manage(managing, "skills", { method: "POST", body: { files: skillFiles("more") } }),
    () => ops.call("POST /v1/sessions/{id}/renew", { params: managing }),
  ];
  const starts = [() => plane.startTurn(mail), () => plane.startManagementTurn()];

  const freezes = [];
  for (const body of bodies) freezes.push(await oncall.freeze(body));
  for (const attempt of [...inTurn, ...starts, () => ops.confirm(proposal)]) await refused("frozen", attempt);
  await (scope === "agents"
    ? expectAllowed(plane.startTurn(sibling))
    : refused("frozen", () => plane.startTurn(sibling)));
  await (scope === "everything"
    ? refused("frozen", () => plane.startTurn(distant))
    : expectAllowed(plane.startTurn(distant)));

  for (const freeze of freezes) await oncall.vote(freeze);
  await refused("frozen", starts[0]);
  for (const freeze of freezes) await ops.vote(freeze);
  for (const attempt of inTurn) await refused("turn_ended", attempt);
  await refused("expired", () => ops.confirm(proposal));
  for (const start of starts) await expectAllowed(start());
});

test("F1 a freeze outlasts a restart, and lifting one of two leaves the other", async () => {
  const { plane, ops, oncall, refused } = await scene();
  const mail = await plane.addAgent("mail");
  const [wide, narrow] = [await ops.freeze(), await ops.freeze({ scope: "agent", scope_id: "mail" })];
  await oncall.vote(wide);
  await plane.stop();
  await plane.start();
  expect(await ops.vote(wide)).toMatchObject({ state: "lifted", still_frozen_by: [{ id: narrow.id }] });
  await refused("frozen", () => plane.startTurn(mail));
  await refused("already_decided", () => ops.vote(wide));
});

test("F2 a vote without freezes:lift, an owner's included, or with a token alone", async () => {
  const { plane, ops, refused } = await scene();
  const owner = await plane.addPerson("boss", ["owner", "admin"]);
  const freeze = await ops.freeze();
  await refused("forbidden", () => owner.vote(freeze));
  await refused("signature_required", () =>
    ops.call("POST /v1/freezes/{id}/approve-lift", { params: freeze, body: { hash: freeze.hash } }),
  );
  await refused("not_found", () => ops.confirm(freeze));
  await refused("not_found", () => ops.call("POST /v1/proposals/{id}/reject", { params: freeze }));
  await refused("invalid_input", () => ops.propose("freeze.lift", { freeze: freeze.id }));
  expect(await ops.vote(freeze)).toMatchObject({ remaining_approvals: 1 });
});

test("F3 the same person voting twice, with two keys, or at once", async () => {
  const { ops, oncall, byBoth, voteWith } = await scene();
  const spare = newKey();
  await byBoth("key.add", { name: "ops", key: spare.line });
  const freeze = await ops.freeze();
  const keys = [ops.key, spare, ops.key, spare, ops.key, spare];
  const replies = await Promise.all(keys.map((key) => voteWith(ops, freeze, key)));
  for (const reply of [...replies, await ops.vote(freeze)]) {
    expect(reply).toMatchObject({
      state: "active",
      remaining_approvals: 1,
      votes: [{ person: "ops" }],
      can_vote: ["oncall"],
    });
  }
  expect(await oncall.vote(freeze)).toMatchObject({ state: "lifted" });
});

test("F3 one key cannot be two people's", async () => {
  const { ops, oncall, refused } = await scene();
  await refused("already_exists", () =>
    ops.propose("person.add", { name: "twin", key: ops.key.line, roles: ["lifter"] }),
  );
  await refused("already_exists", () => oncall.propose("key.add", { name: "oncall", key: ops.key.line }));
});

test("F3 a vote lapses with time or with its signer's role, and a new one replaces it", async () => {
  const { plane, ops, oncall, show } = await scene();
  const third = await plane.addPerson("third", ["lifter"]);
  const freeze = await ops.freeze();
  await third.vote(freeze);
  await ops.change("person.roles", { name: "third", add: ["viewer"], remove: ["lifter"] });
  expect(await show(freeze)).toMatchObject({ votes: [], remaining_approvals: 2 });
  await oncall.vote(freeze);
  await later(DAY + HOUR, async () => {
    expect(await ops.vote(freeze)).toMatchObject({ state: "active", votes: [{ person: "ops" }] });
    expect(await oncall.vote(freeze)).toMatchObject({ state: "lifted" });
  });
});

test("F4 the quorum lowered after the freeze, even with a re-freeze", async () => {
  const { ops, oncall, byBoth } = await scene();
  const freeze = await ops.freeze();
  await byBoth("setting.set", { key: "lift_quorum", value: "1" });
  expect(await ops.vote(freeze)).toMatchObject({ state: "active", required_quorum: 2 });
  expect(await ops.freeze()).toMatchObject({ id: freeze.id, required_quorum: 2, votes: [] });
  expect(await ops.vote(freeze)).toMatchObject({ state: "active" });
  expect(await oncall.vote(freeze)).toMatchObject({ state: "lifted" });
  expect(await ops.freeze()).toMatchObject({ required_quorum: 1 });
});

test("F4 a vote signed before a re-freeze, which a repeated dedupe key is not", async () => {
  const { ops, oncall, refused, show } = await scene();
  const alert = { scope: "global", dedupe_key: "alert ".repeat(100), reason: "odd refunds ".repeat(500) };
  const freeze = await ops.freeze(alert);
  await ops.vote(freeze);
  const body = await oncall.decision((await show(freeze)).lift, "lift");
  expect(await ops.freeze(alert)).toMatchObject({ hash: freeze.hash, remaining_approvals: 1 });

  const again = await ops.freeze({ scope: "global", reason: "worse" });
  expect(again).toMatchObject({ remaining_approvals: 2, reasons: [{ by: "ops" }, { reason: "worse" }] });
  const handIn = (hash) =>
    oncall.call("POST /v1/freezes/{id}/approve-lift", { params: freeze, body: { ...body, hash } });
  await refused("hash_mismatch", () => handIn(body.hash));
  await refused("invalid_signature", () => handIn(again.hash));
  expect(await oncall.vote(freeze)).toMatchObject({ remaining_approvals: 1 });
});

test("F5 a vote from a lifter or key added after the freeze, unless an eligible key signed for it", async () => {
  const { plane, ops, oncall, refused, byBoth, voteWith } = await scene();
  const third = await plane.addPerson("third", ["lifter"]);
  const freeze = await ops.freeze();
  const latecomer = await plane.addPerson("latecomer", ["lifter"]);
  await ops.freeze();
  await refused("not_eligible", () => latecomer.vote(freeze));

  const [given, vouched] = [newKey(), newKey()];
  await byBoth("key.add", { name: "third", key: given.line });
  await refused("not_eligible", () => voteWith(third, freeze, given));
  await oncall.change("key.add", { name: "oncall", key: vouched.line }, { cosigners: [ops] });
  expect(await voteWith(oncall, freeze, vouched)).toMatchObject({ remaining_approvals: 1 });
});

test("F6 one owner cannot grow who may lift, sign as a colleague or lower the quorum", async () => {
  const { plane, ops, oncall, byBoth } = await scene();
  await plane.addPerson("clerk", ["viewer"]);
  await ops.change("role.set", { name: "benched", deny: ["freezes:lift"] });
  await plane.addPerson("reserve", ["lifter", "benched"]);
  const changes = [
    ["person.add", { name: "invented", key: newKey().line, roles: ["lifter"] }],
    ["person.roles", { name: "clerk", add: ["lifter"] }],
    ["key.add", { name: "ops", key: newKey().line }],
    ["key.add", { name: "oncall", key: newKey().line }],
    ["key.add", { name: "clerk", key: newKey().line }],
    ["person.roles", { name: "reserve", remove: ["benched"] }],
    ["role.set", { name: "benched" }],
    ["role.remove", { name: "benched" }],
    ["setting.set", { key: "lift_quorum", value: "1" }],
  ];
  const standing = () =>
    Promise.all(["people", "roles", "settings"].map((noun) => ops.call(`GET /v1/${noun}`)));
  const before = await standing();
  for (const [kind, request] of changes) {
    const proposal = await ops.propose(kind, request);
    await ops.confirm(proposal);
    expect(await ops.confirm(proposal), kind).toMatchObject({ state: "pending", remaining_approvals: 1 });
  }
  expect(await standing()).toEqual(before);
  expect(await byBoth(...changes[0])).toMatchObject({ roles: ["lifter"] });
  expect((await oncall.call("GET /v1/status")).waiting).toHaveLength(changes.length);
});

test("F6 removing a lifter warns of the lockout, and never lowers the quorum", async () => {
  const { ops } = await scene();
  const removal = await ops.propose("person.remove", { name: "oncall" });
  expect(JSON.stringify(removal.effect.safety)).toContain("leaves 1 lifter for a quorum of 2");
  await ops.confirm(removal);
  const replacement = await ops.propose("person.add", {
    name: "oncall",
    key: newKey().line,
    roles: ["lifter"],
  });
  expect(await ops.confirm(replacement)).toMatchObject({ state: "pending" });
  expect(await ops.vote(await ops.freeze())).toMatchObject({ state: "active", required_quorum: 2 });
});

test("F7 a quorum above the number of lifters", async () => {
  const { plane, ops, refused } = await scene();
  const raise = { key: "lift_quorum", value: "3" };
  await refused("quorum_unreachable", () => ops.propose("setting.set", raise));
  await refused("invalid_input", () => ops.propose("setting.set", { ...raise, value: "0" }));
  await plane.addPerson("third", ["lifter"]);
  await ops.change("setting.set", raise);
  expect(await ops.freeze()).toMatchObject({ required_quorum: 3 });
});

describe("F9", () => {
  test("F9 every no, and a person's own change, works during a freeze", async () => {
    const { plane, ops } = await scene();
    const responder = await plane.addPerson("responder", ["responder"]);
    const turn = await plane.startTurn(await plane.addAgent("mail"));
    await serviceToken(ops, "ci", ["workspace:read"]);
    const place = { name: "books", hosts: ["books.example.com"], workspaces: [plane.workspace.id] };
    await ops.call("POST /v1/credentials", { body: await prepareSeal(plane.sealKey, place)("secret") });
    const proposal = await ops.propose("role.set", { name: "clerk" });
    await ops.freeze();

    const no = (key, params) => responder.call(`POST /v1/${key}`, { params });
    expect(await responder.freeze({ scope: "agent", scope_id: "mail" })).toMatchObject({ state: "active" });
    expect(await no("proposals/{id}/reject", proposal)).toMatchObject({ state: "rejected" });
    expect(await no("agents/{name}/suspend", { name: "mail" })).toMatchObject({ state: "suspended" });
    expect(await no("sessions/{id}/end", turn)).toMatchObject({ state: "ended" });
    expect(await no("agent-keys/{id}/revoke", { id: "mail" })).toMatchObject({
      revoked: [{ state: "revoked" }],
    });
    expect(await no("tokens/{name}/revoke", { name: "ci" })).toMatchObject({ state: "revoked" });
    expect(await no("credentials/{name}/revoke", { name: "books" })).toMatchObject({ state: "revoked" });
    expect(await no("people/{name}/logout", { name: "oncall" })).toMatchObject({ logins_ended: 1 });
    expect(await ops.change("skill.publish", { files: skillFiles("books") })).toMatchObject({ version: 1 });
  });

  test("F9 a freeze with a lapsed login or a stale workspace, but not after logging out", async () => {
    const { oncall, refused } = await scene();
    await later(31 * DAY, async () => {
      expect(await oncall.run(["status", "--json"])).toMatchObject({
        status: 4,
        json: { error: { code: "invalid_token" } },
      });
      const env = { OUTTURN_WORKSPACE: "long-gone" };
      expect(await oncall.json(["freeze", "--all"], { env })).toMatchObject({
        scope: "global",
        state: "active",
      });
    });
    await oncall.call("POST /v1/logout");
    await refused("invalid_token", () => oncall.freeze({ scope: "global" }, { token: oncall.freezeToken }));
  });
});

test("a freeze on everything can be lifted after the workspace that it was set from is gone", async () => {
  const { ops, oncall } = await scene();
  await ops.change("workspace.create", { name: "passing" });
  const freeze = await ops.freeze({ scope: "global" }, { workspace: "passing" });
  await ops.change("workspace.remove", { name: "passing" });
  await oncall.vote(freeze);
  expect(await ops.vote(freeze)).toMatchObject({ state: "lifted" });
});

test("everyone in a workspace is told of its freezes, and only its readers why", async () => {
  const { plane, ops } = await scene();
  await ops.change("workspace.create", { name: "other" });
  const member = await plane.addPerson("member", ["member"]);
  const outsider = await plane.addPerson("outsider", ["viewer"], { workspace: "other" });
  const local = await ops.freeze({ scope: "workspace", reason: "odd refunds" });
  expect((await member.call("GET /v1/status")).freezes).toMatchObject([{ id: local.id, reasons: [] }]);
  expect((await outsider.call("GET /v1/status")).freezes).toEqual([]);
  const wide = await outsider.call("GET /v1/freezes/{id}", { params: await ops.freeze() });
  expect(JSON.stringify(wide)).not.toContain(local.id.slice(-8));
});
