import { randomUUID } from "node:crypto";
import { signToken } from "../src/lib/crypto/jwt.ts";
import { BOOKS, EXCHANGE, grantRequest, newClientKey, READ, WRITE } from "../test/support/delegation.js";
import { withSigner } from "./signing.js";
import { benchPlane } from "./support.js";

/** `count` results of `make(index)`, 25 at a time. */
export async function many(count, make) {
  const made = [];
  while (made.length < count) {
    const length = Math.min(25, count - made.length);
    made.push(...(await Promise.all(Array.from({ length }, (_, offset) => make(made.length + offset)))));
  }
  return made;
}

export const FORM = { "content-type": "application/x-www-form-urlencoded" };

/** `count` access tokens from a token endpoint. */
export const tokensFrom = (url, count, tokenBody) =>
  many(count, async (index) => {
    const reply = await fetch(url, { method: "POST", headers: FORM, body: await tokenBody(index) });
    if (!reply.ok) throw new Error(`${url} failed: ${await reply.text()}`);
    return (await reply.json()).access_token;
  });

/** A plane with many agents, each with its own key and ten grants, all made through signed changes. */
export async function delegationScene({ quick }, given) {
  const { url, pid, recorded, json, login, api, change } = given ?? (await withSigner(await benchPlane()));
  const post = (path, body = {}) => api(path, body);

  await change("role.set", { name: "clerk", authorities: [READ, WRITE] });
  await change("person.roles", { name: "ops", add: ["clerk"] });
  const books = await change("token.create", {
    name: "books",
    authorities: ["tokens:introspect"],
    audiences: [BOOKS],
  });
  const agents = await many(quick ? 20 : 200, async (index) => {
    const { jwk, privateKey: key } = newClientKey();
    return {
      ...(await change("agent.add", { name: `caller-${index}`, scopes: [READ, WRITE], client_key: jwk })),
      key,
      jwk,
    };
  });
  const grants = await many(10 * agents.length, async (index) => {
    const agent = agents[index % agents.length];
    const { id } = await change("grant.create", grantRequest(agent), "consent");
    return { id, agent, ...(await post(`/v1/grants/${id}/subject-token`)) };
  });

  async function assertionOf({ id, key }, aud) {
    const claims = { iss: id, sub: id, aud, jti: randomUUID(), exp: Math.floor(Date.now() / 1000) + 600 };
    return {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: await signToken(key, { typ: "JWT" }, claims),
    };
  }

  /** The body of an exchange with a fresh assertion. The grants take turns. */
  async function tokenBody(index) {
    const { agent, subject_token } = grants[index % grants.length];
    const form = { ...EXCHANGE, subject_token, resource: BOOKS, scope: READ };
    return String(new URLSearchParams({ ...form, ...(await assertionOf(agent, url)) }));
  }

  return {
    ...{ url, pid, json, recorded, post, login, agents, grants, assertionOf, tokenBody },
    tokens: () => tokensFrom(`${url}/oauth/token`, 2 * grants.length, tokenBody),
    resourceServer: `Bearer ${books.token}`,
    size: `${agents.length} agents, ${grants.length} grants`,
  };
}

/** A resource server that asks for a decision on each of `tokens`. */
export const askingDecisions = ({ url, pid, recorded, resourceServer }, tokens) => ({
  pid,
  recorded,
  url: `${url}/v1/decisions`,
  headers: { authorization: resourceServer, "content-type": "application/json" },
  bodies: tokens.map((token) => JSON.stringify({ token, scope: READ })),
  right: '"allowed":true',
});
