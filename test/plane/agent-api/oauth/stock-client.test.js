import { createLocalJWKSet, decodeProtectedHeader, importJWK, jwtVerify } from "jose";
import * as client from "openid-client";
import { beforeAll, expect, test } from "vitest";
import { MINUTE } from "../../../../src/lib/base/time.ts";
import {
  addClient,
  BOOKS,
  EXCHANGE,
  makeGrant,
  newClientKey,
  orchestrator,
  prepareDelegation,
  READ,
} from "../../../support/delegation.js";
import { startPlane } from "../../../support/plane.js";
import { expectAllowed, expectRefused, later, stateOf } from "../../../support/refusals.js";

let plane;
let books;
let scene;
let person;

beforeAll(async () => {
  plane = await startPlane();
  ({ books, scene } = await prepareDelegation(plane));
  person = await plane.addPerson("clerk", ["member", "clerk"]);
});

// The one option: this plane is on loopback, without TLS.
const OVER_HTTP = { execute: [client.allowInsecureRequests] };

const discover = (id, authentication, options) =>
  client.discovery(new URL(plane.url), id, undefined, authentication, { ...OVER_HTTP, ...options });

const privateKeyJwt = async ({ privateKey, alg }) =>
  client.PrivateKeyJwt(await importJWK(privateKey.export({ format: "jwk" }), alg));

const exchange = (config, subject_token, scope = READ) =>
  client.genericGrantRequest(config, EXCHANGE.grant_type, {
    subject_token,
    subject_token_type: EXCHANGE.subject_token_type,
    resource: BOOKS,
    scope,
  });

const keySet = async () => (await plane.api("/.well-known/jwks.json")).json;

test.each(["ES256", "EdDSA", "RS256"])(
  "openid-client discovers, exchanges, introspects and revokes with %s",
  async (alg) => {
    const agent = await addClient(plane, alg, { alg });
    const grant = await makeGrant(person, agent);
    const config = await discover(agent.id, await privateKeyJwt(agent.clientKey), { algorithm: "oauth2" });
    const { access_token: token, ...rest } = await exchange(config, grant.subject);
    expect(rest).toEqual({
      issued_token_type: EXCHANGE.subject_token_type,
      token_type: "bearer",
      expires_in: 300,
      scope: READ,
    });

    const expected = { issuer: plane.url, audience: BOOKS, typ: "delegated+jwt", algorithms: ["ES256"] };
    const { payload } = await jwtVerify(token, createLocalJWKSet(await keySet()), expected);
    const { id } = await plane.ops.call("GET /v1/people/{name}", { params: { name: person.name } });
    expect(payload).toMatchObject({ sub: id, act: { sub: agent.id }, scope: READ });

    const askers = [
      config,
      await discover("books", client.ClientSecretBasic(books.token)),
      await discover("books", client.ClientSecretPost(books.token)),
    ];
    const live = {
      active: true,
      sub: id,
      username: "clerk",
      act: { sub: agent.id },
      aud: BOOKS,
      scope: READ,
    };
    for (const asker of askers) expect(await client.tokenIntrospection(asker, token)).toMatchObject(live);
    await client.tokenRevocation(config, token);
    for (const asker of askers)
      expect(await client.tokenIntrospection(asker, token)).toEqual({ active: false });
    await expect(exchange(config, grant.subject, "mail:send")).rejects.toMatchObject({
      error: "invalid_scope",
    });
  },
);

test("openid-client registers an agent, which works once it is approved", async () => {
  const key = newClientKey();
  const metadata = {
    client_name: "reports",
    jwks: { keys: [key.jwk] },
    token_endpoint_auth_method: "private_key_jwt",
  };
  const config = await client.dynamicClientRegistration(
    new URL(plane.url),
    metadata,
    await privateKeyJwt(key),
    OVER_HTTP,
  );
  const agent = await plane.ops.change("agent.approve", {
    agent: config.clientMetadata().client_id,
    scopes: [READ],
  });
  expect(await exchange(config, (await makeGrant(person, agent, { scopes: [READ] })).subject)).toMatchObject({
    scope: READ,
  });
});

test("a client key rotates with an overlap, and never comes back", async () => {
  const { agent, grant } = await scene();
  const next = orchestrator(plane, agent, newClientKey("EdDSA"));
  const [params, request] = [{ name: agent.name }, { name: agent.name, client_key: agent.clientKey.jwk }];
  const [old] = (await plane.ops.call("GET /v1/agents/{name}/client-keys", { params })).items;
  await plane.ops.change("agent.client_key", { ...request, client_key: next.clientKey.jwk });
  for (const each of [agent, next]) await expectAllowed(each.exchange(grant.subject));
  await plane.ops.call("POST /v1/agents/{name}/client-keys/revoke", { params, body: { thumbprint: old.id } });
  expect((await agent.exchange(grant.subject)).json.error).toBe("invalid_client");
  await expectAllowed(next.exchange(grant.subject));
  await expectRefused(plane, "already_exists", () => plane.ops.propose("agent.client_key", request));
});

test("the signing key rotates without ending a token, unless told to, and receipts outlive it", async () => {
  const { agent, grant, token: first } = await scene();
  const { receipt } = (await agent.receipt(first)).json;
  const kidOf = (token) => decodeProtectedHeader(token).kid;
  const published = async () => (await keySet()).keys.map(({ kid }) => kid);
  await expectRefused(plane, "forbidden", () => person.propose("signing_key.rotate", {}));

  await plane.ops.change("signing_key.rotate", {});
  const second = (await agent.exchange(grant.subject)).json.access_token;
  expect(kidOf(second)).not.toBe(kidOf(first));
  expect(await published()).toEqual(expect.arrayContaining([kidOf(first), kidOf(second)]));
  expect(await later(5 * MINUTE, published)).toEqual([kidOf(second), plane.fingerprint]);
  for (const token of [first, second]) expect(await books.decide(token)).toEqual({ allowed: true });

  const { id } = await plane.ops.change("signing_key.rotate", { revoke: true });
  expect(await published()).toEqual([id, plane.fingerprint]);
  for (const token of [first, second]) expect(await books.introspect(token)).toEqual({ active: false });
  const { payload } = await jwtVerify(receipt, createLocalJWKSet(await keySet()), { typ: "receipt+jwt" });
  expect(payload).toMatchObject({ agent: agent.name, resource: BOOKS });
  expect(payload).not.toHaveProperty("aud");
  expect(JSON.stringify([await keySet(), await stateOf(plane)])).not.toMatch(/\\?"d\\?":/);
});

test("each use is on record with the agent and the person, and no token is", async () => {
  const { person: clerk, agent, grant, token } = await scene();
  await books.introspect(token);
  await books.decide(token);
  await books.decide(token, "mail:send");
  await agent.receipt(token);
  await agent.post("/oauth/revoke", { token });
  await clerk.call("POST /v1/grants/{id}/revoke", { params: { id: grant.id } });
  const { items } = await plane.ops.call("GET /v1/audit", {
    query: { agent: agent.name, person: clerk.name },
  });
  expect(items.reverse().map(({ type, decision }) => [type, decision].join(" ").trim())).toEqual([
    "grant.create",
    "grant.subject_token",
    "oauth.exchange allow",
    "oauth.introspect allow",
    "scope.decision allow",
    "scope.decision deny",
    "receipt",
    "oauth.revoke",
    "grant.revoke",
  ]);
  expect(JSON.stringify(items)).not.toContain("eyJ");
  expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});
