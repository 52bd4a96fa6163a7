import { chownSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { CREDENTIAL_LABEL, newSealKeyPair, seal } from "../../../../src/lib/crypto/seal.ts";
import { outturn, scratchFolder } from "../../../support/command.js";
import { entriesOf, SECRET, sealCredential, sealed, startEgressPlane } from "../../../support/egress.js";
import { codeOf } from "../../../support/plane.js";

let plane;
let ops;
beforeAll(async () => {
  plane = await startEgressPlane();
  ops = plane.ops;
});

const lastSent = async ({ call, upstream }, header = "authorization") =>
  (await call()) && upstream.calls.at(-1).headers[header];
const use = (service, name) => ops.change("egress.add", { ...service.request, credentials: [name] });

function fileOf(content) {
  const file = join(scratchFolder(), "file");
  writeFileSync(file, content);
  return file;
}

test("a secret reaches the upstream exactly, however its file ends", async () => {
  const service = await plane.addService({ credential: null });
  for (const [index, input] of ["tok\n", "tok\r\n", "tok", "\ufefftok"].entries()) {
    const from = index % 2 ? ["--from-file", fileOf(input)] : [];
    await ops.json(["credentials", "seal", `end-${index}`, "--host", service.host, ...from], { input });
    await use(service, `end-${index}`);
    expect(await lastSent(service)).toBe("tok");
  }
});

test("a seal that holds what no header can is refused at the gateway, and shown nowhere", async () => {
  const service = await plane.addService({ credential: null });
  for (const [index, secret] of ["CANARY\nrest", "CANARY\u200b"].entries()) {
    const body = await sealed(plane, { name: `odd-${index}`, hosts: [service.host] });
    const bytes = await seal(
      plane.sealKey,
      CREDENTIAL_LABEL,
      Buffer.from(body.binding, "base64"),
      Buffer.from(secret),
    );
    await ops.call("POST /v1/credentials", { body: { ...body, sealed: bytes.toString("base64") } });
    await use(service, body.name);
    const reply = await service.call();
    expect(reply.json.code).toBe("seal_invalid");
    expect(reply.text + JSON.stringify(await entriesOf(plane))).not.toContain("CANARY");
  }
  expect(service.upstream.calls).toEqual([]);
});

test("egress add, list, show and remove", async () => {
  const { host, upstream, agent, credential, call, rule } = await plane.addService();
  const place = `${host}:${upstream.port}`;
  const add = [
    "egress",
    "add",
    place.toUpperCase(),
    "--agent",
    agent.name,
    "--credential",
    credential.name,
    "--internal",
  ];
  expect(await ops.signed(add)).toMatchObject({ id: rule.id, changed: false });
  const card = await ops.run([...add, "--wait", "30s", "--passphrase-file", ops.passphraseFile]);
  expect(card.stderr.replace(/\s+/g, " ")).toContain(`carry the rights of credential ${credential.name}`);
  expect(card.stdout).toContain(rule.base_url);
  expect((await ops.run(["egress", "list", "--agent", agent.name])).stdout).toMatch(
    new RegExp(`${place} +${credential.name} +internal, wait 30s`),
  );
  expect(await ops.run(["egress", "add", `https://${host}/v1`, "--agent", agent.name])).toMatchObject({
    status: 2,
  });

  await ops.change("egress.add", { agent: agent.name, host });
  expect(await ops.json(["egress", "show", `${host}:443`])).toMatchObject({
    base_url: `${plane.gatewayUrl}/to/${host}`,
  });
  expect((await ops.run(["egress", "remove", host])).stderr).toContain("More than one rule");
  await ops.json(["egress", "remove", place, "--agent", agent.name]);
  expect(await codeOf(call())).toBe("egress_denied");
});

test("only an owner opens an internal host, and plain HTTP needs one", async () => {
  const admin = await plane.addPerson("admin-only", ["admin"]);
  const request = { agent: (await plane.addAgent("inward")).name, host: "db.test" };
  expect(await codeOf(admin.change("egress.add", { ...request, internal: true }))).toBe("forbidden");
  expect(await codeOf(admin.change("egress.add", { ...request, http: true }))).toBe("invalid_input");
  expect(await admin.change("egress.add", request)).toMatchObject({ port: 443, internal: false });
});

test("a credential serves another workspace only if its binding says so", async () => {
  await ops.change("workspace.create", { name: "lab" });
  const service = await plane.addService({ workspace: "lab", credential: null });
  await sealCredential(plane, { name: "private", hosts: [service.host] });
  await sealCredential(plane, { name: "common", hosts: [service.host], workspaces: ["*"] }, "for-all");
  const add = (name) =>
    codeOf(ops.change("egress.add", { ...service.request, credentials: [name] }, { workspace: "lab" }));
  expect([await add("private"), await add("common")]).toEqual(["not_found", "allowed"]);
  expect(await lastSent(service)).toBe("for-all");
});

test("rotate keeps the prefix and the rule, and list shows the fingerprint and last use", async () => {
  const service = await plane.addService();
  const { name, fingerprint } = service.credential;
  expect(service.credential.last_used_at).toBeNull();
  expect(await lastSent(service)).toBe(`Bearer ${SECRET}`);
  const rotated = await ops.signed(["credentials", "rotate", name], { input: "second\n" });
  expect(rotated).toMatchObject({ name, changed: true, rotated_by: "ops", last_used_at: expect.any(String) });
  expect(rotated.fingerprint).not.toBe(fingerprint);
  expect(await lastSent(service)).toBe("Bearer second");
  expect((await ops.run(["credentials", "list"])).stdout).toMatch(
    new RegExp(`${name} .* ${rotated.fingerprint.slice(0, 8)} +(?!never)\\S`),
  );

  const rotate = (...words) =>
    ops.run(["credentials", "rotate", name, ...words, "--passphrase-file", ops.passphraseFile], {
      input: "third",
    });
  expect(await rotate("--host", "thief.test")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("cannot change a binding"),
  });
  expect(await rotate("CANARY")).toMatchObject({ status: 2, stderr: expect.not.stringContaining("CANARY") });
  expect(await rotate("--dry-run")).toMatchObject({ status: 0 });
  expect(await lastSent(service)).toBe("Bearer second");
});

test("test reports how the hosts of signed rules take a credential, and sends it nowhere else", async () => {
  const { credential, upstream, host } = await plane.addService({
    handler: ({ path }, response) => response.writeHead(path === "/user" ? 200 : 401).end("private data"),
  });
  const good = await ops.run(["credentials", "test", credential.name, "--path", "/user"]);
  expect(good).toMatchObject({ status: 0, stdout: expect.stringContaining("/user: 200") });
  expect(good.stdout).not.toContain("private data");
  const bad = await ops.run(["credentials", "test", credential.name, "--json"]);
  expect(bad).toMatchObject({
    status: 1,
    json: { ok: false, checks: [{ ok: true }, { ok: false, status: 401 }] },
  });

  await sealCredential(plane, { name: "unused", hosts: [host] });
  const testAs = (token, name, path) =>
    plane.gateway(`/credentials/${name}/test`, { method: "POST", token, body: { path } });
  expect((await testAs(ops.token, "unused")).json).toMatchObject({
    ok: true,
    checks: [{ what: "the seal" }],
  });
  expect(await codeOf(testAs(ops.token, credential.name, "/user?_method=DELETE"))).toBe("invalid_input");
  expect(await codeOf(testAs((await plane.addAgent("nosy")).key, credential.name))).toBe("wrong_audience");
  expect(await codeOf(testAs((await plane.addPerson("reader", ["viewer"])).token, credential.name))).toBe(
    "forbidden",
  );
  expect(upstream.calls).toHaveLength(2);
});

describe("import", () => {
  const statuses = ({ items }) => items.map(({ status }) => status);
  const wordsFor = (env, bindings) => ["credentials", "import", fileOf(env), "--bindings", fileOf(bindings)];

  test("a script creates, runs again, and rotates only what its token names", async () => {
    const service = await plane.addService({ credential: null });
    const tokenFor = async (name, credentials) => ({
      OUTTURN_URL: plane.url,
      OUTTURN_HOME: scratchFolder(),
      OUTTURN_SEAL_KEY: plane.sealKey,
      OUTTURN_TOKEN: (
        await ops.change("token.create", {
          name,
          authorities: ["credentials:seal", "credentials:rotate"],
          credentials,
        })
      ).token,
    });
    const run = async (env, value, revision) => {
      const bindings = `A_KEY: {hosts: [${service.host}], prefix: "Bearer ", revision: ${revision}}\r\nB: {name: bee, hosts: b.test, header: X-Key}\r\n`;
      return (
        await outturn(
          [
            ...wordsFor(`\ufeff# keys\r\nexport A_KEY="${value}"\r\n\r\nB=b\r\nOTHER=$(x)\r\n`, bindings),
            "--json",
          ],
          { env },
        )
      ).json;
    };
    const sealer = await tokenFor("sealer", []);
    expect(statuses(await run(sealer, "one", "1.1"))).toEqual(["created", "created"]);
    await use(service, "a-key");
    expect(await run(sealer, "ignored", "1.1")).toMatchObject({ changed: false, unchanged: 2 });
    expect((await run(sealer, "two", "1.10")).error.code).toBe("forbidden");
    expect(await lastSent(service)).toBe("Bearer one");
    expect(statuses(await run(await tokenFor("rotator", ["a-key"]), "two", "1.10"))).toEqual([
      "rotated",
      "unchanged",
    ]);
    expect(await lastSent(service)).toBe("Bearer two");

    await ops.call("POST /v1/credentials/{name}/revoke", { params: { name: "a-key" } });
    expect((await run(sealer, "two", "1.10")).error.code).toBe("credential_revoked");
    expect(statuses(await run(sealer, "three", "2"))).toEqual(["created", "unchanged"]);
  });

  test("a person signs once for rotations with new credentials, and a fault stores nothing", async () => {
    const old = "OLD: {hosts: [a.test], revision: 1}\n";
    await ops.json(wordsFor("OLD=1", old));
    const both = `NEW: {hosts: [a.test]}\n${old.replace("1", "2")}`;
    for (const [env, bindings, cause] of [
      ["NEW=CANARY\nOLD=", both, "OLD: The secret is empty"],
      ["NEW=CANARY\nOLD=2", both.replace(/a(?=.test\], rev)/, "b"), "cannot change a binding"],
      ["NEW=CANARY\nOLD=2", both, "--passphrase-file"],
    ]) {
      const { status, stderr } = await ops.run(wordsFor(env, bindings));
      expect(status).not.toBe(0);
      expect(stderr).toContain(cause);
      expect(stderr).not.toContain("CANARY");
    }
    expect(await codeOf(ops.call("GET /v1/credentials/{name}", { params: { name: "new" } }))).toBe(
      "not_found",
    );
    expect(statuses(await ops.signed(wordsFor("NEW=1\nOLD=2", both)))).toEqual(["created", "rotated"]);
    expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });
});

test("the seal key changes while calls go on, and each operator accepts it knowingly", async () => {
  const own = await startEgressPlane();
  const colleague = await own.addPerson("colleague", ["admin"]);
  const service = await own.addService();
  const data = ["--data", own.data];
  const sealAs = (person, name) =>
    person.run(["credentials", "seal", name, "--host", "a.test", "--json"], { input: "x" });
  const outcomes = new Set();
  let calling = true;
  const calls = (async () => {
    while (calling)
      outcomes.add(await new Promise((go) => setTimeout(go, 20)).then(() => codeOf(service.call())));
  })();

  const stranger = (await newSealKeyPair()).publicKey;
  expect((await own.ops.run(["seal-key", "rotate", stranger])).stderr).toContain("does not hold that key");
  const { public_key, key_id } = await own.ops.json(["seal-key", "new", ...data]);
  expect(await codeOf(colleague.change("seal_key.rotate", { public_key }))).toBe("forbidden");
  await own.ops.signed(["seal-key", "rotate", public_key]);
  expect((await sealAs(own.ops, "by-owner")).json).toMatchObject({ key_id });

  await colleague.logIn(own);
  expect((await sealAs(colleague, "early")).json.error.code).toBe("pin_mismatch");
  expect(await colleague.run(["seal-key", "accept"])).toMatchObject({ status: 2 });
  expect(await colleague.run(["seal-key", "accept", stranger])).toMatchObject({ status: 3 });
  await colleague.json(["seal-key", "accept", public_key]);
  expect((await sealAs(colleague, "late")).json).toMatchObject({ key_id });

  expect(await own.ops.json(["seal-key", "retire", ...data])).toMatchObject({
    resealed: 1,
    retired: [service.credential.key_id],
    unopened: [],
  });
  calling = false;
  await calls;
  expect([...outcomes]).toEqual(["allowed"]);
  expect(JSON.parse(readFileSync(join(own.data, "seal.key")))).toMatchObject([{ publicKey: public_key }]);
  await own.stop();
  await own.start();
  expect(await lastSent(service)).toBe(`Bearer ${SECRET}`);
  expect(await own.ops.call("GET /v1/credentials/{name}", { params: service.credential })).toMatchObject({
    key_id,
    fingerprint: service.credential.fingerprint,
  });
  expect(await codeOf(own.ops.change("seal_key.rotate", { public_key: own.sealKey }))).toBe("invalid_input");
});

test.skipIf(process.getuid?.() !== 0)(
  "as root, a new seal key stays readable by the plane's account",
  async () => {
    const file = join(plane.data, "seal.key");
    const SERVICE = 54321;
    chownSync(file, SERVICE, SERVICE);
    await plane.ops.json(["seal-key", "new", "--data", plane.data]);
    expect(statSync(file)).toMatchObject({ uid: SERVICE, gid: SERVICE, mode: 0o100600 });
    expect(JSON.parse(readFileSync(file))).toHaveLength(2);
  },
);
