import { execFile, spawn, spawnSync } from "node:child_process";
import { on, once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { JsonStrictValidator } from "@cyclonedx/cyclonedx-library/Validation";
import { expect, test } from "vitest";
import { SBOM_FILE, writeSbom } from "../../scripts/sbom.js";
import { MAIN_SOURCE } from "../../src/lib/files/package-paths.ts";
import { atEnd, BIN, cleanEnv, eventually, ROOT, scratchFolder } from "../support/command.js";
import { startPlane } from "../support/plane.js";

const node = (args, env) => promisify(execFile)(process.execPath, args, { cwd: ROOT, env: cleanEnv(env) });

test.each([
  [[BIN, "status"], 1],
  [[BIN, "hook", "claude-code"], 2],
  [["scripts/start.js"], 1],
  [["scripts/ready.js"], 1],
])("an older Node gets one line from %j", (args, status) => {
  const older = join(scratchFolder(), "older.cjs");
  writeFileSync(older, 'Object.defineProperty(process.versions, "node", { value: "25.9.0" });');
  expect(spawnSync(process.execPath, ["-r", older, ...args], { cwd: ROOT, encoding: "utf8" })).toMatchObject({
    status,
    stdout: "",
    stderr: expect.stringMatching(/^Outturn needs Node.js 26 or later.*\n$/),
  });
});

test("the tour runs from the unbuilt source", async () => {
  const copy = scratchFolder();
  for (const part of ["src", "skills", "package.json"])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  // Otherwise each of the tour's commands strips the types again.
  const env = { NODE_COMPILE_CACHE: scratchFolder() };
  expect((await node([join(copy, MAIN_SOURCE), "tour"], env)).stdout).toContain("That was the tour.");
});

test("a running plane loads none of the files that an upgrade puts in place of its own", async () => {
  const plane = await startPlane();
  await plane.stop();
  const copy = scratchFolder();
  for (const part of ["bin", "dist", "package.json"])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  // Tells when the plane has read ahead: that ends with a listing of dist/, in the same turn of the loop.
  const watcher = join(copy, "watcher.cjs");
  writeFileSync(
    watcher,
    `const fs = require("node:fs"), list = fs.readdirSync;
    fs.readdirSync = (path, ...rest) => (/dist$/.test(path) && setImmediate(() => process.send("read")), list(path, ...rest));`,
  );
  const args = ["-r", watcher, join(copy, "bin/run.js"), "plane", "serve", "--data", plane.data];
  const child = spawn(process.execPath, args, {
    env: cleanEnv(),
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  atEnd(() => child.kill("SIGKILL"));
  for await (const [message] of on(child, "message")) if (message === "read") break;
  await eventually(() => plane.api("/healthz").catch(() => false));

  for (const file of readdirSync(join(copy, "dist"), { recursive: true })) {
    if (file.endsWith(".cjs")) writeFileSync(join(copy, "dist", file), 'throw new Error("new version");');
  }
  // A skill this large is parsed in the plane's thread.
  const text = `---\nname: large\ndescription: Long notes.\n---\n${"A line of notes.\n".repeat(12_000)}`;
  await plane.ops.change("skill.publish", { files: { "SKILL.md": text } });
  expect(JSON.stringify(await plane.ops.call("GET /v1/skills"))).toContain("Long notes.");
});

const sbom = () => readFileSync(join(ROOT, SBOM_FILE), "utf8");

test("the list of packages is valid CycloneDX, with bundled and native packages and their licences", async () => {
  expect(await new JsonStrictValidator("1.6").validate(sbom())).toBeNull();
  const { components } = JSON.parse(sbom());
  expect(components.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["zod", "undici", "@oclif/core", "better-sqlite3", "@github/keytar"]),
  );
  expect(components.filter(({ licenses }) => licenses[0].license.text.content.length < 200)).toEqual([]);
});

test("a bundled package with no licence text fails the build", () => {
  const root = scratchFolder();
  mkdirSync(join(root, "node_modules/bare"), { recursive: true });
  writeFileSync(join(root, "package.json"), "{}");
  writeFileSync(join(root, "node_modules/bare/package.json"), '{"name":"bare","version":"1.0.0"}');
  expect(() => writeSbom(root, ["node_modules/bare/index.js"])).toThrow("bare 1.0.0 has no licence text");
});

const ADVISORY = {
  id: 1,
  title: "A flaw",
  severity: "high",
  vulnerable_versions: "*",
  url: "https://example.test/1",
};

test.each([
  [200, {}, 0, "Advisories found: 0."],
  [200, { zod: [ADVISORY] }, 1, "zod * (high): A flaw"],
  [404, {}, 0, "offers no advisories"],
  [500, {}, 1, "could not be asked"],
])("the check for advisories, given %i %j, exits %i", async (status, advisories, code, line) => {
  let asked;
  const registry = createServer(async (request, response) => {
    const isBulk = request.url.endsWith("/advisories/bulk");
    if (isBulk) asked = JSON.parse(gunzipSync(await buffer(request)));
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify(isBulk ? advisories : { name: "zod", versions: {} }));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  atEnd(() => registry.close());
  const result = await node(["scripts/advisories.js"], {
    HOME: scratchFolder(),
    npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
    npm_config_fetch_retries: "0",
  }).catch((error) => error);
  expect(result.stdout + result.stderr).toContain(line);
  expect(result.code ?? 0).toBe(code);
  for (const { name, version } of JSON.parse(sbom()).components) expect(asked[name]).toContain(version);
});
