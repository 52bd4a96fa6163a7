import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT, scratchFolder } from "../test/support/command.js";
import { newKeyPair } from "../test/support/key-pair.js";

/** Node 20 cannot load TypeScript, so what is needed of `src/lib` is bundled. */
export async function sourceCode(...names) {
  const outfile = join(scratchFolder(), "source.mjs");
  const contents = names.map((name) => `export * from "./${name}.ts";`).join("");
  const stdin = { contents, resolveDir: join(ROOT, "src/lib") };
  await build({ stdin, outfile, bundle: true, format: "esm", platform: "node" });
  return import(pathToFileURL(outfile));
}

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
  const code = await sourceCode("protocol/ssh-keys", "protocol/sshsig", "protocol/statement");
  const { privateKey } = newKeyPair("ed25519");
  await plane.signed(["people", "keys", "add", "ops", code.publicKeyOf(privateKey).line]);
  const { token: login } = await plane.json(["token"]);
  const api = (path, body) => ask(plane.url + path, login, body);

  async function decide({ id, hash, expires_at }, kind) {
    const statement = { plane: plane.plane_fingerprint, kind, subject: id, hash, person: "ops", expires_at };
    return {
      hash,
      signature: await code.signDecision(statement, async (text) => code.signSshsig(privateKey, text)),
    };
  }

  async function change(kind, request, decision = "confirm") {
    const { proposal } = await api("/v1/proposals", { kind, request });
    if (!proposal) return undefined;
    return (await api(`/v1/proposals/${proposal.id}/confirm`, await decide(proposal, decision))).result;
  }
  return { ...plane, login, api, decide, change };
}
