import { execFileSync } from "node:child_process";
import { createPrivateKey } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { publicKeyOf } from "../../src/lib/crypto/ssh-keys.ts";
import { atEnd, eventually, outturn, scratchFolder } from "../support/command.js";
import { describeWithPrograms } from "../support/programs.js";
import { openTerminal } from "../support/terminal.js";

const PASSPHRASE = "pässword one";
const folder = scratchFolder();
const home = join(folder, "home");
const place = { cwd: folder, env: { OUTTURN_HOME: home } };
const run = (...words) => outturn([...words, "--json"], place);

let firstScreen;

beforeAll(async () => {
  atEnd(() => run("plane", "stop"));
  const terminal = openTerminal(["init", "--name", "Ops", "--port", "0", "--gateway-port", "0"], place);
  for (const [question, times, answer] of [
    ["New passphrase:", 1, ""],
    ["New passphrase:", 2, PASSPHRASE],
    ["again:", 1, "a slip"],
    ["New passphrase:", 3, PASSPHRASE],
    ["again:", 2, PASSPHRASE],
  ]) {
    await terminal.sees(question, times);
    terminal.type(`${answer}\r`);
  }
  expect(await terminal.exited, terminal.text()).toBe(0);
  firstScreen = terminal.text();
});

test("init at a terminal asks for a passphrase twice, shows the recovery code, and logs in", async () => {
  expect(firstScreen).toMatch(
    /needs a passphrase[\s\S]*Those differ[\s\S]*recovery code[\s\S]*(\w{4}-){12}\w{4}/,
  );
  expect(firstScreen).not.toContain(PASSPHRASE);
  expect((await run("status")).json).toMatchObject({
    person: "ops",
    roles: ["admin", "lifter", "owner"],
    freezes: [],
    waiting: [],
  });
  expect(await run("init", "--name", "ops")).toMatchObject({
    status: 3,
    json: { error: { code: "already_exists" } },
  });
});

test("every file and folder is private, and none holds the signing key or the recovery code", () => {
  const [code] = /(\w{4}-){12}\w{4}/.exec(firstScreen);
  const paths = ["", ...readdirSync(home, { recursive: true })];
  expect(paths).toEqual(expect.arrayContaining(["key.age", "plane/seal.key", "plane/outturn.db-wal"]));
  for (const path of paths) {
    const stat = statSync(join(home, path));
    expect(stat.mode & 0o777, path).toBe(stat.isDirectory() ? 0o700 : 0o600);
    if (!stat.isFile()) continue;
    const content = readFileSync(join(home, path), "latin1");
    expect(content, path).not.toContain(code);
    expect(content.includes("PRIVATE KEY"), path).toBe(path === "plane/identity.key");
  }
});

describeWithPrograms(["age"], "age", () => {
  test("opens the key file with its passphrase", async () => {
    const age = execFileSync("sh", ["-c", "command -v age"], { encoding: "utf8" }).trim();
    const terminal = openTerminal(["--decrypt", "-o", "key.pem", join(home, "key.age")], {
      ...place,
      program: [age],
    });
    await terminal.sees("passphrase");
    terminal.type(`${PASSPHRASE}\r`);
    expect(await terminal.exited).toBe(0);
    const { line } = publicKeyOf(createPrivateKey(readFileSync(join(folder, "key.pem"))));
    expect((await run("keys", "show")).json.public_key).toBe(line);
  });
});

test("login takes a passphrase file as people save it, and mends a home that lost a token", async () => {
  writeFileSync(join(folder, "pass.txt"), `\ufeff${PASSPHRASE.normalize("NFD")}\r\n \r\n`);
  rmSync(join(home, "profiles", "default", "freeze.token"));
  expect((await run("login", "--passphrase-file", "pass.txt")).json).toMatchObject({ person: "ops" });
  expect((await run("freeze", "--check")).json).toMatchObject({ ok: true });
});

test("the plane stops, is then unreachable with the way to start it, and starts on the same ports", async () => {
  const { json: before } = await run("plane", "status");
  expect(before).toMatchObject({ running: true, pid: expect.any(Number) });
  expect((await run("plane", "stop")).json).toMatchObject({ running: false, pid: null });
  await eventually(() => expect(fetch(`${before.url}/healthz`)).rejects.toThrow());
  expect(await run("freeze")).toMatchObject({
    status: 5,
    stderr: expect.stringContaining("outturn plane start"),
  });
  expect((await run("plane", "start")).json).toMatchObject({
    running: true,
    url: before.url,
    gateway_url: before.gateway_url,
  });
});
