import { randomUUID } from "node:crypto";
import { SignJWT } from "jose";
import { newKeyPair } from "./key-pair.js";

export const BOOKS = "https://books.example.com";
export const READ = "billing:read";
export const WRITE = "billing:write";

export const EXCHANGE = {
  grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
  subject_token_type: "urn:ietf:params:oauth:token-type:access_token",
};

const KEY_TYPES = {
  ES256: ["ec", { namedCurve: "P-256" }],
  EdDSA: ["ed25519"],
  RS256: ["rsa", { modulusLength: 2048 }],
};

export function newClientKey(alg = "ES256") {
  const pair = newKeyPair(...KEY_TYPES[alg]);
  return { alg, ...pair, jwk: pair.publicKey.export({ format: "jwk" }) };
}

export const postForm = (plane, path, form, options) =>
  plane.api(path, {
    method: "POST",
    body: String(new URLSearchParams(Object.entries(form).filter(([, value]) => value !== undefined))),
    headers: { "content-type": "application/x-www-form-urlencoded" },
    ...options,
  });

/** An agent's orchestrator. It signs with jose, so the plane is checked against other code than its own. */
export function orchestrator(plane, agent, key) {
  const sign = (claims, header) =>
    new SignJWT(claims).setProtectedHeader({ alg: key.alg, ...header }).sign(key.privateKey);
  const client = {
    ...agent,
    clientKey: key,
    sign,
    async credentials(altered) {
      const iat = Math.floor(Date.now() / 1000);
      const claims = { iss: agent.id, sub: agent.id, aud: plane.url, jti: randomUUID(), iat, exp: iat + 60 };
      return {
        client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        client_assertion: await sign({ ...claims, ...altered }),
      };
    },
    post: async (path, form) => postForm(plane, path, { ...(await client.credentials()), ...form }),
    exchange: (subject_token, form) => client.post("/oauth/token", { ...EXCHANGE, subject_token, ...form }),
    receipt: async (token, statement) =>
      plane.api("/v1/receipts", {
        method: "POST",
        token,
        body: { statement: statement ?? (await sign({ action: "charge", jti: randomUUID() })) },
      }),
  };
  return client;
}

export async function addClient(plane, name, { scopes = [READ, WRITE], alg, workspace } = {}) {
  const key = newClientKey(alg);
  const added = await plane.ops.change("agent.add", { name, scopes, client_key: key.jwk }, { workspace });
  return orchestrator(plane, { ...added, key: added.key.agent_key }, key);
}

export const grantRequest = (agent, more) => ({
  agent: agent.name,
  scopes: [READ, WRITE],
  audiences: [BOOKS],
  ttl: "1h",
  purpose: "Close the month",
  ...more,
});

export async function consent(person, proposal, options) {
  const [params, body] = [{ id: proposal.id }, await person.decision(proposal, "consent")];
  return (await person.call("POST /v1/proposals/{id}/confirm", { params, body, ...options })).result;
}

export const subjectToken = async (person, { id }, options) =>
  (await person.call("POST /v1/grants/{id}/subject-token", { params: { id }, ...options })).subject_token;

/** A signed grant, with a `subject` token for it. */
export async function makeGrant(person, agent, more, options) {
  const proposal = await person.propose("grant.create", grantRequest(agent, more), options);
  const grant = await consent(person, proposal, options);
  return { ...grant, subject: await subjectToken(person, grant, options) };
}

export async function addResourceServer(plane, name, audience = BOOKS, options = {}) {
  const request = { name, authorities: ["tokens:introspect"], audiences: [audience] };
  const { token: own } = await plane.ops.change("token.create", request, options);
  return {
    token: own,
    introspect: async (token) => (await postForm(plane, "/oauth/introspect", { token }, { token: own })).json,
    decide: async (token, scope = READ) =>
      (await plane.api("/v1/decisions", { method: "POST", token: own, body: { token, scope } })).json,
  };
}

/** Adds the role `clerk`, which holds both scopes, and a resource server. Gives a maker of scenes. */
export async function prepareDelegation(plane) {
  await plane.ops.change("role.set", { name: "clerk", authorities: [READ, WRITE] });
  const books = await addResourceServer(plane, "books");
  let count = 0;
  /** A person, an agent, a grant between them and a live delegated token. */
  async function scene(more) {
    count += 1;
    const person = await plane.addPerson(`clerk-${count}`, ["member", "clerk"]);
    const agent = await addClient(plane, `agent-${count}`);
    const grant = await makeGrant(person, agent, more);
    const token = (await agent.exchange(grant.subject, { resource: BOOKS })).json.access_token;
    return { person, agent, grant, token };
  }
  return { books, scene };
}
