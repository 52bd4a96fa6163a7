import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { OWNER_ONLY, streamToNewFile, writeFiles } from "../../src/lib/files/write-file.ts";
import { atEnd, eventually, scratchFolder, startOutturn } from "../support/command.js";
import { exported } from "../support/offline.js";
import { startPlane } from "../support/plane.js";

let plane;
let ops;
let proposal;
let bundle;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  proposal = await ops.propose("agent.add", { name: "waiting" });
  bundle = await exported(ops, [proposal.id]);
});

const COMMANDS = {
  "audit export": () => [],
  "audit archive": () => ["--data", plane.data, "--before", "2999-01-01"],
  "offline export": () => [],
  "offline sign": () => [bundle, "--hash", proposal.hash],
  "login --offline": () => [],
  "plane backup": () => ["--data", plane.data],
};

const wordsFor = (command, out) => [...command.split(" "), ...COMMANDS[command](), "--out", out];

// No passphrase is given, so `offline sign` and `plane backup` fail otherwise if they ask for one first.
describe.each(Object.keys(COMMANDS))("%s", (command) => {
  const errorOf = async (out) => (await ops.run([...wordsFor(command, out), "--json"])).json.error;

  test("B2 --out replaces no file and follows no link", async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "file"), "the only copy");
    symlinkSync("nowhere", join(folder, "link"));
    for (const name of ["file", "link"]) {
      expect(await errorOf(join(folder, name))).toMatchObject({
        code: "already_exists",
        message: expect.stringContaining("Name a new file"),
      });
    }
    expect(readdirSync(folder)).toEqual(["file", "link"]);
    expect(readFileSync(join(folder, "file"), "utf8")).toBe("the only copy");
  });

  test("B2 --out in a folder that is missing is refused before any work", async () => {
    const { message } = await errorOf(join(scratchFolder(), "missing", "file"));
    expect(message).toMatch(/^Cannot write .*no such file or folder/);
  });
});

test("B2 a refused login --offline leaves the earlier request waiting", async () => {
  const words = wordsFor("login --offline", join(scratchFolder(), "login.txt"));
  await ops.json(words);
  const request = () => readFileSync(join(ops.home, "profiles/default/offline-login.json"), "utf8");
  const earlier = request();
  expect((await ops.run([...words, "--json"])).json.error.code).toBe("already_exists");
  expect(request()).toBe(earlier);
});

test("B2 a new file is written for its owner alone, even under the longest name", async () => {
  const [folder, name] = [scratchFolder(), "a".repeat(255)];
  await ops.json(wordsFor("audit export", join(folder, name)));
  expect(readdirSync(folder)).toEqual([name]);
  expect(statSync(join(folder, name)).mode & 0o777).toBe(0o600);
  expect(await ops.json(["audit", "verify", "--file", join(folder, name)])).toMatchObject({ ok: true });
});

test("B2 an export goes through a named pipe or /dev/stdout, and an archive does not", async () => {
  const pipe = join(scratchFolder(), "pipe");
  execFileSync("mkfifo", [pipe]);
  const [piped] = await Promise.all([readFile(pipe, "utf8"), ops.json(wordsFor("audit export", pipe))]);
  const { stdout } = await ops.run(wordsFor("audit export", "/dev/stdout"));
  for (const text of [piped, stdout])
    expect(JSON.parse(text.trim().split("\n").at(-1))).toHaveProperty("checkpoint");
  const archive = await ops.run([...wordsFor("audit archive", pipe), "--json"]);
  expect(archive.json.error.code).toBe("already_exists");
  expect(lstatSync(pipe).isFIFO()).toBe(true);
});

test.each([
  ["a broken connection", ({ server }) => server.closeAllConnections()],
  ["Ctrl-C", ({ child }) => child.kill("SIGINT")],
  ["SIGTERM", ({ child }) => child.kill("SIGTERM")],
])("B2 an export that %s cuts short leaves nothing behind", async (_cause, stop) => {
  const server = createServer((_request, response) => response.write("{}\n")).listen(0, "127.0.0.1");
  await once(server, "listening");
  atEnd(() => server.close().closeAllConnections());
  const folder = scratchFolder();
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { OUTTURN_URL: url, OUTTURN_TOKEN: "token", OUTTURN_HOME: scratchFolder() };
  const { child, finished } = startOutturn(wordsFor("audit export", join(folder, "audit.jsonl")), { env });
  await eventually(() => expect(readdirSync(folder)).toHaveLength(1));
  stop({ server, child });
  expect((await finished).status).not.toBe(0);
  expect(readdirSync(folder)).toEqual([]);
});

test("B2 a file that appears during the write is not replaced", async () => {
  const folder = scratchFolder();
  const path = join(folder, "file");
  async function* content() {
    yield "ours";
    writeFileSync(path, "theirs");
  }
  await expect(streamToNewFile(path, content())).rejects.toMatchObject({ code: "already_exists" });
  expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["file"], "theirs"]);
});

test("B2 when one of several files cannot be written, none changes", () => {
  const folder = scratchFolder();
  const path = join(folder, "file");
  writeFileSync(path, "earlier");
  const files = [path, join(path, "below")].map((path) => ({
    path,
    content: "",
    mode: OWNER_ONLY,
    replace: true,
  }));
  expect(() => writeFiles(files)).toThrow("Cannot write");
  expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["file"], "earlier"]);
});
