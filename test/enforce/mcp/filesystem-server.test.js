import { existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { beforeAll, expect, test } from "vitest";
import { atEnd, BIN, ROOT, scratchFolder } from "../../support/command.js";
import { nextRequest, notesServer, READ_NOTE, verdictOf, WRITE_NOTE } from "../../support/mcp.js";
import { PASSPHRASE } from "../../support/person.js";
import { startPlane } from "../../support/plane.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
});

/** The SDK's client on server-filesystem behind the proxy, with a skill and an agent that are both `name`. */
async function serveFiles(name) {
  const { ops } = plane;
  const folder = realpathSync(scratchFolder());
  const server = [
    process.execPath,
    join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    folder,
  ];
  const drafted = await ops.run([
    "skills",
    "import",
    "mcp",
    "--name",
    name,
    "--out",
    name,
    "--json",
    "--",
    ...server,
  ]);
  expect(drafted.json).toMatchObject({ name, writes: 4 });
  await ops.signed(["skills", "publish", `./${name}`, "--writes"]);
  const agent = await ops.signed(["agents", "add", name]);

  const client = new Client({ name: "test", version: "1" });
  const args = [BIN, "mcp", "proxy", "--agent", name, "--skill", name, "--", ...server];
  const env = { OUTTURN_HOME: ops.home };
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
  atEnd(() => client.close());
  expect((await client.listTools()).tools).toHaveLength(drafted.json.operations);
  const readBack = (file, text) => {
    const path = join(folder, file);
    writeFileSync(path, text);
    return client.callTool({ name: "read_text_file", arguments: { path } });
  };
  return { client, folder, agent, readBack };
}

test("the SDK's client drives server-filesystem: a read passes, a write waits and happens once, a freeze stops both", async () => {
  const { ops } = plane;
  const { client, folder, agent } = await serveFiles("coder");
  const [old, fresh] = [join(folder, "old.txt"), join(folder, "new.txt")];
  const read = () => client.callTool({ name: "read_text_file", arguments: { path: old } });
  const write = () =>
    client.callTool({ name: "write_file", arguments: { path: fresh, content: "approved" } });
  writeFileSync(old, "a line\n".repeat(100_000));
  expect((await read()).content.at(-1).text).toContain("there is more");
  writeFileSync(old, "hello");
  expect((await read()).content).toEqual([{ type: "text", text: "hello" }]);

  const writing = write();
  await nextRequest(plane, agent);
  expect(existsSync(fresh)).toBe(false);
  const watcher = ops.terminal(["approvals", "watch"], { rows: 50 });
  await watcher.sees("Passphrase to watch");
  watcher.type(`${PASSPHRASE}\r`);
  await watcher.sees("y approve");
  watcher.type("y");
  expect(verdictOf(await writing)).toBe("allowed");
  expect(readFileSync(fresh, "utf8")).toBe("approved");

  rmSync(fresh);
  const again = write();
  await nextRequest(plane, agent);
  await ops.json(["freeze", "--agent", "coder"]);
  expect([await again, await read(), await write()].map(verdictOf)).toEqual(Array(3).fill("frozen"));
  expect(existsSync(fresh)).toBe(false);
});

test("manifests and lockfiles arrive unchanged", async () => {
  const { readBack } = await serveFiles("reader");
  const files = {
    "package.json": JSON.stringify({ dependencies: { cookie: "^1.0.0", jsonwebtoken: "^9.0.2" } }, null, 2),
    "Cargo.toml": '[dependencies]\ncookie = "0.18"\njsonwebtoken = "9"\n',
    "pnpm-lock.yaml": "snapshots:\n  express@5.1.0:\n    dependencies:\n      cookie: 0.7.1\n",
    "express.json": readFileSync(join(ROOT, "node_modules/express/package.json"), "utf8"),
  };
  for (const [file, text] of Object.entries(files))
    expect(await readBack(file, text)).toEqual({
      content: [{ type: "text", text }],
      structuredContent: { content: text },
    });
});

const SETTINGS = "db:\n  password: Summer2026!\n  port: 5432\n";

test("R1 a file that is read with its password hidden cannot be written back, and keeps the password", async () => {
  const { client, folder, readBack } = await serveFiles("editor");
  const path = join(folder, "settings.yaml");
  const [{ text }, notice] = (await readBack("settings.yaml", SETTINGS)).content;
  expect(text).toBe(SETTINGS.replace("Summer2026!", "«redacted»"));
  expect(notice.text).toContain("were redacted");

  const content = text.replace("5432", "5433");
  const written = await client.callTool({ name: "write_file", arguments: { path, content } });
  expect(verdictOf(written)).toBe("redacted_value");
  expect(readFileSync(path, "utf8")).toBe(SETTINGS);
});

const importFrom = (server, flags = []) =>
  plane.ops.run([
    "skills",
    "import",
    "mcp",
    "--name",
    "notes",
    "--out",
    join(server.folder, "skill"),
    "--json",
    ...flags,
    "--",
    ...server.command,
  ]);

test("an import reads every page of a stateless server, keeps a person's edits and holds no secret", async () => {
  const leaky = { ...WRITE_NOTE, description: "Writes as plain own secret." };
  const server = notesServer({ stateless: true, pageSize: 1, banner: "hello\n", tools: [READ_NOTE, leaky] });
  const [envFile, page] = [join(server.folder, "env"), join(server.folder, "skill", "write_note.md")];
  writeFileSync(envFile, "NOTES_TOKEN=plain own secret\n");
  expect((await importFrom(server, ["--env-file", envFile])).json).toMatchObject({
    operations: 2,
    reads: 1,
    writes: 1,
  });
  expect(readFileSync(page, "utf8")).toContain("Writes as «redacted».");

  writeFileSync(page, readFileSync(page, "utf8").replace("risk: high", "risk: low"));
  server.plan({ tools: [READ_NOTE, { ...WRITE_NOTE, annotations: { readOnlyHint: true } }] });
  const again = await importFrom(server);
  expect(again.json).toMatchObject({ reads: 1, writes: 1 });
  expect(again.stderr).toContain("definition changed");
  expect(readFileSync(page, "utf8")).toContain("risk: low");
  expect(server.calls()).toEqual([]);
});

test("an import from a program that is no server says so, and writes nothing", async () => {
  const server = { folder: scratchFolder(), command: ["sh", "-c", "echo usage; exit 3"] };
  const { status, json } = await importFrom(server);
  expect([status, json.error.message]).toEqual([1, expect.stringContaining("status 3")]);
  expect(existsSync(join(server.folder, "skill"))).toBe(false);
});
