import { globSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWithPrograms } from "../../support/programs.js";
import { openTerminal } from "../../support/terminal.js";
import { listed, project } from "./project.js";

const inStore = ({ folder }, pattern) => globSync(join(folder, "projects/*/snapshots", pattern));

describeWithPrograms(["git", "bwrap"], "the life of a snapshot", () => {
  test("undo waits for the run to end, and changes lists what it has done so far", async () => {
    const { begin, sessions, sh, env } = project("echo old > a");
    const { id, addSession, finish } = await begin();
    const afterLift = crypto.randomUUID();
    addSession(afterLift);
    sh("echo new > a");
    const { json } = await sessions("changes", afterLift, "--json");
    expect([json.state, json.sessions, listed(json)]).toEqual(["running", [id, afterLift], ["modified a"]]);

    const undo = openTerminal(["sessions", "undo", id], { env });
    await undo.sees("Waiting for every run");
    expect(sh("cat a; echo late > b")).toBe("new\n");
    await finish();
    expect(await undo.exited).toBe(0);
    expect(sh("ls; cat a")).toBe("a\nold\n");
  });

  test("undo waits for a run in a folder below", async () => {
    const { run, sh, env, begin } = project("mkdir below");
    const id = await run("touch below/a");
    const below = await begin("below");
    const undo = openTerminal(["sessions", "undo", id], { env });
    await undo.sees("Waiting for every run");
    await below.finish();
    await undo.exited;
    expect(sh("ls below")).toBe("");
  });

  test("an old snapshot is deleted with the bytes that only it held", async () => {
    const { run, sessions, sh, home } = project("echo KEY=first-secret > .env; echo kept > a");
    const old = await run("echo KEY=second > .env");
    const [oldFile] = inStore(home, "runs/*");
    const recent = await run("rm a .env");
    const holds = (text) => inStore(home, "git/**/*.pack").some((pack) => readFileSync(pack).includes(text));
    const age = (files) => {
      for (const file of files) utimesSync(file, 0, Date.now() / 1000 - 7 * 86_400 - 60);
      rmSync(home.path("snapshots-checked"));
    };
    expect(holds("first-secret")).toBe(true);
    expect(statSync(inStore(home, "")[0]).mode & 0o777).toBe(0o700);

    age([oldFile]);
    await run(":");
    expect(holds("first-secret")).toBe(false);
    expect((await sessions("undo", old, "--json")).json.error.code).toBe("not_found");
    await sessions("undo", recent);
    expect(sh("cat .env a")).toBe("KEY=second\nkept\n");

    age(inStore(home, "runs/*"));
    await sessions("changes", recent);
    expect(inStore(home, "{git,states,runs}/*")).toEqual([]);
  });

  test("a damaged snapshot changes nothing", async () => {
    const { run, sessions, sh, home } = project("echo old > a");
    const id = await run("rm a; ln -s elsewhere b");
    for (const file of inStore(home, "git/objects/pack/*")) rmSync(file);
    const { status, stderr } = await sessions("undo", id);
    expect([status, sh("ls")]).toEqual([1, "b\n"]);
    expect(stderr.replaceAll("\n", " ")).toContain("the snapshot is damaged");
  });

  test("a run is picked from a list, and a wrong id or path is refused", async () => {
    const { run, sessions, env } = project(":");
    const id = await run("touch made");
    await run(":");
    const terminal = openTerminal(["sessions", "changes"], { env });
    await terminal.sees(`${id.slice(-8)}  run in`);
    terminal.type("\r");
    await terminal.sees("added     made");

    for (const words of [[], ["a"], [id, "--path", "../other"]])
      expect((await sessions("undo", ...words)).status).toBe(2);
    expect((await sessions("undo", "00000000", "--json")).json.error.code).toBe("not_found");
  });
});
