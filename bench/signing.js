import { newPrivateKey } from "../src/lib/crypto/new-key.ts";
import { publicKeyOf } from "../src/lib/crypto/ssh-keys.ts";
import { signSshsig } from "../src/lib/crypto/sshsig.ts";
import { signDecision } from "../src/lib/protocol/formats/statement.ts";

/** A GET, or a POST if there is a body. A call that must wait for a yes is no failure. */
export async function ask(url, token, body) {
  const isForm = body instanceof URLSearchParams;
  const reply = await fetch(url, {
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(!isForm && { "content-type": "application/json" }),
    },
    signal: AbortSignal.timeout(60_000),
    ...(body && { method: "POST", body: isForm ? body : JSON.stringify(body) }),
  });
  const text = await reply.text();
  if (!reply.ok && reply.status !== 428) throw new Error(`${url} failed: ${text}`);
  return reply.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
}

/** Lets `ops` sign through the API, as a command for each of a thousand changes would take minutes. */
export async function withSigner(plane) {
  const privateKey = newPrivateKey("ed25519");
  await plane.signed(["people", "keys", "add", "ops", publicKeyOf(privateKey).line]);
  const { token: login } = await plane.json(["token"]);
  const api = (path, body) => ask(plane.url + path, login, body);

  async function decide({ id, hash, expires_at }, kind) {
    const statement = { plane: plane.plane_fingerprint, kind, subject: id, hash, person: "ops", expires_at };
    return {
      hash,
      signature: await signDecision(statement, async (text) => signSshsig(privateKey, text)),
    };
  }

  async function change(kind, request, decision = "confirm") {
    const { proposal } = await api("/v1/proposals", { kind, request });
    if (!proposal) return undefined;
    return (await api(`/v1/proposals/${proposal.id}/confirm`, await decide(proposal, decision))).result;
  }
  return { ...plane, login, api, decide, change };
}
