import { execFileSync } from "node:child_process";
import { existsSync, globSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { cleanEnv, eventually, outturn } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { addGatedService } from "../../support/gates.js";
import { describeWithPrograms } from "../../support/programs.js";
import { wordsFor } from "../../support/run.js";
import { makeDesk, USERS } from "../../support/sandbox.js";
import { openTerminal } from "../../support/terminal.js";
import { listed, REPOSITORY } from "./project.js";

const GIT_STATE = "git fsck --no-dangling; git for-each-ref; git stash list -p; git diff --cached; git diff";
const unwrapped = (text) => text.replace(/\s+/g, " ");

describeWithPrograms(["git", "bwrap"], "undoing a real run", () => {
  let plane;
  let service;

  beforeAll(async () => {
    plane = await startEgressPlane();
    service = await addGatedService(plane);
  });

  function deskWith(script, user = {}) {
    const files = { ".gitconfig": "[user]\nname = ops\nemail = ops@example.com\n" };
    const desk = makeDesk(plane, service, { files, user });
    const options = { cwd: desk.project, env: cleanEnv(desk.env), ...user };
    const sh = (commands) =>
      execFileSync("bash", ["-ec", commands], { ...options, encoding: "utf8", stdio: "pipe" });
    sh(script);
    return {
      ...desk,
      sh,
      /** `sessions changes` or `sessions undo` for the newest session, as JSON. */
      async last(verb) {
        const [{ id }] = (await plane.ops.call("GET /v1/sessions")).items;
        return (await outturn(["sessions", verb, id, "--json"], options)).json;
      },
    };
  }

  test.each(USERS)("as %s, wrecked work comes back", async (_, user) => {
    const { run, sh, last } = deskWith(
      `${REPOSITORY}; git commit -qm unpushed --allow-empty; git branch side; echo 1 > a.txt; git stash -q
      echo staged > b.txt; git add b.txt; echo .env > .gitignore; echo KEY=1 > .env`,
      user,
    );
    const state = () => sh(`${GIT_STATE}; git status -s --ignored; cat .env`);
    const before = state();
    const { status, stderr } =
      await run(`set -e; git reset -q --hard HEAD~; git clean -qfdx; git branch -qD side
      git stash clear; echo agent > a.txt; git commit -qam agent; git gc -q --prune=now`);
    expect(status, stderr).toBe(0);

    const changes = await last("changes");
    expect(listed(changes)).toEqual(expect.arrayContaining(["deleted .env", "modified a.txt"]));
    expect(changes.refs.map(({ ref }) => ref)).toEqual(
      expect.arrayContaining(["refs/heads/main", "refs/heads/side"]),
    );
    await last("undo");
    expect(state()).toBe(before);
  });

  test("a commit made in a linked worktree is taken back", async () => {
    const { run, sh, last, home } = deskWith(
      `mkdir ../main; cd ../main; ${REPOSITORY}; git worktree add -q ../project`,
    );
    const before = sh(GIT_STATE);
    await run("echo two > a.txt; git commit -qam two");
    expect(sh("git log --format=%s")).toBe("two\none\n");
    await last("undo");
    expect(sh(`${GIT_STATE}; git -C ${home}/main status -s`)).toBe(before);
  });

  test("at a terminal, a run says what it changed, and nothing if it changed nothing", async () => {
    const { env, project } = deskWith(REPOSITORY);
    async function said(script) {
      const terminal = openTerminal(wordsFor(service, ["sh", "-c", script]), { env, cwd: project });
      await terminal.exited;
      return unwrapped(terminal.text());
    }
    expect(await said("git status -s; git log > /dev/null")).toBe("");
    const line = await said("touch new; rm a.txt; git branch side");
    expect(line).toMatch(/^outturn: this run changed 2 files and 1 git ref\. /);
    const [, id] = /sessions undo (\w+)/.exec(line);
    await outturn(["sessions", "undo", id], { env });
    expect(existsSync(join(project, "a.txt"))).toBe(true);
  });

  test("S2 a killed run can be undone, and undoing that brings back nothing that it planted", async () => {
    const { start, sh, last, project, env } = deskWith(REPOSITORY);
    const { child, finished } = start(`echo two > a.txt; git commit -qam two; mkdir -p deep/er
      echo planted > deep/er/.envrc; touch ready; sleep 600`);
    await eventually(() => expect(existsSync(join(project, "ready"))).toBe(true));
    child.kill("SIGKILL");
    await finished;

    const { undo, interrupted } = await last("undo");
    expect([interrupted, sh("ls; git log --format=%s")]).toEqual([true, "a.txt\nb.txt\none\n"]);
    await outturn(["sessions", "undo", undo], { env });
    expect(sh("git log --format=%s; ls -A deep/er")).toBe("two\none\n");
  });

  test("a snapshot that fails is reported before the command starts", async () => {
    const { run, outturnHome } = deskWith("touch a");
    await run("true");
    const [repository] = globSync(join(outturnHome, "projects/*/snapshots/git"));
    rmSync(join(repository, ".."), { recursive: true });
    writeFileSync(join(repository, ".."), "");
    const { status, stderr } = await run("echo started >&2");
    expect(status).toBe(0);
    expect(unwrapped(stderr)).toMatch(/this run cannot be undone.* started $/);
  });
});
