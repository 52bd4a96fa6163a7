import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mountAt } from "../../../src/lib/enforce/sandbox/mounts.ts";
import { atEnd, eventually } from "../../support/command.js";
import { describeWithPrograms } from "../../support/programs.js";
import { placeIn, project } from "../../support/working-folder.js";

const FILES = [
  ...[".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".opencode/plugin/a.js"],
  ...[
    "opencode.json",
    ".mcp.json",
    ".vscode/tasks.json",
    ".idea/workspace.xml",
    ".cursor/mcp.json",
    ".envrc",
  ],
];
const EVERYWHERE = [...FILES, ...FILES.map((file) => `packages/a/${file}`), ".github/hooks/a.json"];
const putAll = (text) => EVERYWHERE.map((file) => `put ${file} ${text} || true`).join("\n");

describeWithPrograms(["bwrap", "git"], "the settings of agents and editors", () => {
  test("S2 those that exist do not change, even for a moment", async () => {
    const { start, outside, read } = await project(putAll("mine"));
    const { inside, finish } = await start();
    await inside(`${putAll("planted")}; put .claude/hooks/new planted; put packages/a/code.js work`);
    expect(await outside("grep -rl planted . || true")).toBe("");
    const report = await finish();
    expect(new Set(EVERYWHERE.map(read))).toEqual(new Set(["mine"]));
    expect(read("packages/a/code.js")).toBe("work");
    expect(readFileSync(`${placeIn(report, ".claude is as it was")}/settings.json`, "utf8")).toBe(
      "planted\n",
    );
  });

  test("S2 new ones are set aside, and a long report goes to a file", async () => {
    const { guarded, outside } = await project(":");
    const { report } = await guarded(`${putAll("planted")}; put a/.VSCode/tasks.json planted`);
    expect(await outside("find . -type f")).toBe("");
    const whole = readFileSync(/more lines are in (.*)\.$/.exec(report)[1], "utf8");
    expect(readFileSync(placeIn(whole, "packages/a/.envrc"), "utf8")).toBe("planted\n");
  });

  test("S2 a new one at the top is set aside while the run goes on", async () => {
    const { start, has } = await project(":");
    await (await start()).inside("put new/tasks.json planted; mv new .vscode");
    await eventually(() => expect(has(".vscode")).toBe(false));
  });

  test("one that a checkout brings is not committed as deleted", async () => {
    const { start, has } = await project(
      "git init -q; commit one; git checkout -qb topic; put .envrc theirs; git add .; commit two; git checkout -q main",
    );
    const { inside } = await start();
    await inside("git checkout -q topic");
    await eventually(async () =>
      expect([has(".envrc"), await inside("git --no-optional-locks status -s")]).toEqual([false, ""]),
    );
  });

  test("S2 a renamed parent takes the person's settings along, and its place cannot be filled", async () => {
    const { guarded, read, has } = await project("put a/.vscode/tasks.json mine; put a/.envrc mine");
    await guarded(
      "mv a b; put a/.vscode/tasks.json planted; put a/.envrc planted; put b/.vscode/tasks.json planted",
    );
    expect([read("b/.vscode/tasks.json"), read("b/.envrc"), read("a/.envrc"), has("a/.vscode")]).toEqual([
      "mine",
      "mine",
      "mine",
      false,
    ]);
  });

  test("S2 what the person's links lead to is protected, and they cannot be turned elsewhere", async () => {
    const { guarded, read, has } = await project(`put config/mcp.json mine; ln -s config/mcp.json .mcp.json
      put skills/a mine; mkdir .claude; ln -s ../skills .claude/skills; ln -s config/mcp.json .envrc`);
    await guarded(
      "put .mcp.json planted || true; put skills/a planted; put other planted; ln -sf other .envrc",
    );
    expect([read(".mcp.json"), read(".claude/skills/a"), has(".envrc")]).toEqual(["mine", "mine", false]);
  });

  test("S2 a planted link is moved itself, and what it leads to is left alone", async () => {
    const { guarded, read, outside, home } = await project(
      "put ../other/.vscode/tasks.json mine; put ../other/hooks/a mine",
    );
    await guarded(`ln -s ../other/.vscode .vscode; ln -s ../other next; ln -s ../other .github; ln -s ${home.folder} private
      mkdir -p a/.git; ln -s ../../../other/hooks a/.git/hooks`);
    expect(await outside("find . -type l")).toBe("./next");
    expect([read("next/.vscode/tasks.json"), read("next/hooks/a")]).toEqual(["mine", "mine"]);
  });

  test("the person's own edits stay, but for a replaced file, which the agent could have written", async () => {
    const { start, outside, read } = await project("put .vscode/a 1; put .envrc 1; put .mcp.json 1");
    const { finish } = await start();
    await outside("put .vscode/a 2; put .envrc 2; put new 2; mv new .mcp.json");
    const report = await finish();
    expect([".vscode/a", ".envrc", ".mcp.json"].map(read)).toEqual(["2", "2", "1"]);
    expect(readFileSync(placeIn(report, "Set aside .mcp.json"), "utf8")).toBe("2\n");
  });

  test("one that is named as writable can be changed", async () => {
    const { guarded, read } = await project("put .claude/a 1");
    expect((await guarded("put .claude/a 2", ".", ".claude")).report).toBe("");
    expect(read(".claude/a")).toBe("2");
  });

  test("packages can be removed and installed, whatever they ship", async () => {
    const { guarded } = await project("put node_modules/a/.vscode/settings.json {}");
    expect((await guarded("rm -r node_modules; put node_modules/b/.idea/a.xml x")).report).toBe("");
  });

  test("S2 a folder that is too deep to look into is set aside", async () => {
    const { guarded, outside } = await project(":");
    const { report } = await guarded('put "$(printf "%0253d/" $(seq 15)).envrc" planted');
    expect([report.slice(0, 9), await outside("find . -type f")]).toEqual(["Set aside", ""]);
  });

  test("S2 they are kept even if Outturn's home is on another file system", async () => {
    const { guarded, outside, home } = await project(":");
    const elsewhere = mkdtempSync("/dev/shm/outturn-test-");
    atEnd(() => rmSync(elsewhere, { recursive: true }));
    symlinkSync(elsewhere, home.folder);
    const { report } = await guarded("put a/.vscode/tasks.json planted");
    expect(await outside("ls -A a")).toBe("");
    expect(readFileSync(`${placeIn(report, ".vscode")}/tasks.json`, "utf8")).toBe("planted\n");
  });

  test("a name cannot control the terminal", async () => {
    const { guarded } = await project(":");
    const { report } = await guarded(`put "$(printf 'a\\033[2J\\nb')/.envrc" x`);
    expect(report).toMatch(/^Set aside a\\x1b\[2J\\nb\/\.envrc[ -~]+$/);
  });

  test("S2 on macOS they are read-only by path, as are git's, with no copy", async () => {
    const { start, folder } = await project("git init -q; commit one; put a/.vscode/tasks.json mine");
    const platform = Object.getOwnPropertyDescriptor(process, "platform");
    onTestFinished(() => Object.defineProperty(process, "platform", platform));
    Object.defineProperty(process, "platform", { value: "darwin" });
    const { mounts, finish } = await start();
    expect(mounts.filter(({ source }) => source)).toEqual([]);
    const accessTo = (path) => mountAt(mounts, join(folder, path))?.access;
    const paths = [".git/config", ".git/hooks/a", ".git/commondir", ".mcp.json", "a/.vscode/tasks.json"];
    expect(paths.map(accessTo)).toEqual(paths.map(() => "read"));
    expect(accessTo(".git/refs/heads/main")).toBe("write");
    expect(await finish()).toBe("");
  });
});
