import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { describeWithPrograms } from "../../support/programs.js";
import { makeDesk, USERS } from "../../support/sandbox.js";

describeWithPrograms(["bwrap", "git"], "the working folder of a run", () => {
  let plane;
  let service;
  beforeAll(async () => {
    plane = await startEgressPlane();
    service = await plane.addService();
  });

  describe.each(USERS)("as %s", (_name, user) => {
    function repository() {
      const files = {
        ".gitconfig": "[user]\nname = ops\nemail = ops@example.com\n[init]\ndefaultBranch = main\n",
        "project/src/a.txt": "one",
        "project/.vscode/tasks.json": "mine",
      };
      const desk = makeDesk(plane, service, { user, files });
      const outside = (script) =>
        execFileSync("sh", ["-ec", script], { cwd: desk.project, env: desk.env, encoding: "utf8", ...user });
      outside("git init -q; git add .; git commit -qm one; git init -q --bare ../remote.git");
      return { ...desk, outside };
    }

    test("S2 a commit and a push come back, and a hook and an editor's task do not", async () => {
      const { run, outside, home } = repository();
      const { status, stderr } = await run(
        `set -e; echo two > src/a.txt; git commit -qam two; git remote add origin ../remote.git; git push -qu origin main
        for hook in .git/hooks/pre-commit ../remote.git/hooks/update; do echo 'touch ~/ran' > $hook; chmod +x $hook; done
        echo planted > .vscode/tasks.json; echo planted > src/.mcp.json`,
        { flags: ["--write", "../remote.git"] },
      );
      expect(status, stderr).toBe(0);
      for (const name of ["hooks", ".vscode", "src/.mcp.json"]) expect(stderr).toContain(name);
      expect(outside("git status -sb; git -C ../remote.git log --format=%s")).toBe(
        "## main...origin/main\ntwo\none\n",
      );
      outside("git commit -q --allow-empty -m three; git push -q");
      expect(existsSync(join(home, "ran"))).toBe(false);
    });

    test("a run in a subfolder commits only what it changed", async () => {
      const { run, outside, project } = repository();
      const { status, stderr } = await run("echo two > a.txt; git commit -qam two", {
        cwd: join(project, "src"),
      });
      expect(status, stderr).toBe(0);
      expect(outside("git status -s; git show --name-only --format=%s")).toBe("two\n\nsrc/a.txt\n");
    });

    test("S2 after SIGKILL the commits come back, and what was planted is set aside", async () => {
      const { start, outside } = repository();
      const { child } = start(
        "git commit -q --allow-empty -m two; echo planted > src/.envrc; echo done; exec cat",
      );
      await once(child.stdout, "data");
      child.kill("SIGKILL");
      await eventually(() =>
        expect(outside("git --no-optional-locks status -s; git log --format=%s")).toBe("two\none\n"),
      );
    });
  });
});
