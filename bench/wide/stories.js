// Every route that writes and every signed change, in orders that leave the plane as it was found.

import { randomUUID } from "node:crypto";
import { prepareRotation, prepareSeal } from "../../src/lib/client/sealing.ts";
import { sealWebhook } from "../../src/lib/client/webhook-seal.ts";
import { signToken } from "../../src/lib/crypto/jwt.ts";
import { publicKeyOf } from "../../src/lib/crypto/ssh-keys.ts";
import { manageApi } from "../../src/lib/protocol/api/manage.ts";
import { loginStatement } from "../../src/lib/protocol/formats/statement.ts";
import { BOOKS, EXCHANGE, grantRequest, newClientKey, READ, WRITE } from "../../test/support/delegation.js";
import { booksSkill } from "../../test/support/gates.js";
import { newKeyPair } from "../../test/support/key-pair.js";
import { POLICY } from "./scene.js";

const newKey = () => publicKeyOf(newKeyPair("ed25519").privateKey);

async function people({ name, plane, call, change }) {
  const [first, second] = [newKey(), newKey()];
  await change("role.set", { name, authorities: [READ] });
  await change("person.add", { name, key: first.line, roles: ["viewer"] });
  await change("person.roles", { name, add: [name] });
  await change("key.add", { name, key: second.line });
  await change("key.revoke", { name, fingerprint: first.fingerprint });
  await call("POST /v1/people/{name}/logout", { name });
  await change("role.remove", { name });
  await change("person.remove", { name });
  await change("recovery.replace", { recovery_key: newKey().line });
  await change("token.create", { name, authorities: ["workspace:read"] });
  await call("POST /v1/tokens/{name}/revoke", { name });
  await change("workspace.create", { name });
  await change("workspace.remove", { name });
  for (const value of ["2h", "1h"]) await change("setting.set", { key: "vote_ttl", value });

  const { challenge } = await call("POST /v1/login/challenge", { body: { nonce: randomUUID() } });
  const claims = JSON.parse(Buffer.from(challenge.split(".")[1], "base64url"));
  const { subject, kind, ...rest } = loginStatement(plane.plane_fingerprint, challenge, claims);
  const { signature } = await plane.decide({ ...rest, id: subject }, kind);
  const { token } = await call("POST /v1/login", { body: { challenge, signature } });
  await call("POST /v1/logout", { token });
}

async function agents({ name, call, change }) {
  await change("agent.add", { name });
  await change("agent.scopes", { name, add: [READ] });
  await change("agent.client_key", { name, client_key: newClientKey().jwk });
  await call("POST /v1/agents/{name}/client-keys/revoke", { name });
  const key = await change("agent.key", { name });
  const asAgent = { token: key.agent_key };
  const turn = await call("POST /sessions", asAgent);
  await call("POST /sessions/{id}/renew", { ...asAgent, name: turn.id });
  for (const step of ["open", "dismiss"]) {
    const item = await call("POST /action-items", { token: turn.turn_token, body: { title: step } });
    await call(`POST /v1/action-items/{id}/${step}`, { name: item.id });
  }
  await call("POST /sessions/{id}/end", { ...asAgent, name: turn.id });
  await call("POST /v1/agent-keys/{id}/revoke", { name: key.id });
  await call("POST /v1/agents/{name}/suspend", { name });
  await change("agent.resume", { name });
  const { proposal } = await call("POST /v1/proposals", {
    body: { kind: "agent.retire", request: { name } },
  });
  await call("POST /v1/offline/bundles", { body: { ids: [proposal.id] } });
  await call("POST /v1/proposals/{id}/reject", { name: proposal.id });
  await change("agent.retire", { name });
}

async function freezes({ plane, call }) {
  for (const body of [{ scope: "agent", scope_id: "client" }, { scope: "workspace" }, { scope: "global" }]) {
    const as = `, scope ${body.scope}`;
    await call("POST /v1/freezes/check", { body, as });
    const { id } = await call("POST /v1/freezes", { body, as });
    const { lift } = await call("GET /v1/freezes/{id}", { name: id, as });
    await call("POST /v1/freezes/{id}/approve-lift", {
      name: id,
      body: await plane.decide(lift, "lift"),
      as,
    });
  }
}

async function delegation({ name, plane, call, change }) {
  const { jwk, privateKey } = newClientKey();
  const register = (key) => call("POST /oauth/register", { token: null, body: { jwks: { keys: [key] } } });
  await call("POST /v1/agents/{name}/reject", { name: (await register(newClientKey().jwk)).client_id });
  const { client_id: id } = await register(jwk);
  await change("agent.approve", { agent: id, name, scopes: [READ, WRITE] });
  const grant = await change("grant.create", grantRequest({ name }), "consent");
  const { subject_token } = await call("POST /v1/grants/{id}/subject-token", { name: grant.id });

  const sign = (claims) => signToken(privateKey, { typ: "JWT" }, { jti: randomUUID(), ...claims });
  const asClient = async (key, form) => {
    const client_assertion = await sign({
      iss: id,
      sub: id,
      aud: plane.url,
      exp: Math.floor(Date.now() / 1000) + 60,
    });
    const client_assertion_type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
    return call(key, {
      token: null,
      body: new URLSearchParams({ ...form, client_assertion, client_assertion_type }),
    });
  };
  const { access_token: token } = await asClient("POST /oauth/token", {
    ...EXCHANGE,
    subject_token,
    resource: BOOKS,
  });
  const server = await change("token.create", {
    name,
    authorities: ["tokens:introspect"],
    audiences: [BOOKS],
  });
  await call("POST /oauth/introspect", { token: server.token, body: new URLSearchParams({ token }) });
  await call("POST /v1/decisions", { token: server.token, body: { token, scope: READ } });
  await call("POST /v1/receipts", { token, body: { statement: await sign({ action: "charge" }) } });
  await asClient("POST /oauth/revoke", { token });
  await call("POST /v1/grants/{id}/revoke", { name: grant.id });
  await change("signing_key.rotate", {});
}

async function credentials({ name, plane, call, change }) {
  const [{ public_key }, { id }] = [
    await plane.api("/v1/credentials/seal-key"),
    await plane.api("/v1/workspace"),
  ];
  const host = `${name}.test`;
  const seal = (name) => prepareSeal(public_key, { name, hosts: [host], workspaces: [id] })("a-first-secret");
  await call("POST /v1/credentials", { body: await seal(name) });
  await call("POST /v1/credentials/import", { body: { credentials: [await seal(`${name}-imported`)] } });
  const { items } = await call("POST /v1/credentials/lookup", { body: { names: [name] } });
  const rotated = await prepareRotation(public_key, items[0], {})("a-second-secret");
  await change("credential.rotate", { credentials: [rotated] });
  const rule = await change("egress.add", { agent: "clerk", host, port: 443, credentials: [name] });
  await call("POST /v1/egress-rules/{rule}/remove", { name: rule.id });
  await call("POST /v1/credentials/{name}/revoke", { name });
  await call("GET /seal-keys");
  await call("GET /metrics");

  // Nothing raises this event meanwhile, so nothing is sent.
  const { request } = await sealWebhook(public_key, id, new URL(`https://${host}`), {
    events: ["freezes"],
  });
  await change("webhook.add", { ...request, name });
  await call("GET /v1/webhooks/{webhook}", { name });
  await change("webhook.remove", { webhook: name });
  await change("model.set", { url: `https://${host}/v1`, model: "any" });
  await change("model.remove", {});
}

async function gates({ name, plane, call, change }) {
  await change("skill.publish", { files: booksSkill(name, `${name}.test`) });
  await change("skill.writes_on", { name });
  await change("skill.chat", { name, per_turn: 1 });
  await change("credential.bind", { skill: name });
  // The large plane has more policies than a workspace may add, so there one of them gets a new rule.
  const spare = (await plane.api("/v1/policies")).items.find((each) => each.name !== POLICY.name);
  const policy = { name: spare?.name ?? name };
  const rule = { ...POLICY, ...policy, select: { act: "charge", skill: "books" } };
  await call("POST /v1/policy-replays", { body: rule });
  await change("policy.create", rule);
  await change("policy.enable", policy);
  await call("POST /v1/policies/{name}/disable", policy);
  await change("policy.remove", policy);
  await call("POST /v1/skills/{name}/writes-off", { name });
  await change("skill.remove", { name });
  const agents = [{ name, scopes: [] }];
  await change("config.apply", { config: { agents, skills: [], egress: [], policies: [] } });

  const { turn_token: token } = await call("POST /sessions", { token: plane.key.agent_key });
  const check = (as, tool, given) =>
    call("POST /turn/check", { token, as, body: { tool, arguments: given } });
  const charge = (as) =>
    check(as, "books_charge", { customer: "cus_1", amount: 6000 + Math.floor(Math.random() * 1e9) });
  const [first, second, third] = [
    await charge(", gated, after a change"),
    await charge(", gated"),
    await charge(", gated"),
  ];
  await check(", a read", "books_search", {});
  await call("POST /turn/tools", { token, body: { skill: "books", tools: [] } });
  await call("GET /approvals/{id}", { token, name: first.approval });
  const yes = async ({ approval }) => plane.decide(await plane.api(`/v1/approvals/${approval}`), "approve");
  await call("POST /v1/approvals/{id}/approve", { name: first.approval, body: await yes(first) });
  await call("POST /v1/offline/decisions", { body: { signature: (await yes(second)).signature } });
  await call("POST /v1/approvals/{id}/deny", { name: third.approval });
  const issued = await change("approval.issue", {
    agent: "clerk",
    action: "charge",
    target: "cus_1",
    skill: "books",
  });
  await call("POST /v1/approvals/{id}/revoke", { name: issued.id });
}

async function adminAgent({ name, plane, call }) {
  const turn = await call("POST /v1/sessions", { body: { agent: "admin" } });
  const manage = (key, options) => call(key, { token: turn.turn_token, ...options });
  const proposals = {
    skills: { files: booksSkill(name, `${name}.test`) },
    "skills/{name}/annotations": { operations: { create_charge: { approval: { risk: "high" } } } },
    policies: { ...POLICY, when: [] },
    "egress-rules": { agent: "clerk", host: `${name}.example.com` },
    "credential-bindings": { skill: "ledger" },
  };
  for (const [path, body] of Object.entries(proposals)) {
    const { proposal } = await manage(`POST /v1/manage/${path}`, { name: "books", body });
    await manage("GET /v1/manage/proposals/{id}", { name: proposal.id, as: `, of ${path}` });
    await call("POST /v1/proposals/{id}/reject", { name: proposal.id });
  }
  const names = { skills: "books", policies: POLICY.name, "action-items": plane.item.id };
  for (const key of Object.keys(manageApi).filter((key) => /^GET (?!.*proposals)/.test(key)))
    await manage(key, { name: names[key.split("/")[3]] });
  await call("POST /v1/sessions/{id}/renew", { name: turn.id });
  await call("POST /v1/sessions/{id}/end", { name: turn.id });

  const body = { messages: [{ role: "user", content: "What is waiting?" }] };
  const { id } = await call("POST /v1/transcripts", { body });
  await call("POST /v1/transcripts/{id}/messages", { name: id, body });
  await call("GET /v1/transcripts/{id}", { name: id });
  await call("POST /v1/transcripts/{id}/remove", { name: id });
}

export const STORIES = [people, agents, freezes, delegation, credentials, gates, adminAgent];
