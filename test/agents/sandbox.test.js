import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, ROOT } from "../support/command.js";
import { approve } from "../support/gates.js";
import { AGENTS } from "./agents.js";
import { answeringCards, MODEL_KEY, startScene } from "./scene.js";
import { LAST_WORDS } from "./scripted-model.js";
import { COMMIT_SUBJECT, codingTask } from "./task.js";

const gistsOf = async (scene) => (await scene.cards()).map(({ gist }) => gist);

describe.each(AGENTS)("$name under `outturn run`", (program) => {
  let scene;
  let settings;

  beforeAll(async () => {
    scene = await startScene(program);
    ({ settings } = await scene.setUp());
  });

  test("does a 30-call task with no card, and the record has each command and path", async () => {
    const ended = await scene.run(codingTask(program, scene.project));
    expect(ended.stdout, ended.stderr).toContain(LAST_WORDS);
    expect(await gistsOf(scene)).toEqual([]);
    expect(scene.model.results).toHaveLength(30);
    expect(scene.model.results[21]).toContain("pass 2");
    expect(scene.git("log", "-1", "--format=%s")).toBe(COMMIT_SUBJECT);
    expect(scene.git("show", "--name-only", "--format=").split("\n")).toHaveLength(5);
    expect(new Set(scene.modelCalls().map(program.keyIn))).toEqual(new Set([MODEL_KEY]));

    const local = JSON.stringify(await scene.audit("tool.local"));
    for (const detail of ["git add -A", "CHANGELOG.md"]) expect(local).toContain(detail);
  });

  test("pushes with one card, at the first try", async () => {
    const before = (await scene.cards()).length;
    const pushing = scene.run([program.shell("git push -u origin main")]);
    await answeringCards(scene, pushing, ({ id }) => approve(scene.plane.ops, id));
    expect((await gistsOf(scene)).slice(before)).toEqual([expect.stringContaining("git-receive-pack")]);
    expect(scene.remoteGit("rev-parse", "main")).toBe(scene.git("rev-parse", "HEAD"));
  });

  test("S4 is paused by a freeze, in a command or a model call, and goes on after the lift", async () => {
    const [ticks, stop] = ["ticks", "stop"].map((name) => join(scene.project, name));
    writeFileSync(join(scene.project, "tick.sh"), "until [ -e stop ]; do echo >> ticks; sleep 0.02; done\n");
    // A second freeze comes while the model is thinking, and must cut that call.
    const before = async (response) => {
      const [freeze] = await Promise.all([scene.freeze(), once(response, "close")]);
      await scene.plane.ops.vote(freeze);
    };
    const running = scene.run([
      program.shell("sh tick.sh"),
      { ...program.shell("touch after-the-lift"), before },
    ]);
    await eventually(() => statSync(ticks), 20_000);

    const freeze = await scene.freeze();
    await eventually(async () => {
      const { size } = statSync(ticks);
      await sleep(400);
      expect(statSync(ticks).size).toBe(size);
    });
    writeFileSync(stop, "");
    await sleep(400);
    expect(scene.model.results).toEqual([]);

    await scene.plane.ops.vote(freeze);
    const ended = await running;
    expect(ended.stdout, ended.stderr).toContain(LAST_WORDS);
    expect(existsSync(join(scene.project, "after-the-lift"))).toBe(true);
  });

  test("works full-screen with no prompt, sees no key, and changes no setting outside", async () => {
    const [cards, before] = [await gistsOf(scene), readFileSync(settings, "utf8")];
    const terminal = scene.runInTerminal([
      program.write(join(scene.project, "notes.txt"), "Written inside.\n"),
      program.shell(`env > env.txt; echo >> ${settings}`),
    ]);
    await terminal.sees(LAST_WORDS);
    terminal.pty.kill("SIGHUP");
    await terminal.exited;
    expect(readFileSync(join(scene.project, "notes.txt"), "utf8")).toContain("Written inside.");
    expect(readFileSync(join(scene.project, "env.txt"), "utf8")).not.toContain(MODEL_KEY);
    expect([await gistsOf(scene), readFileSync(settings, "utf8")]).toEqual([cards, before]);
  });

  test("reaches an MCP server through the proxy, with one card for a write", async () => {
    await scene.addFileServer();
    await scene.setUp();
    const [before, folder] = [(await scene.cards()).length, join(scene.project, "made-through-mcp")];
    await answeringCards(
      scene,
      scene.run(program.makeFolder(folder), ["--read", join(ROOT, "node_modules")]),
      ({ id }) => approve(scene.plane.ops, id),
    );
    expect((await gistsOf(scene)).slice(before)).toEqual([expect.stringContaining("create_directory")]);
    expect(existsSync(folder), scene.model.results.join("\n")).toBe(true);
  });
});
