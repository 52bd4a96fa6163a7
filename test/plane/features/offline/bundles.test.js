import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { HOUR } from "../../../../src/lib/base/time.ts";
import { billingSkill } from "../../../../src/lib/tour/tour.ts";
import { BIN, cleanEnv } from "../../../support/command.js";
import {
  asFile,
  exported,
  isInstalled,
  offlinePerson,
  onStick,
  scanCodes,
  signedIn,
  signOffline,
} from "../../../support/offline.js";
import { PASSPHRASE } from "../../../support/person.js";
import { codeOf, startPlane } from "../../../support/plane.js";
import { emptyHome } from "../../../support/ssh.js";

let plane, ops, vault, courier;

beforeAll(async () => {
  plane = await startPlane();
  ops = plane.ops;
  courier = await plane.addPerson("courier", ["member"]);
  vault = await offlinePerson(plane, "vault", ["admin", "lifter"]);
});

afterEach(() => vi.useRealTimers());

const proposeRole = (name, authorities = ["audit:read"]) => ops.propose("role.set", { name, authorities });
const stateOf = async ({ id }) => (await ops.call("GET /v1/proposals/{id}", { params: { id } })).state;
const handIn = ({ signature }, carrier = courier, options = {}) =>
  carrier.call("POST /v1/offline/decisions", { body: { signature }, ...options });
const refusal = ({ status, json }) => [status, json.error?.code];
const liftOf = async ({ id }) => (await ops.call("GET /v1/freezes/{id}", { params: { id } })).lift;

async function lift(freeze) {
  await handIn(await vault.decision(await liftOf(freeze), "lift"));
  expect(await ops.vote(freeze)).toMatchObject({ state: "lifted" });
}

test("with no network at all a key is made and a plane pinned, and one online and one offline vote lift a freeze", async (context) => {
  if (spawnSync("unshare", ["-rn", "true"]).status !== 0)
    context.skip("a network namespace cannot be made here");
  const own = await startPlane();
  const safe = emptyHome("safe");
  const isolated = (...words) =>
    spawnSync("unshare", ["-rn", process.execPath, BIN, ...words, "--json"], {
      env: cleanEnv({ OUTTURN_HOME: safe.home }),
      encoding: "utf8",
    });
  const result = (...words) => {
    const { status, stdout, stderr } = isolated(...words);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const [trust, bundle, votes, passphrase] = [
    onStick(),
    onStick(),
    onStick(),
    ["--passphrase-file", safe.passphraseFile],
  ];

  const { public_key } = result("keys", "create", ...passphrase);
  await own.ops.change("person.add", { name: "safe", key: public_key, roles: ["lifter"] });
  await own.ops.json(["offline", "export", "--trust", "--out", trust]);
  result("offline", "trust", trust, "--plane", own.fingerprint, "--name", "safe");
  expect(isolated("login", ...passphrase).stderr).toContain("ENETUNREACH");

  const agent = await own.addAgent("mail");
  const freeze = await own.ops.freeze();
  await own.ops.json(["offline", "export", "--out", bundle]);
  expect(result("offline", "show", bundle).items).toMatchObject([{ id: freeze.id, hash: freeze.hash }]);
  result("offline", "sign", bundle, "--hash", freeze.hash, "--out", votes, ...passphrase);
  const submitted = await own.ops.run(["offline", "submit", votes, "--json"]);
  expect([submitted.status, submitted.json.items]).toMatchObject([
    6,
    [{ person: "safe", remaining_approvals: 1 }],
  ]);
  expect(await codeOf(own.startTurn(agent))).toBe("frozen");
  expect(await own.ops.vote(freeze)).toMatchObject({ state: "lifted" });
  expect(await codeOf(own.startTurn(agent))).toBe("allowed");
  expect(await own.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("O1 a bundle that was edited, or is from a plane that is not pinned, is neither drawn nor signed", async () => {
  const proposal = await proposeRole("o1");
  const honest = await exported(ops, [proposal.id]);
  const [header, payload, signature] = signedIn("bundle", honest)[0].split(".");
  const edited = Buffer.from(
    Buffer.from(payload, "base64url").toString().replace("audit:read", "plane:admin"),
  );
  const other = await startPlane();
  const foreign = await exported(other.ops, [(await other.ops.propose("role.set", { name: "o1" })).id]);
  const out = onStick();
  for (const file of [
    asFile("bundle", [header, edited.toString("base64url"), signature].join(".")),
    onStick(readFileSync(honest, "utf8").replace(/\n.{64}\n/, "\n")),
    foreign,
  ]) {
    const result = await vault.run([
      "offline",
      "sign",
      file,
      "--hash",
      proposal.hash,
      "--passphrase-file",
      vault.passphraseFile,
      "--out",
      out,
      "--json",
    ]);
    expect(refusal(result)).toEqual([3, "invalid_bundle"]);
    expect(result.stderr).not.toContain("Hash");
  }
  expect(existsSync(out)).toBe(false);
  const stranger = emptyHome("stranger");
  const trust = (person, fingerprint) =>
    person.run(["offline", "trust", foreign, "--plane", fingerprint, "--name", "vault", "--json"]);
  expect(refusal(await trust(stranger, plane.fingerprint))).toEqual([3, "invalid_bundle"]);
  expect(refusal(await stranger.run(["offline", "show", honest, "--json"]))).toEqual([3, "invalid_bundle"]);
  expect(refusal(await trust(vault, other.fingerprint))).toEqual([3, "pin_mismatch"]);

  await courier.json(["offline", "submit", await signOffline(vault, honest, proposal.hash)]);
  expect(await stateOf(proposal)).toBe("confirmed");
});

test("O2 a decision counts once, in time, and for the effect that was signed", async () => {
  const [first, stale, late] = [
    await proposeRole("o2"),
    await proposeRole("o2", ["workspace:read"]),
    await proposeRole("late"),
  ];
  const decision = await vault.decision(first);
  const twice = await Promise.all([codeOf(handIn(decision)), codeOf(handIn(decision))]);
  expect(twice.sort()).toEqual(["allowed", "already_decided"]);
  expect(await codeOf(handIn(await vault.decision(stale)))).toBe("effect_changed");
  expect(await codeOf(exported(ops, [stale.id]))).toBe("effect_changed");
  const ids = (await vault.json(["offline", "show", await exported(ops)])).items.map(({ id }) => id);
  expect([ids.includes(late.id), ids.includes(stale.id)]).toEqual([true, false]);

  const freeze = await ops.freeze();
  const beforeRefreeze = await vault.decision(await liftOf(freeze), "lift");
  await ops.freeze();
  expect(await codeOf(handIn(beforeRefreeze))).toBe("effect_changed");
  const vote = await vault.decision(await liftOf(freeze), "lift");
  for (const _ of [1, 2])
    expect(await handIn(vote)).toMatchObject({ state: "pending", remaining_approvals: 1 });

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 25 * HOUR });
  expect(await codeOf(handIn(await vault.decision(late)))).toBe("expired");
  expect(await codeOf(handIn(vote))).toBe("expired");
  vi.useRealTimers();
  expect((await ops.call("GET /v1/roles/{name}", { params: { name: "o2" } })).authorities).toEqual([
    "audit:read",
  ]);
  expect(await codeOf(ops.call("GET /v1/roles/{name}", { params: { name: "late" } }))).toBe("not_found");
  await lift(freeze);
});

test("O4 someone whose only key is offline logs in on the machine that asked, and on no other", async () => {
  const [laptop, thief] = [emptyHome("vault"), emptyHome("vault")];
  const ask = (home, out) =>
    home.json([
      "login",
      plane.url,
      "--offline",
      "--name",
      "vault",
      "--plane",
      plane.fingerprint,
      "--no-keychain",
      "--out",
      out,
    ]);
  const request = onStick();
  const { hash, id } = await ask(laptop, request);
  expect((await ask(thief, onStick())).hash).not.toBe(hash);
  const decision = await signOffline(vault, request, hash);

  const submit = (home) => home.run(["offline", "submit", decision, "--json"]);
  expect(refusal(await submit(courier))).toEqual([3, "invalid_signature"]);
  // With all that was carried, and a one-time key of its own, another machine gets past its own check only.
  const waiting = thief.profile.path("offline-login.json");
  writeFileSync(
    waiting,
    JSON.stringify({ ...JSON.parse(readFileSync(waiting)), id, bundle: signedIn("bundle", request)[0] }),
  );
  const stolen = await submit(thief);
  expect([...refusal(stolen), stolen.stderr]).toEqual([
    3,
    "invalid_signature",
    expect.stringContaining("only the machine that asked"),
  ]);
  expect(thief.profile.find()).toBeUndefined();
  expect(await codeOf(handIn({ signature: signedIn("decision", decision)[0] }))).toBe("invalid_signature");

  const kept = readFileSync(laptop.profile.path("offline-login.json"));
  expect((await submit(laptop)).status).toBe(0);
  writeFileSync(laptop.profile.path("offline-login.json"), kept);
  expect((await submit(laptop)).stderr).toContain("it has been used");

  const { proposal } = await laptop.json([
    "tokens",
    "create",
    "ci",
    "--authority",
    "audit:read",
    "--propose",
  ]);
  const bundle = onStick();
  await laptop.json(["offline", "export", proposal.id.slice(-8), "--out", bundle]);
  const signed = await signOffline(vault, bundle, proposal.hash);
  expect(await codeOf(handIn({ signature: signedIn("decision", signed)[0] }))).toBe("forbidden");
  expect((await laptop.json(["offline", "submit", signed])).items[0].result.env.OUTTURN_TOKEN).toMatch(/^ey/);
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("the signer is whoever owns the key, and a carrier gains nothing by carrying", async () => {
  const turn = await plane.startManagementTurn();
  const body = { files: billingSkill("books.example.com", "high") };
  const { id } = (await plane.manage(turn, "skills", { method: "POST", body })).json.proposal;
  const proposal = await ops.call("GET /v1/proposals/{id}", { params: { id } });
  const [forged, honest] = [
    await ops.decision(proposal, "confirm", {}, courier.key),
    await ops.decision(proposal),
  ];
  const { token } = await ops.change("token.create", { name: "script", authorities: ["workspace:read"] });

  expect(await codeOf(handIn(forged, courier, { token: turn.turn_token }))).toBe("wrong_audience");
  expect(await codeOf(handIn(honest, courier, { token }))).toBe("signature_required");
  expect(await codeOf(handIn({}))).toBe("signature_required");
  expect(await codeOf(handIn(forged))).toBe("invalid_signature");
  expect(await codeOf(handIn(await vault.decision(proposal)))).toBe("not_found");
  expect(await codeOf(exported(courier, [id]))).toBe("not_found");
  expect(await stateOf(proposal)).toBe("pending");
  expect(await handIn(honest)).toEqual({ id, person: "ops", state: "confirmed", remaining_approvals: 0 });

  const { items } = await ops.json(["audit", "list", "--limit", "20"]);
  const route = "POST /v1/offline/decisions";
  expect(items).toContainEqual(expect.objectContaining({ route, agent: "admin", code: "wrong_audience" }));
  expect(items).toContainEqual(
    expect.objectContaining({ route, person: "courier", code: "invalid_signature" }),
  );
  expect(items).toContainEqual(
    expect.objectContaining({ type: "decision.carried", person: "courier", signer: "ops" }),
  );
});

test("whoever can read a freeze on everything can export its vote, ahead of newer requests", async () => {
  const viewer = await plane.addPerson("viewer", ["viewer"]);
  const freeze = await ops.freeze();
  await proposeRole("newer");
  expect((await viewer.json(["offline", "export"])).items[0]).toMatchObject({
    id: freeze.id,
    hash: freeze.hash,
  });
  expect(await codeOf(exported(courier, [freeze.id]))).toBe("not_found");
  await lift(freeze);
});

test("the offline card is the online one, with hidden characters escaped, whatever the machine's clock says", async () => {
  const freeze = await ops.freeze({ scope: "global", reason: "rm x\r\x1b[2Kls \u202e\u200b\u2028\u{e0100}" });
  const proposal = await proposeRole("clock");
  const bundle = await exported(ops, [freeze.id, proposal.id]);
  const online = await ops.run([
    "unfreeze",
    freeze.id,
    "--hash",
    "0",
    "--passphrase-file",
    ops.passphraseFile,
  ]);
  const { stdout } = await vault.run(["offline", "show", bundle]);
  for (const section of online.stderr.split("\n\n").slice(0, -1)) expect(stdout).toContain(section);
  for (const seen of ["Warning:", "\\x1b[2K", "\\u202e", "\\u200b", "\\u2028", "\\u{e0100}"])
    expect(stdout).toContain(seen);
  expect(stdout).not.toMatch(/(?!\n)[\p{C}\u2028]/u);

  const cards = [];
  for (const now of [0, Date.parse("2099-01-01")]) {
    const clock = `${onStick()}.cjs`;
    writeFileSync(
      clock,
      `globalThis.Date = class extends Date { constructor(...given) { super(...(given.length ? given : [${now}])); } static now() { return ${now}; } };`,
    );
    const words = [
      "offline",
      "sign",
      bundle,
      "--id",
      proposal.id,
      "--hash",
      proposal.hash,
      "--passphrase-file",
      vault.passphraseFile,
    ];
    cards.push(await vault.run(words, { env: { NODE_OPTIONS: `--require ${clock}` } }));
  }
  expect(cards[0].stderr).toBe(cards[1].stderr);
  expect((await courier.run(["offline", "submit", "-"], { input: cards[1].stdout })).status).toBe(0);
  expect(await stateOf(proposal)).toBe("confirmed");
  await lift(freeze);
});

test("several items go card by card, and one refused decision does not stop the rest", async () => {
  const proposals = [await proposeRole("one"), await proposeRole("two"), await proposeRole("three")];
  const [bundle, out] = [
    await exported(
      ops,
      proposals.map(({ id }) => id),
    ),
    onStick(),
  ];
  const script = (...more) =>
    vault.run(["offline", "sign", bundle, "--json", ...more], { input: "y\n".repeat(9) });
  const [passphrase, first] = [
    ["--passphrase-file", vault.passphraseFile],
    ["--id", proposals[0].id],
  ];
  expect(refusal(await script(...passphrase, "--hash", proposals[0].hash))).toEqual([2, "invalid_input"]);
  expect(refusal(await script(...passphrase, ...first))).toEqual([2, "invalid_input"]);
  expect(refusal(await script(...passphrase, ...first, "--hash", proposals[1].hash))).toEqual([
    3,
    "hash_mismatch",
  ]);
  expect(refusal(await script(...first, "--hash", proposals[0].hash))).toEqual([3, "signature_required"]);

  const terminal = vault.terminal(["offline", "sign", bundle, "--out", out]);
  terminal.type("y\ry\ry\r");
  for (const [prompt, keys] of [
    ["Card 1 of 3", "y\r"],
    ["Passphrase to", `${PASSPHRASE}\r`],
    ["Card 2 of 3", "\r"],
    ["Card 3 of 3", "y\r"],
  ]) {
    await terminal.sees(prompt);
    terminal.type(keys);
  }
  expect(await terminal.exited).toBe(0);
  await ops.call("POST /v1/proposals/{id}/reject", { params: { id: proposals[0].id }, body: {} });
  const result = await courier.run(["offline", "submit", out, "--json"]);
  expect([result.status, result.json.items]).toMatchObject([
    3,
    [{ error: { code: "already_decided" } }, { state: "confirmed" }],
  ]);
  expect(await Promise.all(proposals.map(stateOf))).toEqual(["rejected", "pending", "confirmed"]);
});

test("a file saved as UTF-16 is read if it has a byte-order mark, and refused by name if not", async () => {
  const proposal = await proposeRole("saved");
  const text = readFileSync(asFile("decision", (await vault.decision(proposal)).signature), "utf8");
  const saved = `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const wide = await courier.run(["offline", "submit", onStick(Buffer.from(text, "utf16le"))]);
  expect([wide.status, wide.stderr]).toEqual([2, expect.stringContaining("UTF-16")]);
  await courier.json(["offline", "submit", onStick(Buffer.from(saved, "utf16le"))]);
  expect(await stateOf(proposal)).toBe("confirmed");
});

test("QR codes that zbarimg reads carry a bundle out in any order, and a decision back", async (context) => {
  if (!isInstalled("zbarimg")) context.skip("zbarimg is not installed");
  const proposal = await proposeRole("scanned");
  const drawn = (await ops.run(["offline", "export", proposal.id, "--qr"])).stdout;
  const [last, ...others] = scanCodes(drawn);
  expect(others.length).toBeGreaterThan(0);

  const signing = vault.terminal(["offline", "sign", "-", "--qr"]);
  await signing.sees("Scan or paste");
  signing.type(others.reverse().join("").replaceAll("\n", "\r"));
  await signing.sees("Waiting for part 1 of");
  signing.type(last.replace("\n", "\r"));
  await signing.sees("Passphrase to confirm");
  signing.type(`${PASSPHRASE}\r`);
  expect(await signing.exited).toBe(0);
  // Read from the screen of an 80-column terminal, where a wider code would have wrapped.
  const codes = scanCodes(signing.text());
  expect(codes).toHaveLength(1);

  const submitting = courier.terminal(["offline", "submit", "-"]);
  await submitting.sees("Scan or paste");
  submitting.type(`${codes[0].trim()}\r\r`);
  expect(await submitting.exited).toBe(0);
  expect(await stateOf(proposal)).toBe("confirmed");
});

test("a trusted plane's pin gives an offline seal its key and workspace", async () => {
  const { id } = await ops.change("workspace.create", { name: "billing" });
  await vault.json([
    "offline",
    "trust",
    await exported(ops, []),
    "--plane",
    plane.fingerprint,
    "--name",
    "vault",
  ]);
  const words = [
    "credentials",
    "seal",
    "books",
    "--host",
    "books.example.com",
    "--offline",
    "--workspace",
    "billing",
  ];
  const body = await vault.json(words, { input: "tok\n" });
  expect(JSON.parse(Buffer.from(body.binding, "base64")).workspaces).toEqual([id]);
  expect(await ops.call("POST /v1/credentials", { body, workspace: "billing" })).toMatchObject({
    name: "books",
  });
});

test("a pinned seal key moves only to the one that is both named and in the bundle", async () => {
  const [present, old] = [vault.profile.read().seal_key, "ab".repeat(32)];
  vault.profile.save({ ...vault.profile.read(), seal_key: old });
  const words = [
    "offline",
    "trust",
    await exported(ops, []),
    "--plane",
    plane.fingerprint,
    "--name",
    "vault",
  ];
  expect((await vault.json(words)).seal_key).toBe(old);
  expect(refusal(await vault.run([...words, "--seal-key", "cd".repeat(32), "--json"]))).toEqual([
    3,
    "pin_mismatch",
  ]);
  expect((await vault.json([...words, "--seal-key", present])).seal_key).toBe(present);
});
