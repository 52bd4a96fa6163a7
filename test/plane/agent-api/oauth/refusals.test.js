import { decodeJwt } from "jose";
import { beforeAll, expect, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../../../src/lib/base/time.ts";
import {
  addClient,
  addResourceServer,
  BOOKS,
  consent,
  EXCHANGE,
  grantRequest,
  makeGrant,
  newClientKey,
  orchestrator,
  postForm,
  prepareDelegation,
  READ,
  subjectToken,
  WRITE,
} from "../../../support/delegation.js";
import { codeOf, startPlane } from "../../../support/plane.js";
import { expectAllowed, expectRefused, later, stateOf, submit } from "../../../support/refusals.js";

let plane;
let ops;
let books;
let scene;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  ({ books, scene } = await prepareDelegation(plane));
});

/** An assertion is spent even by a request that fails. Nothing else may change. */
async function oauthRefused(error, attempt, code = expect.any(String)) {
  const state = async () => ({ ...(await stateOf(plane)), spent: undefined });
  const before = await state();
  const { status, json } = await attempt();
  expect({ status, json }).toEqual({
    status: 400,
    json: { error, code, error_description: expect.any(String) },
  });
  expect(await state()).toEqual(before);
  return json.error_description;
}

const suspend = ({ name }) => ops.call("POST /v1/agents/{name}/suspend", { params: { name } });
const freeze = ({ name }) => ops.freeze({ scope: "agent", scope_id: name });
const revokeGrant = (person, { id }) => person.call("POST /v1/grants/{id}/revoke", { params: { id } });
const register = (body) => plane.api("/oauth/register", { method: "POST", body });

/** Each way in which an agent loses what it was given, and the code that it is then refused with. */
const ENDINGS = [
  ["the grant is revoked", "invalid_token", ({ person, grant }) => revokeGrant(person, grant)],
  ["the person logs out", "invalid_token", ({ person }) => person.call("POST /v1/logout")],
  ["the person is removed", "forbidden", ({ person }) => ops.change("person.remove", { name: person.name })],
  [
    "the person may no longer delegate",
    "forbidden",
    ({ person }) => ops.change("person.roles", { name: person.name, remove: ["member"] }),
  ],
  ["the agent is suspended", "agent_inactive", ({ agent }) => suspend(agent)],
  ["the agent is retired", "agent_inactive", ({ agent }) => ops.change("agent.retire", { name: agent.name })],
  ["the agent is frozen", "frozen", ({ agent }) => freeze(agent)],
];

test.each(ENDINGS)("D1 D5 D10 exchange, a live token and a receipt once %s", async (_, code, end) => {
  const made = await scene();
  const { agent, grant, token } = made;
  await expectAllowed(agent.exchange(grant.subject));
  await expectAllowed(agent.receipt(token));
  expect(await books.decide(token)).toEqual({ allowed: true });
  expect(await books.introspect(token)).toMatchObject({ active: true });

  await end(made);
  await oauthRefused("invalid_grant", () => agent.exchange(grant.subject), code);
  expect(await books.introspect(token)).toEqual({ active: false });
  expect(await books.decide(token)).toMatchObject({ allowed: false, code });
  await expectRefused(plane, code, () => agent.receipt(token));
});

test("D1 exchange with no grant of its own, or an expired one", async () => {
  const { agent, grant } = await scene({ ttl: "2m" });
  const ungranted = await addClient(plane, "ungranted");
  await oauthRefused("invalid_grant", () => ungranted.exchange(grant.subject));
  await later(2 * MINUTE, () => oauthRefused("invalid_grant", () => agent.exchange(grant.subject)));
  const { json } = await agent.exchange(grant.subject);
  expect(decodeJwt(json.access_token).exp * SECOND).toBeLessThanOrEqual(Date.parse(grant.expires_at));
});

test("D2 scopes outside person ∩ ceiling ∩ grant", async () => {
  const { person, agent, grant, token } = await scene();
  const narrow = await makeGrant(person, agent, { scopes: [READ] });
  const refused = (subject, scope) => oauthRefused("invalid_scope", () => agent.exchange(subject, { scope }));
  expect(await refused(narrow.subject, `${READ} ${WRITE}`)).toContain("no grant");
  await refused(grant.subject, "billing:*");

  await ops.change("agent.scopes", { name: agent.name, remove: [WRITE] });
  expect(await refused(grant.subject, WRITE)).toContain("ceiling");
  expect((await agent.exchange(grant.subject)).json.scope).toBe(READ);
  expect(await books.introspect(token)).toMatchObject({ scope: READ });
  expect(await books.decide(token, WRITE)).toMatchObject({ allowed: false, code: "scope_denied" });
  await expectRefused(plane, "scope_denied", () => person.propose("grant.create", grantRequest(agent)));

  await ops.change("person.roles", { name: person.name, remove: ["clerk"] });
  expect(await refused(grant.subject, READ)).toContain("does not hold");
  await refused(grant.subject, undefined);
  expect(await books.introspect(token)).toEqual({ active: false });
});

test("D2 a token stays as narrow as it was asked for", async () => {
  const { agent, grant } = await scene();
  const token = (await agent.exchange(grant.subject, { scope: READ })).json.access_token;
  expect(await books.decide(token, WRITE)).toMatchObject({ allowed: false, code: "scope_denied" });
  expect(await books.decide(token, READ)).toEqual({ allowed: true });
});

test("D2 another audience, two, or none of several", async () => {
  const mail = "https://mail.example.com";
  const { agent, grant } = await scene({ audiences: [BOOKS, mail] });
  for (const form of [
    { resource: "https://other.example.com" },
    { resource: `${BOOKS}/` },
    { audience: "outturn:api" },
    { resource: BOOKS, audience: mail },
    {},
  ]) {
    await oauthRefused("invalid_target", () => agent.exchange(grant.subject, form));
  }
  expect(decodeJwt((await agent.exchange(grant.subject, { audience: mail })).json.access_token).aud).toBe(
    mail,
  );
});

test("D3 an assertion replayed, expired, for another server or by another key", async () => {
  const { agent, grant } = await scene();
  const other = await addClient(plane, "other");
  const send = (credentials) => agent.exchange(grant.subject, credentials);
  const refused = async (credentials) => oauthRefused("invalid_client", () => send(credentials));
  const now = Math.floor(Date.now() / SECOND);

  const once = await agent.credentials({ jti: "once" });
  const racing = await Promise.all(Array.from({ length: 20 }, () => send(once)));
  expect(racing.filter(({ status }) => status === 200)).toHaveLength(1);
  expect(await refused(once)).toContain("has been used");
  await refused(await agent.credentials({ jti: "once", exp: now + 90 }));
  await expectAllowed(
    other.post("/oauth/revoke", { token: "x", ...(await other.credentials({ jti: "once" })) }),
  );

  expect(await refused(await agent.credentials({ iat: now - 70, exp: now - 10 }))).toContain("expired");
  for (const aud of [
    "https://other.example.com",
    `${plane.url}/oauth/token`,
    [plane.url, BOOKS],
    undefined,
  ]) {
    expect(await refused(await agent.credentials({ aud }))).toContain(plane.url);
  }
  for (const altered of [{ jti: undefined }, { exp: undefined }, { exp: now + 86_400 }, { iss: other.id }]) {
    await refused(await agent.credentials(altered));
  }
  await refused({ client_id: other.id });
  await refused({ client_assertion: undefined, client_secret: "secret" });

  // A stranger learns nothing: not whether the client exists, nor what else is wrong.
  const claims = (await agent.credentials()).client_assertion.split(".")[1];
  const strangers = [
    await other.credentials({ iss: agent.id, sub: agent.id }),
    await orchestrator(plane, agent, newClientKey()).credentials({ aud: "wrong", exp: 1 }),
    await orchestrator(plane, { id: grant.id }, newClientKey()).credentials(),
    { client_assertion: `${Buffer.from('{"alg":"none"}').toString("base64url")}.${claims}.` },
  ];
  const answers = new Set();
  for (const credentials of strangers) answers.add(await refused(credentials));
  expect(answers.size).toBe(1);
  await expectAllowed(send());
});

test("D3 an assertion is spent by a request that fails, and stays spent through a restart", async () => {
  const { agent, grant } = await scene();
  const credentials = await agent.credentials();
  await oauthRefused("invalid_scope", () => agent.exchange(grant.subject, { ...credentials, scope: "x:y" }));
  await plane.stop();
  await plane.start();
  await oauthRefused("invalid_client", () => agent.exchange(grant.subject, credentials));
  await expectAllowed(agent.exchange(grant.subject));
});

test("D3 a clock 5 seconds ahead passes once, and one 10 minutes ahead is told so", async () => {
  const { agent, grant } = await scene();
  const ahead = (seconds) => {
    const iat = Math.floor(Date.now() / SECOND) + seconds;
    return agent.credentials({ iat, nbf: iat, exp: iat + 60 });
  };
  const refused = (credentials) =>
    oauthRefused("invalid_client", () => agent.exchange(grant.subject, credentials));
  const slightly = await ahead(5);
  await expectAllowed(agent.exchange(grant.subject, slightly));
  for (const seconds of [0, 30, 63, 66, 600]) await later(seconds * SECOND, () => refused(slightly));
  expect(await later(0, async () => refused(await ahead(600)))).toMatch(
    /clocks differ.* (599|600) seconds ahead/,
  );
});

test("D4 an actor token, a refresh, or anything but a subject token as the subject", async () => {
  const { person, agent, grant, token } = await scene();
  const refused = (error, form) => oauthRefused(error, () => agent.exchange(grant.subject, form));
  await refused("invalid_request", { actor_token: agent.key, actor_token_type: EXCHANGE.subject_token_type });
  await refused("unsupported_grant_type", { grant_type: "refresh_token", refresh_token: token });
  await refused("unsupported_grant_type", { grant_type: "client_credentials" });
  await refused("invalid_request", {
    requested_token_type: "urn:ietf:params:oauth:token-type:refresh_token",
  });
  await refused("invalid_request", { subject_token_type: "urn:ietf:params:oauth:token-type:id_token" });
  for (const subject_token of [
    token,
    person.token,
    person.freezeToken,
    agent.key,
    books.token,
    "x",
    undefined,
  ]) {
    await refused("invalid_request", { subject_token });
  }
  const twice = `${new URLSearchParams({ ...EXCHANGE, ...(await agent.credentials()) })}&scope=a&scope=b`;
  for (const body of [twice, EXCHANGE]) {
    await oauthRefused("invalid_request", () => plane.api("/oauth/token", { method: "POST", body }));
  }
  expect((await agent.exchange(grant.subject)).json).not.toHaveProperty("refresh_token");
});

test("A1 subject and delegated tokens are taken by neither the API nor the gateway", async () => {
  const { grant, token: delegated } = await scene();
  for (const token of [grant.subject, delegated]) {
    await expectRefused(plane, "wrong_audience", () => plane.api("/v1/grants", { token }));
    await expectRefused(plane, "wrong_audience", () => plane.gateway("/sessions", { method: "POST", token }));
    await expectRefused(plane, "wrong_audience", () => plane.gateway("/to/books.test/", { token }));
    await expectRefused(plane, "wrong_audience", () =>
      postForm(plane, "/oauth/introspect", { token }, { token }),
    );
  }
  for (const token of [grant.subject, ops.token]) {
    expect(await books.decide(token)).toMatchObject({ allowed: false, code: "wrong_audience" });
  }
});

test("D5 a token that expired, was changed, or was revoked by itself, its subject token or its key", async () => {
  const { person, agent, grant, token } = await scene();
  const dead = async (each) => {
    expect(await books.introspect(each)).toEqual({ active: false });
    expect(await books.decide(each)).toMatchObject({ allowed: false, code: "invalid_token" });
  };
  const fresh = async (subject) => (await agent.exchange(subject)).json.access_token;
  await later(300 * SECOND, () => dead(token));
  const [header, , signature] = token.split(".");
  await dead(
    `${header}.${Buffer.from(JSON.stringify({ ...decodeJwt(token), exp: 2e9 })).toString("base64url")}.${signature}`,
  );
  await dead("x");

  const meddler = await addClient(plane, "meddler");
  for (const notItsOwn of [token, grant.subject, meddler.key])
    await oauthRefused("invalid_request", () => meddler.post("/oauth/revoke", { token: notItsOwn }));
  await expectAllowed(meddler.post("/oauth/revoke", { token: "x" }));
  expect(await books.decide(token)).toEqual({ allowed: true });
  const sibling = await fresh(`${grant.subject}\n`);
  await agent.post("/oauth/revoke", { token });
  await dead(token);
  expect(await books.decide(sibling)).toEqual({ allowed: true });

  await agent.post("/oauth/revoke", { token: `${grant.subject}\r\n` });
  await dead(sibling);
  await oauthRefused("invalid_grant", () => agent.exchange(grant.subject));

  const last = await fresh(await subjectToken(person, grant));
  expect(await books.decide(last)).toEqual({ allowed: true });
  await ops.call("POST /v1/agents/{name}/client-keys/revoke", { params: { name: agent.name }, body: {} });
  await dead(last);
  await oauthRefused("invalid_client", () => agent.exchange(grant.subject));
});

test("D5 a resume revives no token, and a new login no subject token", async () => {
  const { person, agent, grant, token } = await scene();
  await suspend(agent);
  await ops.change("agent.resume", { name: agent.name });
  expect(await books.decide(token)).toMatchObject({ allowed: false, code: "turn_ended" });
  await expectAllowed(agent.exchange(grant.subject));
  await person.call("POST /v1/logout");
  await person.logIn(plane);
  await oauthRefused("invalid_grant", () => agent.exchange(grant.subject));
  await expectAllowed(agent.exchange(await subjectToken(person, grant)));
});

test("D7 consent with any parameter changed after the card, by another, or reused", async () => {
  const { person, agent } = await scene();
  const other = await addClient(plane, "another");
  const propose = (more) => person.propose("grant.create", grantRequest(agent, { scopes: [READ], ...more }));
  const shown = await propose();
  const signed = await person.decision(shown, "consent");
  for (const more of [
    { agent: other.name },
    { scopes: [READ, WRITE] },
    { audiences: [BOOKS, "https://mail.example.com"] },
    { ttl: "2h" },
    { purpose: "Something else" },
  ]) {
    const changed = await propose(more);
    await expectRefused(plane, "hash_mismatch", () => submit(person, changed, signed));
    await expectRefused(plane, "invalid_signature", () =>
      submit(person, changed, { ...signed, hash: changed.hash }),
    );
  }
  await expectRefused(plane, "signature_required", () => submit(person, shown, { hash: shown.hash }));
  await expectRefused(plane, "invalid_signature", () => person.confirm(shown));
  await expectRefused(plane, "forbidden", () => consent(ops, shown));

  const outcomes = await Promise.all([1, 2].map(() => codeOf(submit(person, shown, signed))));
  expect(outcomes.sort()).toEqual(["allowed", "already_decided"]);
  await revokeGrant(person, shown);
  await expectRefused(plane, "already_decided", () => submit(person, shown, signed));
  const again = await propose();
  await expectRefused(plane, "invalid_signature", () => submit(person, again, signed));
});

test("D8 a pending agent exchanging, holding scopes, being granted or run", async () => {
  const { person, grant } = await scene();
  const key = newClientKey();
  const { status, json } = await register({
    client_name: "Monthly Reports",
    jwks: { keys: [key.jwk] },
    scope: WRITE,
  });
  expect(status).toBe(201);
  const pending = await ops.call("GET /v1/agents/{name}", { params: { name: json.client_id } });
  expect(pending).toMatchObject({
    state: "pending",
    scopes: [],
    name: expect.stringMatching(/^monthly-reports-\w{8}$/),
  });
  const client = orchestrator(plane, pending, key);
  await oauthRefused("invalid_grant", () => client.exchange(grant.subject));
  await expectRefused(plane, "agent_inactive", () => person.propose("grant.create", grantRequest(pending)));
  for (const [kind, more] of [["agent.scopes", { add: [READ] }], ["agent.key"], ["agent.resume"]]) {
    await expectRefused(plane, "agent_inactive", () => ops.propose(kind, { name: pending.name, ...more }));
  }
  await expectRefused(plane, "forbidden", () => person.propose("agent.approve", { agent: pending.id }));

  const approved = await ops.change("agent.approve", { agent: pending.id, scopes: [READ] });
  expect(approved).toMatchObject({ name: "monthly-reports", state: "active", scopes: [READ] });
  await expectAllowed(client.exchange((await makeGrant(person, approved, { scopes: [READ] })).subject));
});

test("D8 a registration with a private or weak key, or a key to fetch", async () => {
  const { jwk, privateKey } = newClientKey();
  const keys = (key) => ({ jwks: { keys: [key] } });
  for (const body of [
    {},
    keys(privateKey.export({ format: "jwk" })),
    keys({ kty: "oct", k: "c2VjcmV0" }),
    keys({ kty: "RSA", n: Buffer.alloc(128, 255).toString("base64url"), e: "AQAB" }),
    keys({ ...jwk, y: jwk.x }),
    { jwks_uri: "https://keys.example.com" },
    { ...keys(jwk), token_endpoint_auth_method: "client_secret_basic" },
  ]) {
    await oauthRefused("invalid_client_metadata", () => register(body));
  }
});

test("D8 a flood of registrations", async () => {
  const body = { client_name: "flood", jwks: { keys: [newClientKey().jwk] } };
  const flood = async () =>
    (await Promise.all(Array.from({ length: 25 }, () => register(body)))).map(({ status }) => status);
  for (let hour = 2; hour <= 10; hour += 2) {
    const statuses = await later(hour * HOUR, flood);
    expect(statuses.sort()).toEqual([...Array(20).fill(201), ...Array(5).fill(429)]);
  }
  await later(12 * HOUR, async () => {
    expect(new Set(await flood())).toEqual(new Set([429]));
    const { items } = await ops.call("GET /v1/agents", { query: { limit: 1000 } });
    const { name } = items.find(({ state }) => state === "pending");
    expect(await ops.call("POST /v1/agents/{name}/reject", { params: { name } })).toMatchObject({
      state: "retired",
    });
    await expectRefused(plane, "already_decided", () => ops.propose("agent.approve", { agent: name }));
    expect((await register(body)).status).toBe(201);
  });
});

test("D5 D9 a resource server of another audience or workspace, another agent, or no service token", async () => {
  const { agent, token } = await scene();
  await ops.change("workspace.create", { name: "elsewhere" });
  const outsiders = [
    await addResourceServer(plane, "mail", "https://mail.example.com"),
    await addResourceServer(plane, "books", BOOKS, { workspace: "elsewhere" }),
  ];
  for (const server of outsiders) {
    await oauthRefused("invalid_request", () =>
      postForm(plane, "/oauth/revoke", { token }, { token: server.token }),
    );
    expect(await server.introspect(token)).toEqual({ active: false });
    expect(await server.decide(token)).toMatchObject({ allowed: false, code: "wrong_audience" });
  }
  const { items } = await ops.call("GET /v1/audit", { workspace: "elsewhere", query: { type: "scope" } });
  expect(items[0]).toMatchObject({ decision: "deny", token: "books" });
  expect(items[0]).not.toHaveProperty("agent");
  expect((await (await addClient(plane, "nosy")).post("/oauth/introspect", { token })).json).toEqual({
    active: false,
  });

  const plain = (await ops.change("token.create", { name: "plain", authorities: ["workspace:read"] })).token;
  for (const [caller, code] of [
    [undefined, "not_logged_in"],
    [ops.token, "forbidden"],
    [plain, "forbidden"],
  ]) {
    await expectRefused(plane, code, () =>
      postForm(plane, "/oauth/introspect", { token }, { token: caller }),
    );
    await expectRefused(plane, code, () =>
      plane.api("/v1/decisions", { method: "POST", token: caller, body: { token, scope: READ } }),
    );
  }
  expect(await books.introspect(token)).toMatchObject({ active: true, act: { sub: agent.id } });
});

test("D10 a receipt from a plain token, without the agent's key, or with a borrowed statement", async () => {
  const [{ person, agent, grant, token }, other] = [await scene(), await scene()];
  for (const plain of [person.token, books.token, agent.key, grant.subject]) {
    await expectRefused(plane, "wrong_audience", () => agent.receipt(plain));
  }
  for (const statement of [
    await other.agent.sign({ action: "charge" }),
    await orchestrator(plane, agent, newClientKey()).sign({ action: "charge" }),
    await agent.sign({ action: "charge", ath: "another token's" }),
    (await agent.credentials()).client_assertion,
    (await agent.credentials({ aud: BOOKS })).client_assertion,
    await agent.sign({ htm: "POST", htu: BOOKS }, { typ: "dpop+jwt" }),
    token,
    "charged",
  ]) {
    await expectRefused(plane, "invalid_signature", () => agent.receipt(token, statement));
  }

  const lies = { sub: other.person.name, person: other.person.name, agent: other.agent.name };
  const statement = await agent.sign({ action: "charge", ...lies });
  const { json } = await plane.api("/v1/receipts", { method: "POST", token, body: { statement, ...lies } });
  expect(json).toMatchObject({ person: person.name, agent: agent.name, grant: grant.id, resource: BOOKS });
  expect((await agent.receipt(token, statement)).json).toEqual(json);
  expect(await books.introspect(json.receipt)).toEqual({ active: false });

  // A resource server that holds a second person's token cannot move the statement to them.
  const second = (await agent.exchange((await makeGrant(other.person, agent)).subject)).json.access_token;
  await expectRefused(plane, "already_exists", () => agent.receipt(second, statement));
  await expectAllowed(agent.receipt(second));
});

test.each([
  ["the agent", ({ name }) => ({ scope: "agent", scope_id: name })],
  ["the workspace", () => ({ scope: "workspace" })],
  ["everything", () => ({ scope: "global" })],
])("F1 exchange, introspection, decisions, consent and receipts with %s frozen", async (_, scopeOf) => {
  const { person, agent, grant, token } = await scene();
  const waiting = await person.propose("grant.create", grantRequest(agent));
  const frozen = await ops.freeze(scopeOf(agent));
  await oauthRefused("invalid_grant", () => agent.exchange(grant.subject), "frozen");
  expect(await books.introspect(token)).toEqual({ active: false });
  expect(await books.decide(token)).toMatchObject({ allowed: false, code: "frozen" });
  await expectRefused(plane, "frozen", () => agent.receipt(token));
  await expectRefused(plane, "frozen", () => consent(person, waiting));
  await expectRefused(plane, "frozen", () => person.propose("grant.create", grantRequest(agent)));
  const { items } = await ops.call("GET /v1/audit", { query: { agent: agent.name, person: person.name } });
  expect(items.filter(({ code }) => code === "frozen").map(({ type }) => type)).toEqual([
    "request.refused",
    "scope.decision",
    "oauth.introspect",
    "oauth.exchange",
  ]);

  await ops.vote(frozen);
  expect(await books.introspect(token)).toEqual({ active: false });
  expect(await books.decide(token)).toMatchObject({ allowed: false, code: "turn_ended" });
  await expectRefused(plane, "turn_ended", () => agent.receipt(token));
  expect(await books.decide((await agent.exchange(grant.subject)).json.access_token)).toEqual({
    allowed: true,
  });
});

test("F9 every no of delegation works during a freeze, and holds after it", async () => {
  const [first, second, third] = [await scene(), await scene(), await scene()];
  const waiting = await first.person.propose("grant.create", grantRequest(first.agent));
  const frozen = await ops.freeze();
  expect(await revokeGrant(first.person, first.grant)).toMatchObject({ state: "revoked" });
  await expectAllowed(
    first.person.call("POST /v1/proposals/{id}/reject", { params: { id: waiting.id }, body: {} }),
  );
  await expectAllowed(second.agent.post("/oauth/revoke", { token: second.grant.subject }));
  const params = { name: third.agent.name };
  expect(
    (await ops.call("POST /v1/agents/{name}/client-keys/revoke", { params, body: {} })).revoked,
  ).toHaveLength(1);
  await ops.vote(frozen);
  for (const { agent, grant } of [first, second, third]) {
    expect(await codeOf(agent.exchange(grant.subject))).toBe("invalid_token");
  }
  await expectRefused(plane, "already_decided", () => consent(first.person, waiting));
});

test("A6 a member sees and revokes only their own grants and receipts, and only they get a subject token", async () => {
  const [mine, theirs] = [await scene(), await scene()];
  const receipt = (await theirs.agent.receipt(theirs.token)).json;
  const viewer = await plane.addPerson("viewer", ["viewer"]);
  const call =
    (person, key, { id }) =>
    () =>
      person.call(key, { params: { id } });
  expect((await mine.person.call("GET /v1/grants")).items.map(({ id }) => id)).toEqual([mine.grant.id]);
  expect((await mine.person.call("GET /v1/receipts")).items).toEqual([]);
  await expectRefused(plane, "not_found", call(mine.person, "GET /v1/receipts/{id}", receipt));
  await expectRefused(plane, "not_found", call(mine.person, "POST /v1/grants/{id}/revoke", theirs.grant));
  await expectRefused(plane, "forbidden", call(viewer, "POST /v1/grants/{id}/revoke", theirs.grant));
  await expectRefused(plane, "forbidden", call(ops, "POST /v1/grants/{id}/subject-token", theirs.grant));
  await expectRefused(plane, "forbidden", () =>
    mine.person.call("GET /v1/grants", { query: { person: theirs.person.name } }),
  );
  expect(await call(theirs.person, "GET /v1/receipts/{id}", receipt)()).toEqual(receipt);
  expect(await revokeGrant(ops, theirs.grant)).toMatchObject({ state: "revoked" });
});
