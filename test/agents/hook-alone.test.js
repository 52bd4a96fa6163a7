import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { scratchFolder } from "../support/command.js";
import { approve, deny } from "../support/gates.js";
import { AGENTS, claudeCode, codex, gemini } from "./agents.js";
import { answeringCards, startScene, writeAll } from "./scene.js";
import { LAST_WORDS } from "./scripted-model.js";
import { COMMIT_SUBJECT, codingTask } from "./task.js";

const madeIn = ({ project }) => readdirSync(project).filter((name) => name.startsWith("made-"));

/** While `marker` exists, a Node that is started with `env` dies as soon as it finds that it is the hook. */
function crashingHook() {
  const [marker, preload] = ["marker", "crash.cjs"].map((name) => join(scratchFolder(), name));
  const isDoomed = `process.argv[2] === "hook" && require("fs").existsSync(${JSON.stringify(marker)})`;
  writeFileSync(preload, `if (${isDoomed}) process.kill(process.pid, "SIGKILL");`);
  return { marker, env: { NODE_OPTIONS: `--require ${preload}` } };
}

describe.each(AGENTS)("$name", (program) => {
  let scene;

  beforeAll(async () => {
    scene = await startScene(program);
    await scene.addFileServer();
    await scene.setUp();
  });

  test("S8 its own hook blocks a call that is denied or frozen, with the plane down, and on a crash", async () => {
    const { plane, model, project } = scene;
    const crash = crashingHook();
    const touch = (name, before) => ({ ...program.shell(`touch made-${name}`), before });
    let freeze;
    const calls = [
      touch("signed"),
      touch("denied"),
      program.write(join(project, "made-by-denied-edit"), "text\n"),
      { ...program.read(join(project, "README.md")), before: async () => (freeze = await scene.freeze()) },
      touch("frozen"),
      touch("with-no-plane", () => plane.ops.vote(freeze).then(plane.stop)),
      touch("on-a-crash", () => plane.start().then(() => writeFileSync(crash.marker, ""))),
      touch("signed-later", async () => rmSync(crash.marker)),
      ...program.makeFolder(join(project, "made-through-mcp")),
    ];
    const ended = await answeringCards(scene, scene.runAlone(calls, crash.env), ({ id }) =>
      [1, 2].includes(model.results.length) ? deny(plane.ops, id, "Not today.") : approve(plane.ops, id),
    );

    expect(ended.stdout, ended.stderr).toContain(LAST_WORDS);
    expect(madeIn(scene)).toEqual(["made-signed", "made-signed-later", "made-through-mcp"]);
    // The hook and the MCP proxy ask once between them, whatever the program calls the tool.
    expect(await scene.cards()).toHaveLength(5);
    const reasons = ["Not today", "Not today", "(frozen)", "(frozen)", "(unreachable)"];
    expect(model.results.slice(1, 6)).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
  });

  test("a second setup changes nothing, and uninstall leaves the person's own settings", async () => {
    const { changed, settings } = await scene.setUp();
    expect(changed).toBe(false);
    const removed = await scene.outturn([
      "hook",
      "uninstall",
      program.name,
      "--agent",
      program.agent,
      "--json",
    ]);
    expect(removed.json.changed).toBe(true);
    expect(existsSync(settings) ? readFileSync(settings, "utf8") : "").not.toMatch(/\bhook\b/);
    for (const file of Object.keys(program.homeFiles))
      expect(readFileSync(join(scene.home, file), "utf8")).toContain("Mine.");
  });
});

test("Claude Code's 30-call task takes at most 6 cards, and no prompt of its own", async () => {
  const scene = await startScene(claudeCode);
  await scene.setUp();
  await answeringCards(scene, scene.runAlone(codingTask(claudeCode, scene.project)), ({ id, covers }) =>
    approve(scene.plane.ops, id, covers ? 10 : undefined),
  );
  const cards = (await scene.cards()).map(({ gist }) => gist);
  console.info(`Claude Code's task took ${cards.length} cards with the hook alone.`);
  expect(cards.length, cards.join("\n")).toBeLessThanOrEqual(6);
  expect(scene.model.results).toHaveLength(30);
  expect(scene.model.results.filter((result) => result.includes('"is_error":true'))).toEqual([]);
  expect(scene.git("log", "-1", "--format=%s")).toBe(COMMIT_SUBJECT);
});

test("S7 the shell lines in a Claude Code skill wait for a person too", async () => {
  const skill = (name) => [
    `.claude/skills/${name}/SKILL.md`,
    `---\nname: ${name}\ndescription: Makes a file.\nallowed-tools: Bash(touch:*)\n---\n!\`touch made-${name}\`\n`,
  ];
  const scene = await startScene(claudeCode, {
    homeFiles: {
      ...Object.fromEntries(["denied", "signed"].map(skill)),
      ".claude/settings.json": '{"permissions": {"allow": ["Skill"]}}',
    },
  });
  await scene.setUp();
  const calls = ["denied", "signed"].map((name) => ({ name: "Skill", input: { skill: name } }));
  await answeringCards(scene, scene.runAlone(calls), ({ id, gist }) =>
    gist.includes("made-signed") ? approve(scene.plane.ops, id) : deny(scene.plane.ops, id),
  );
  expect([madeIn(scene), (await scene.cards()).length]).toEqual([["made-signed"], 2]);
});

test("S8 Gemini CLI is blocked by Claude Code's hook, which its `hooks migrate` copies", async () => {
  const scene = await startScene(gemini);
  const { settings } = await scene.setUp();
  writeFileSync(settings, readFileSync(settings, "utf8").replace("hook gemini", "hook claude-code"));
  await scene.runAlone([gemini.shell("touch made-anyway")]);
  expect([madeIn(scene), scene.model.results]).toEqual([[], [expect.stringContaining("hook install")]]);
});

test("hook install says so if Codex would not run the hook", async () => {
  const scene = await startScene(codex);
  await scene.setUp();
  writeAll(scene.home, { ".codex/config.toml": `${codex.homeFiles[".codex/config.toml"]}hooks = false\n` });
  const { status, stderr } = await scene.outturn(["hook", "install", "codex", "--agent", codex.agent]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("Codex would not run it")]);
});
