import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cleanEnv, outturn, ROOT, scratchFolder } from "../support/command.js";

/** With no timers, a slow machine does not go on to load what only a long run would. */
const RECORDER = `globalThis.setTimeout = () => ({ unref() {} });
const fs = require("node:fs"), read = fs.readFileSync, seen = [];
fs.readFileSync = (path, ...rest) => (seen.push(String(path)), read(path, ...rest));
process.on("exit", () => fs.writeFileSync("loaded.json", JSON.stringify(seen)));`;

/** The files of bundled code that a run of the command reads. */
async function filesLoadedBy(words) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "recorder.cjs"), RECORDER);
  await outturn(words, { cwd, env: { OUTTURN_HOME: cwd, NODE_OPTIONS: "--require ./recorder.cjs" } });
  return JSON.parse(readFileSync(join(cwd, "loaded.json"), "utf8")).filter((path) =>
    /dist.*\.cjs$/.test(path),
  );
}

const codeLoadedBy = async (words) =>
  (await filesLoadedBy(words)).map((path) => readFileSync(path, "utf8")).join("");

const HEAVY = ["journal_mode", "There is no such route", "ZodError"];
const heavyIn = (code) => HEAVY.filter((mark) => code.includes(mark));

test("--version and freeze load no server, database driver, schema library or other command", async () => {
  const [version, freeze] = [await codeLoadedBy(["--version"]), await codeLoadedBy(["freeze"])];
  expect(freeze).toContain("Stop agents now");
  expect(heavyIn(version + freeze)).toEqual([]);
  expect(version + freeze).not.toContain("Vote to lift a freeze");
  const chunks = readdirSync(join(ROOT, "dist")).filter((file) => file.endsWith(".cjs"));
  expect(heavyIn(chunks.map((file) => readFileSync(join(ROOT, "dist", file), "utf8")).join(""))).toEqual(
    HEAVY,
  );
});

test("freeze needs only the start file, whose cache is made again by a run that reaches more of it", async () => {
  expect(await filesLoadedBy(["freeze"])).toEqual([join(ROOT, "dist/start.cjs")]);

  const copy = scratchFolder();
  const filter = (path) => path !== join(ROOT, "dist/cache");
  for (const part of ["bin", "dist", "package.json", "oclif.manifest.json"])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true, filter });
  const cacheAfter = (word) => {
    spawnSync(process.execPath, [join(copy, "bin/run.js"), word], { env: cleanEnv({ OUTTURN_HOME: copy }) });
    const folder = join(copy, "dist/cache", `${process.version}-${process.arch}`);
    return statSync(
      join(
        folder,
        readdirSync(folder).find((name) => name.startsWith("start-")),
      ),
    );
  };
  const [first, second] = [cacheAfter("--version"), cacheAfter("freeze")];
  expect(second.size).toBeGreaterThan(first.size);
  expect(cacheAfter("--version").size).toBeGreaterThanOrEqual(second.size);
});

test.each(["status", "agents list", "agents add --help"])("%s loads none of them either", async (line) => {
  expect(heavyIn(await codeLoadedBy(line.split(" ")))).toEqual([]);
});

test("the package holds only what runs, and its manual", () => {
  const listing = execFileSync("npm", ["pack", "--dry-run", "--json", "--ignore-scripts", "--offline"], {
    cwd: ROOT,
  });
  const paths = JSON.parse(listing)[0].files.map(({ path }) => path);
  expect(paths).toEqual(
    expect.arrayContaining([
      "oclif.manifest.json",
      "bin/run.js",
      "dist/sbom.cdx.json",
      expect.stringMatching(/^dist\/programs\/keychain-child-/),
    ]),
  );
  expect(paths.filter((path) => /^dist\/(cache|all-commands)/.test(path))).toEqual([]);
  expect(new Set(paths.map((path) => path.split("/")[0]))).toEqual(
    new Set(["LICENSE", "README.md", "bin", "dist", "man", "oclif.manifest.json", "package.json", "skills"]),
  );
});
