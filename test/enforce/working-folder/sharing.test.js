import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, ROOT } from "../../support/command.js";
import { describeWithPrograms } from "../../support/programs.js";
import { placeIn, project } from "../../support/working-folder.js";

const LOG = "git log --format=%s";

/** A guard in a process of its own, which is stopped so that it does nothing more. */
async function stoppedRun({ folder, home, shellIn }) {
  const script = `
    const { guardWorkingFolder } = await import("./src/lib/enforce/working-folder/guard.ts");
    const { Home } = await import("./src/lib/client/home.ts");
    process.send((await guardWorkingFolder({ folder: process.argv[1], home: new Home() })).mounts);
    process.on("message", () => {});`;
  const child = spawn(process.execPath, ["-e", script, folder], {
    cwd: ROOT,
    env: { OUTTURN_HOME: home.folder },
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  const [mounts] = await once(child, "message");
  child.kill("SIGSTOP");
  const inside = await shellIn(folder, [{ access: "write", path: folder }, ...mounts]);
  return { inside, kill: () => child.kill("SIGKILL") && once(child, "exit") };
}

describeWithPrograms(["bwrap", "git"], "a guarded folder that others use too", () => {
  test("each side sees the other's commits while the run goes on", async () => {
    const { start, outside } = await project();
    const { inside, finish } = await start();
    const settled = (shell, log) =>
      eventually(async () => expect(await shell(`git --no-optional-locks status -s; ${LOG}`)).toBe(log));
    await inside("commit two");
    await settled(outside, "two\none");
    await outside("commit three");
    await settled(inside, "three\ntwo\none");
    await inside("commit four");
    expect(await finish()).toBe("");
    expect(await outside(`git status -s; ${LOG}`)).toBe("four\nthree\ntwo\none");
  });

  test("if both commit to a branch at once, the run's commits get a branch of their own", async () => {
    const folder = await project();
    const { inside, kill } = await stoppedRun(folder);
    await inside("commit agent; git gc -q --prune=now");
    await folder.outside("commit person; git gc -q --prune=now");
    await kill();
    const { report } = await folder.guarded(":");
    const [branch] = /outturn\/\w+\/main/.exec(report);
    expect(await folder.outside(`${LOG}; ${LOG} ${branch}; git status -s`)).toBe(
      "person\none\nagent\none\n?? agent",
    );
  });

  test("a run in a subfolder neither trusts nor disturbs the run around it", async () => {
    const { start, guarded, outside } = await project("git init -q; mkdir part; commit part/one");
    const around = await start();
    await around.inside("put part/.envrc planted; git worktree add -q part/tree");
    expect((await guarded("ls -A", "part")).output).toBe("one\ntree");
    await around.inside("cd part/tree; commit two");
    await around.finish();
    expect(await outside(`cd part/tree; git status -sb; ${LOG}`)).toBe("## tree\ntwo\npart/one");
  });

  test("two runs in one folder lose nothing, and neither trusts what the other planted", async () => {
    const { start, outside, has } = await project();
    const first = await start();
    await first.inside("put deep/er/.vscode/tasks.json planted");
    const second = await start();
    expect(has("deep/er/.vscode")).toBe(false);
    await first.inside("git branch first $(git commit-tree -p HEAD -m first HEAD^{tree})");
    await second.inside("commit second");
    await Promise.all([first.finish(), second.finish()]);
    expect(await outside(`${LOG} first; ${LOG}; git status -s`)).toBe("first\none\nsecond\none");
  });

  test("S2 a run that is killed is still finished", async () => {
    const folder = await project();
    const { inside, kill } = await stoppedRun(folder);
    await inside("commit two; put .envrc planted");
    await kill();
    await eventually(async () => expect(await folder.outside(LOG)).toBe("two\none"));
    expect(folder.has(".envrc")).toBe(false);
    expect((await folder.guarded(":")).report).toMatch(/^From a run that was killed: Set aside \.envrc/);
  });

  test("after a crash that ends the finisher too, the next run starts from the commits", async () => {
    const folder = await project();
    const { inside, kill } = await stoppedRun(folder);
    await inside("commit two");
    const [finisher] = globSync(join(folder.home.folder, "projects/*/guard/runs/*/finisher"));
    process.kill(JSON.parse(readFileSync(finisher, "utf8")).pid, "SIGKILL");
    await kill();
    expect((await folder.guarded(`git status -s; ${LOG}`)).output).toBe("two\none");
  });

  test("wiping .git inside deletes nothing", async () => {
    const { guarded, outside } = await project("git init -q; commit one; git branch other");
    const { report } = await guarded("rm -rf .git || true; git init -q; commit anew");
    expect(await outside(`git fsck; git branch --format='%(refname:short)'; ${LOG}`)).toBe(
      "main\nother\none",
    );
    expect(await outside(`git fetch -q ${placeIn(report, "git fetch")} main; ${LOG} FETCH_HEAD`)).toBe(
      "anew",
    );
  });

  test("a deleted branch is reported with its commit", async () => {
    const { guarded, outside } = await project(
      "git init -q; commit one; git checkout -qb work; commit two; git checkout -q main",
    );
    const { report } = await guarded("git branch -D work");
    expect(await outside(`git branch --list work; ${LOG} ${/[0-9a-f]{40}/.exec(report)}`)).toBe("two\none");
  });

  test("a lock left outside keeps no commit from coming back", async () => {
    const { guarded, outside } = await project("git init -q; commit one; touch .git/index.lock");
    const { report } = await guarded("commit two");
    expect(report).toContain("index.lock");
    expect(await outside(LOG)).toBe("two\none");
  });
});
