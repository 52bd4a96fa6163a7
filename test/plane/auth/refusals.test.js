import { generateKeyPairSync, randomUUID } from "node:crypto";
import { decodeJwt, SignJWT } from "jose";
import { beforeAll, expect, test } from "vitest";
import { DAY, iso } from "../../../src/lib/base/time.ts";
import { handshakeWithPlane } from "../../../src/lib/client/login.ts";
import { prepareSeal } from "../../../src/lib/client/sealing.ts";
import { newSealKeyPair } from "../../../src/lib/crypto/seal.ts";
import { loginStatement, signDecision } from "../../../src/lib/protocol/formats/statement.ts";
import { outturn, scratchFolder } from "../../support/command.js";
import { newKey, Person } from "../../support/person.js";
import { startPlane } from "../../support/plane.js";
import {
  changingNothing,
  expectAllowed,
  expectRefused,
  later,
  serviceToken,
  skillFiles,
  submit,
} from "../../support/refusals.js";

let plane;
let ops;
let another;

beforeAll(async () => {
  [plane, another] = await Promise.all([startPlane(), startPlane()]);
  ({ ops } = plane);
});

const status = (token) => plane.api("/v1/status", { token });
const refused = (code, attempt) => expectRefused(plane, code, attempt);
const newRole = () => ops.propose("role.set", { name: `r${randomUUID().slice(0, 8)}` });

test("A2 an unsigned token, another plane's, or one with a changed byte", async () => {
  const [header, claims, signature] = ops.token.split(".");
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const resigned = (alg, key) =>
    new SignJWT(decodeJwt(ops.token)).setProtectedHeader({ alg, typ: "outturn+jwt" }).sign(key);
  const forged = [
    `${encode({ alg: "none", typ: "outturn+jwt" })}.${claims}.`,
    `${header}.${encode({ ...decodeJwt(ops.token), person: "root" })}.${signature}`,
    await resigned("EdDSA", generateKeyPairSync("ed25519").privateKey),
    await resigned("HS256", Buffer.from(plane.planeKey.line)),
    another.ops.token,
    (await ops.call("GET /v1/audit/checkpoint")).checkpoint,
  ];
  for (const token of forged) await refused("invalid_token", () => status(token));
  const changed = (at) =>
    ops.token.slice(0, at) + (ops.token[at] === "B" ? "C" : "B") + ops.token.slice(at + 1);
  for (const at of [0, 20, 100, 200, ops.token.length - 2, ops.token.length - 1]) {
    await refused("invalid_token", () => status(changed(at)));
  }
  await expectAllowed(status(ops.token));
});

test("A3 a confirmation with a login token alone, or carried by a service token", async () => {
  const token = await serviceToken(ops, "proposer", ["workspace:read", "proposals:create"]);
  const proposal = await newRole();
  for (const signature of [undefined, null, ""]) {
    await refused("signature_required", () => submit(ops, proposal, { hash: proposal.hash, signature }));
  }
  const decision = await ops.decision(proposal);
  await refused("signature_required", () => submit(ops, proposal, decision, { token }));
  expect(await submit(ops, proposal, decision)).toMatchObject({ state: "confirmed" });
});

test("A4 a signature for another subject, hash, kind, plane or person, expired, or by a revoked key", async () => {
  const lost = newKey();
  await ops.change("key.add", { name: "ops", key: lost.line });
  await ops.change("key.revoke", { name: "ops", fingerprint: lost.fingerprint });
  await plane.addPerson("colleague", ["admin"]);
  const [proposal, other] = [await newRole(), await newRole()];
  const wrong = [
    await ops.decision(proposal, "confirm", { subject: other.id }),
    await ops.decision(proposal, "confirm", { hash: other.hash }),
    await ops.decision(proposal, "lift"),
    await ops.decision(proposal, "approve"),
    await ops.decision(proposal, "confirm", { plane: another.fingerprint }),
    await ops.decision(proposal, "confirm", { person: "colleague" }),
    await ops.decision(proposal, "confirm", { expires_at: iso(Date.now() - 1) }),
    await ops.decision(proposal, "confirm", { expires_at: iso(Date.now() + 2 * DAY) }),
    await ops.decision(proposal, "confirm", {}, lost),
    await ops.decision(proposal, "confirm", {}, newKey()),
    { hash: proposal.hash, signature: "yes" },
  ];
  for (const body of wrong) await refused("invalid_signature", () => submit(ops, proposal, body));
  expect(await ops.confirm(proposal)).toMatchObject({ state: "confirmed" });
});

test.each([
  ["removed", "person.remove", {}],
  ["demoted", "person.roles", { add: ["member"], remove: ["admin"] }],
])("A5 a person %s mid-session, on their next call and their agents'", async (name, kind, request) => {
  const person = await plane.addPerson(name, ["admin"]);
  const agent = await plane.addAgent(`${name}-agent`, { by: person });
  const [turn, managing] = [await plane.startTurn(agent), await plane.startManagementTurn(person)];
  const calls = [
    () => person.call("GET /v1/agents"),
    () => person.call("POST /v1/freezes/check", { token: person.freezeToken }),
    () => plane.manage(managing, "skills"),
    () => plane.startTurn(agent),
    () => plane.gateway(`/sessions/${turn.id}/renew`, { method: "POST", token: agent.key }),
  ];
  for (const call of calls) await expectAllowed(call());
  await ops.change(kind, { name, ...request });
  for (const call of calls) await refused("forbidden", call);
});

test("A5 a deny overrides a role that gives the authority", async () => {
  const person = await plane.addPerson("fenced", ["admin"]);
  await ops.change("role.set", { name: "no-skills", deny: ["skills:write"] });
  await ops.change("person.roles", { name: "fenced", add: ["no-skills"] });
  await refused("forbidden", () => person.propose("skill.publish", { files: skillFiles("fenced") }));
  await expectAllowed(person.propose("agent.add", { name: "fenced" }));
});

test("A7 logging in to a plane other than the pinned one, or with no pin", async () => {
  const person = await Person.create("newcomer");
  await ops.change("person.add", { name: "newcomer", key: person.key.line, roles: ["viewer"] });
  const login = (url, ...more) =>
    person.run([
      "login",
      url,
      "--name",
      "newcomer",
      "--no-keychain",
      "--passphrase-file",
      person.passphraseFile,
      "--json",
      ...more,
    ]);
  await changingNothing(plane, async () => {
    expect((await login(plane.url, "--plane", another.fingerprint)).json.error.code).toBe("pin_mismatch");
    expect((await login(plane.url)).json.error.code).toBe("pin_mismatch");
  });
  expect((await login(plane.url, "--plane", plane.fingerprint)).status).toBe(0);
  expect((await login(another.url)).json.error.code).toBe("pin_mismatch");

  person.profile.save({ ...person.profile.read(), url: another.url });
  expect(await person.run(["status", "--json"])).toMatchObject({
    status: 3,
    json: { error: { code: "pin_mismatch" } },
  });
});

test("A7 sealing to a key other than the pinned one, or with no pin", async () => {
  const token = await serviceToken(ops, "sealer", ["credentials:seal"]);
  const env = { OUTTURN_HOME: scratchFolder(), OUTTURN_URL: plane.url, OUTTURN_TOKEN: token };
  const seal = (pin) =>
    outturn(["credentials", "seal", "books", "--host", "books.example.com", "--json"], {
      env: { ...env, OUTTURN_SEAL_KEY: pin },
      input: "tok",
    });
  const { publicKey } = await newSealKeyPair();
  await changingNothing(plane, async () => {
    for (const pin of [publicKey, undefined]) expect((await seal(pin)).json.error.code).toBe("pin_mismatch");
  });
  const body = await prepareSeal(publicKey, {
    name: "x",
    hosts: ["a.example"],
    workspaces: [plane.workspace.id],
  })("s");
  await refused("pin_mismatch", () => ops.call("POST /v1/credentials", { body }));
  expect((await seal(plane.sealKey)).json).toMatchObject({ name: "books" });
});

test("A8 removing a person, key, role or skill with a token alone", async () => {
  const leaver = await plane.addPerson("leaver", ["viewer"]);
  await ops.change("role.set", { name: "spare" });
  await ops.change("skill.publish", { files: skillFiles("spare") });
  const removals = [
    ["key.revoke", { name: "leaver", fingerprint: leaver.key.fingerprint }],
    ["person.remove", { name: "leaver" }],
    ["role.remove", { name: "spare" }],
    ["skill.remove", { name: "spare" }],
  ];
  const unsigned = await changingNothing(plane, () => ops.run(["people", "remove", "leaver", "--json"]));
  expect(unsigned).toMatchObject({ status: 3, json: { error: { code: "signature_required" } } });
  for (const [kind, request] of removals) {
    const proposal = await ops.propose(kind, request);
    await refused("signature_required", () => submit(ops, proposal, { hash: proposal.hash }));
    expect(await ops.confirm(proposal)).toMatchObject({ state: "confirmed" });
  }
});

test("A8 removing the last owner, their role or their last key, or denying them", async () => {
  const { ops: founder } = another;
  await founder.change("role.set", { name: "no-plane", deny: ["plane:admin"] });
  for (const [kind, request] of [
    ["person.remove", {}],
    ["person.roles", { remove: ["owner"] }],
    ["person.roles", { add: ["no-plane"] }],
    ["key.revoke", { fingerprint: founder.key.fingerprint }],
  ]) {
    await expectRefused(another, "last_owner", () => founder.propose(kind, { name: "ops", ...request }));
  }
  const heir = await another.addPerson("heir", ["owner"]);
  const [first, second] = [
    await founder.propose("person.roles", { name: "ops", remove: ["owner"] }),
    await heir.propose("person.roles", { name: "heir", remove: ["owner"] }),
  ];
  await founder.confirm(first);
  await expectRefused(another, "effect_changed", () => heir.confirm(second));
});

test("A9 a workspace admin doing what needs plane:admin", async () => {
  const admin = await plane.addPerson("wsadmin", ["admin"]);
  await ops.change("role.set", { name: "muzzle", deny: ["people:write"] });
  const key = newKey().line;
  const changes = [
    ["workspace.create", { name: "mine" }],
    ["person.add", { name: "friend", key, roles: ["owner"] }],
    ["person.add", { name: "friend", key, roles: ["lifter"] }],
    ["person.roles", { name: "wsadmin", add: ["owner"] }],
    ["person.roles", { name: "ops", remove: ["lifter"] }],
    ["person.roles", { name: "ops", add: ["muzzle"] }],
    ["key.add", { name: "ops", key }],
    ["setting.set", { key: "login_ttl", value: "1d" }],
  ];
  for (const [kind, request] of changes) {
    await refused("forbidden", () => admin.propose(kind, request));
    await expectAllowed(ops.call("POST /v1/proposals", { body: { kind, request, dry_run: true } }));
  }
  await refused("forbidden", () => admin.freeze({ scope: "global" }));
  await refused("invalid_input", () =>
    admin.propose("role.set", { name: "x", authorities: ["plane:admin"] }),
  );
  const body = await prepareSeal(plane.sealKey, { name: "all", hosts: ["a.example"], workspaces: ["*"] })(
    "s",
  );
  await refused("forbidden", () => admin.call("POST /v1/credentials", { body }));
  await expectAllowed(ops.call("POST /v1/credentials", { body }));
});

test("A9 nobody hands out an authority that they do not hold", async () => {
  await ops.change("role.set", { name: "hr", authorities: ["people:write", "workspace:read", "audit:read"] });
  const hr = await plane.addPerson("hr", ["hr"]);
  await refused("forbidden", () => hr.propose("person.roles", { name: "hr", add: ["admin"] }));
  await refused("forbidden", () => hr.propose("role.set", { name: "hr", authorities: ["skills:write"] }));
  await refused("forbidden", () => hr.propose("token.create", { name: "t", authorities: ["access:revoke"] }));
  await expectAllowed(hr.change("person.add", { name: "reader", key: newKey().line, roles: ["viewer"] }));
});

test("A9 a service token past its own authorities, its maker's, or its time", async () => {
  const maker = await plane.addPerson("maker", ["admin"]);
  const token = await serviceToken(maker, "alerts", ["freezes:create"]);
  const drill = () => maker.call("POST /v1/freezes/check", { token });
  const own = await maker.propose("role.set", { name: "private" });
  await expectAllowed(drill());
  await refused("forbidden", () => maker.call("GET /v1/agents", { token }));
  await refused("not_found", () => maker.call("GET /v1/proposals/{id}", { token, params: own }));
  await later(91 * DAY, () => refused("invalid_token", drill));
  await ops.change("person.roles", { name: "maker", add: ["viewer"], remove: ["admin"] });
  await refused("forbidden", drill);
});

test("A10 a session for an agent with a login token, or with another agent's key", async () => {
  const [mail, billing] = [await plane.addAgent("mail"), await plane.addAgent("billing")];
  const start = (agent) => plane.gateway("/sessions", { method: "POST", token: mail.key, body: { agent } });
  await refused("forbidden", () => ops.call("POST /v1/sessions", { body: { agent: "mail" } }));
  await refused("forbidden", () => start("billing"));
  await refused("forbidden", () => start("admin"));
  const { id } = await plane.startTurn(billing);
  await refused("not_found", () =>
    plane.gateway(`/sessions/${id}/renew`, { method: "POST", token: mail.key }),
  );
  await refused("forbidden", () => ops.call("POST /v1/sessions/{id}/renew", { params: { id } }));
  await expectAllowed(start("mail"));
});

test("A10 a login signature as a decision, a decision as a login, or a login twice", async () => {
  const proposal = await newRole();
  const asLogin = await ops.decision(proposal, "login");
  await refused("invalid_signature", () => submit(ops, proposal, asLogin));

  const { challenge, claims } = await handshakeWithPlane({ url: plane.url });
  const statement = { ...loginStatement(plane.fingerprint, challenge, claims), person: "ops" };
  const login = async (signature) =>
    ops.call("POST /v1/login", { body: { challenge, signature: await signature } });
  await refused("invalid_signature", () =>
    login(signDecision({ ...statement, kind: "confirm" }, ops.key.sign)),
  );
  await refused("invalid_signature", async () => login((await ops.decision(proposal)).signature));
  await later(DAY, () => refused("invalid_signature", () => login(signDecision(statement, ops.key.sign))));
  await expectAllowed(login(signDecision(statement, ops.key.sign)));
  await refused("invalid_signature", () => login(signDecision(statement, ops.key.sign)));
});
