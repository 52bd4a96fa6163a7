import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { DAY, MINUTE } from "../../../../src/lib/base/time.ts";
import { atEnd, cleanEnv, outturn, ROOT, scratchFolder } from "../../../support/command.js";
import {
  addClient,
  BOOKS,
  grantRequest,
  makeGrant,
  newClientKey,
  READ,
  WRITE,
} from "../../../support/delegation.js";
import { exported, offlinePerson, signOffline } from "../../../support/offline.js";
import { PASSPHRASE } from "../../../support/person.js";
import { startPlane } from "../../../support/plane.js";
import { later } from "../../../support/refusals.js";

let plane;
let ops;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  await ops.change("role.set", { name: "clerk", authorities: [READ, WRITE] });
  await ops.change("person.roles", { name: "ops", add: ["clerk"] });
});

function save(name, content) {
  writeFileSync(join(ops.home, name), content);
  return name;
}

const pem = (key) => key.export({ format: "pem", type: key.type === "public" ? "spki" : "pkcs8" });

/** Starts the example of the docs whose first line names `file`, as a user of the installed package would. */
function startExample(file, env, ...words) {
  const docs = readFileSync(join(ROOT, "docs/guides/library.md"), "utf8");
  save(file, new RegExp(`\`\`\`js\\n(// ${file}\\n.*?)\`\`\``, "s").exec(docs)[1]);
  const child = spawn(process.execPath, [file, ...words], { cwd: ops.home, env: cleanEnv(env) });
  atEnd(() => child.kill());
  return child;
}

test("from a new agent to a verified receipt, with the two examples in the docs", async () => {
  mkdirSync(join(ops.home, "node_modules"));
  symlinkSync(ROOT, join(ops.home, "node_modules/outturn"));
  const { publicKey, privateKey } = newClientKey();
  save("agent.pem", pem(privateKey));
  const agent = await ops.signed([
    "agents",
    "add",
    "billing",
    "--scope",
    READ,
    "--client-key",
    save("agent.pub", pem(publicKey)),
  ]);
  const { env } = await ops.signed([
    "tokens",
    "create",
    "books",
    "--authority",
    "tokens:introspect",
    "--audience",
    BOOKS,
  ]);

  const terms = ["--scope", READ, "--audience", BOOKS, "--ttl", "7d", "--purpose", "Monthly report"];
  const terminal = ops.terminal(["grants", "create", "--agent", "billing", ...terms]);
  for (const shown of [
    "let agent billing act for ops",
    READ,
    BOOKS,
    "7d",
    "Monthly report",
    "Passphrase to consent",
  ]) {
    await terminal.sees(shown);
  }
  terminal.type(`${PASSPHRASE}\r`);
  expect(await terminal.exited).toBe(0);
  await terminal.sees("outturn grants subject-token");
  const [{ id }] = (await ops.json(["grants", "list"])).items;
  save("subject-token.txt", (await ops.run(["grants", "subject-token", id.slice(-8)])).stdout);

  const server = startExample("books.mjs", { ...env, PORT: "0" });
  const firstWords = await Promise.race([once(server.stdout, "data"), text(server.stderr)]);
  expect(String(firstWords)).toMatch(/^http/);
  const address = String(firstWords).trim();
  expect((await fetch(address)).status).toBe(401);
  const run = async () => {
    const child = startExample("report.mjs", { OUTTURN_URL: plane.url }, agent.id, address);
    return (await Promise.all([text(child.stdout), text(child.stderr)])).join("");
  };
  expect(await run()).toBe("3 invoices of ops, read by billing\n");

  const receipt = readFileSync(join(ops.home, "receipt.jwt"), "utf8");
  const offline = (input, ...more) =>
    outturn(["receipts", "verify", "-", "--json", ...more], {
      input,
      env: { OUTTURN_HOME: scratchFolder() },
    });
  const said = { ok: true, person: "ops", agent: "billing", statement: { action: "read invoices" } };
  expect((await offline(`\ufeff${receipt}\r\n\r\n`, "--plane", plane.fingerprint)).json).toMatchObject(said);
  expect((await offline(receipt)).json.error.code).toBe("pin_mismatch");
  const [listed] = (await ops.json(["receipts", "list"])).items;
  const kept = save("receipt.json", JSON.stringify(await ops.json(["receipts", "show", listed.id])));
  expect(await ops.json(["receipts", "verify", kept])).toMatchObject(said);

  expect(await ops.json(["grants", "show", id])).toMatchObject({
    usable_scopes: [READ],
    last_used_at: expect.any(String),
  });
  expect(await ops.json(["grants", "revoke", id])).toMatchObject({ state: "revoked" });
  expect(await run()).toContain("The grant is revoked");
});

test("a client key as people save it, and a private one by mistake", async () => {
  const { publicKey, privateKey, jwk } = newClientKey();
  const { name } = await plane.addAgent("keyed");
  const add = (content) =>
    ops.run([
      "agents",
      "client-keys",
      "add",
      name,
      save("key", content),
      "--json",
      "--passphrase-file",
      ops.passphraseFile,
    ]);
  const { id } = (await add(pem(publicKey))).json;
  for (const same of [
    `\ufeff\r\n${pem(publicKey).replaceAll("\n", "\r\n")}`,
    JSON.stringify({ keys: [{ ...jwk, kid: "1" }] }),
  ]) {
    expect((await add(same)).json).toMatchObject({ id, changed: false });
  }
  const refused = await add(pem(privateKey));
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("private key") });
  expect(refused.stdout + refused.stderr).not.toContain(pem(privateKey).split("\n")[1]);
  expect((await ops.json(["agents", "client-keys", "revoke", name, id])).revoked).toMatchObject([
    { id, state: "revoked" },
  ]);
});

test("approving an agent shows what it wrote as inert text, and a script must name the hash", async () => {
  const body = { client_name: "reports\u001b[2K\u202e", jwks: { keys: [newClientKey().jwk] }, scope: WRITE };
  const { client_id } = (await plane.api("/oauth/register", { method: "POST", body })).json;
  const words = ["agents", "approve", client_id, "--scope", READ, "--name", "reports"];
  const card = await ops.run([...words, "--dry-run", "--json"]);
  expect(card.stderr).toMatch(/│ reports\\/);
  expect(card.stderr).not.toContain("\u202e");
  await expect(ops.signed(words)).rejects.toThrow("--hash");
  const hash = ["--hash", card.json.proposal.hash];
  await expect(ops.signed([...words, "--scope", WRITE, ...hash])).rejects.toThrow("hash_mismatch");
  expect(await ops.signed([...words, ...hash])).toMatchObject({
    name: "reports",
    state: "active",
    scopes: [READ],
  });
});

test("the review lists grants that are unused or about to expire", async () => {
  const agent = await addClient(plane, "reviewed");
  const grants = {};
  for (const [purpose, ttl] of Object.entries({ busy: "90d", forgotten: "90d", brief: "2d" })) {
    grants[purpose] = await makeGrant(ops, agent, { purpose, ttl });
  }
  for (const used of [grants.busy, grants.brief]) await agent.exchange(used.subject);
  const review = async (...flags) => {
    const { items } = await ops.json(["grants", "review", "--agent", agent.name, ...flags]);
    return Object.fromEntries(items.map(({ purpose, reasons }) => [purpose, reasons]));
  };
  expect(await review()).toEqual({ forgotten: ["never used"], brief: ["expiring"] });
  expect(await later(8 * DAY, () => review("--unused", "7d"))).toEqual({
    forgotten: ["never used"],
    busy: ["unused"],
  });
});

test("the command exchanges, and says by how much the clocks differ", async () => {
  const agent = await addClient(plane, "skewed");
  const { subject } = await makeGrant(ops, agent);
  const key = save("skewed.pem", pem(agent.clientKey.privateKey));
  const exchange = () =>
    ops.run(
      [
        "grants",
        "exchange",
        "--client-id",
        agent.id,
        "--private-key",
        key,
        "--subject-token-file",
        "-",
        "--json",
      ],
      { input: subject },
    );
  expect((await exchange()).json).toMatchObject({ scopes: [READ, WRITE], expires_in: 300 });
  expect((await later(-10 * MINUTE, exchange)).stderr).toMatch(/clocks differ.* (59|6\d)\d seconds ahead/);
});

test("consent can be signed on an approval terminal", async () => {
  const vault = await (await offlinePerson(plane, "vault", ["member", "clerk"])).logIn(plane);
  const { id, hash } = await vault.propose("grant.create", grantRequest(await addClient(plane, "remote")));
  await ops.json(["offline", "submit", await signOffline(vault, await exported(vault, [id]), hash)]);
  expect(await ops.json(["grants", "show", id])).toMatchObject({ state: "active", person: "vault" });
});
