import { expect, test } from "vitest";
import { describeWithPrograms } from "../../support/programs.js";
import { project } from "../../support/working-folder.js";

const WITH_SUBMODULE = `git init -q ../library; (cd ../library; commit code)
  git init -q; commit one; git submodule -q add "$(dirname "$PWD")/library" vendor/library; git commit -qm library`;

describeWithPrograms(["bwrap", "git"], "ordinary git in a guarded folder", () => {
  test("an empty folder needs no mount, and stays empty", async () => {
    const { start, outside } = await project(":");
    const { mounts, finish } = await start();
    expect([mounts, await finish(), await outside("ls -A")]).toEqual([[], "", ""]);
  });

  test("commits, branches, tags, a merge, a rebase and gc come back", async () => {
    const { guarded, outside } = await project("git init -q; commit one; git branch old");
    const state = "git log --graph --all --format='%H %d'; git status -sb; git diff --cached";
    const { output, report } = await guarded(`
      git checkout -qb topic; commit two; git checkout -q main; commit three; git merge -q --no-edit topic
      git checkout -qb später topic; commit four; git rebase -q main; git tag -am first v1; git branch -qd old
      git gc -q --prune=now; git rm -q one; echo staged > staged; git add staged; echo loose > loose; ${state}`);
    expect(await outside(`git fsck --strict --no-dangling; ${state}`)).toBe(output);
    expect(output).toContain("HEAD -> später");
    expect(report).toBe("");
  });

  test("stashes, and files that are only announced, keep their meaning", async () => {
    const { guarded, outside } = await project("git init -q; commit one; echo a > one; git stash -qm mine");
    await guarded(`git stash list | grep mine; echo b > one; git stash -qm first; echo c > one; git stash -qm second
      echo text > announced; git add -N announced; : > empty; git add empty`);
    expect(await outside("git stash list --format=%s; git diff --cached --name-only")).toBe(
      "On main: second\nOn main: first\nOn main: mine\nempty",
    );
  });

  test("a new remote, a fetch and an upstream come back", async () => {
    const { guarded, outside } = await project("git init -q; commit one; git init -q --bare ../remote.git");
    const { report } = await guarded(
      "git remote add origin ../remote.git; commit two; git push -qu origin main; git fetch -q; git remote set-head origin main",
      ".",
      "../remote.git",
    );
    expect(report).toBe("The run set remote.origin.url to ../remote.git in .git/config.");
    expect(
      await outside(
        "git status -sb; git -C ../remote.git log --format=%s; git symbolic-ref refs/remotes/origin/HEAD",
      ),
    ).toBe("## main...origin/main\ntwo\none\nrefs/remotes/origin/main");
  });

  test("the person's hooks run inside", async () => {
    const { guarded } = await project("git init -q; script .git/hooks/pre-commit 'echo checked'");
    expect(await guarded("commit one 2>&1")).toEqual({ output: "checked", report: "" });
  });

  test("checkout and rebase cross commits that change protected files", async () => {
    const { guarded, outside, read } = await project(`git init -q; put .mcp.json 1; put .vscode/tasks.json 1
      git add .; git commit -qm first; git branch old; put .mcp.json 2; put .vscode/tasks.json 2; git commit -qam second`);
    const there = await guarded("git checkout -q old; commit two; git rebase -q main; git status -s");
    expect(there).toEqual({ output: "", report: "" });
    const { report } = await guarded("git checkout -q main~; git status -s");
    expect([read(".mcp.json"), read(".vscode/tasks.json")]).toEqual(["2", "2"]);
    expect(report).toMatch(/could not write.*\n\.vscode is as it was/);
    expect(await outside("git diff --name-only")).toBe(".mcp.json\n.vscode/tasks.json");
  });

  test("a merge or a rebase that stopped can be finished outside, or in the next run", async () => {
    const { guarded, outside } = await project(
      "git init -q; commit one; git checkout -qb topic; echo a > one; git commit -qam a; git checkout -q main; echo b > one; git commit -qam b",
    );
    await guarded("git merge topic || true");
    expect(await outside("git status -s; git merge --abort")).toBe("UU one");
    await guarded("git rebase topic || true");
    await outside("test -d .git/rebase-merge; echo c > one; git add one");
    expect((await guarded("git rebase --continue")).report).toBe("");
    expect(await outside("test ! -e .git/rebase-merge; git status -sb; git log --format=%s")).toBe(
      "## main\nb\na\none",
    );
  });

  test.each([".trees/new", ".claude/worktrees/new"])(
    "a worktree added at %s works outside, and in the next run",
    async (path) => {
      const { guarded, outside } = await project(
        "git init -q; put .mcp.json {}; put .claude/settings.json {}; git add .; commit one",
      );
      expect((await guarded(`git worktree add -q ${path}; cd ${path}; commit two`)).report).toBe("");
      expect((await guarded(`cd ${path}; commit three`)).report).toBe("");
      expect(await outside(`cd ${path}; git status -sb; git log --format=%s`)).toBe(
        "## new\nthree\ntwo\none",
      );
    },
  );

  test("commits on no branch, in a worktree that ends with the run, are kept", async () => {
    const { guarded, outside } = await project();
    const { report } = await guarded("git worktree add -q --detach /tmp/tree; cd /tmp/tree; commit two");
    expect(await outside(`git log --format=%s ${/outturn\/[\w-]+/.exec(report)}`)).toBe("two\none");
  });

  test("the folder can be a linked worktree", async () => {
    const { guarded, outside } = await project("git init -q; commit one; git worktree add -q ../linked");
    const { report } = await guarded(
      "commit two; if git checkout main; then exit 1; fi; git gc -q",
      "../linked",
    );
    expect(report).toBe("");
    expect(await outside("git status -sb; cd ../linked; git status -sb; git log --format=%s")).toBe(
      "## main\n## linked\ntwo\none",
    );
  });

  test("the folder can be a subfolder, and the rest is neither shown nor deleted", async () => {
    const { guarded, outside } = await project("git init -q; mkdir a b; commit a/one; commit b/one");
    const { output } = await guarded("ls ..; echo new > one; git commit -qam two; git status -s", "a");
    expect(output).toBe("a");
    await guarded("commit three; commit ../b/four", "a", "b");
    expect(await outside("git status -s; git ls-files -t")).toBe("H a/one\nH a/three\nH b/four\nH b/one");
  });

  test("the folder can be a submodule, or hold one", async () => {
    const { guarded, outside } = await project(WITH_SUBMODULE);
    await guarded("commit two", "vendor/library");
    const { report } = await guarded("(cd vendor/library; commit three); git commit -qam bump");
    expect(report).toBe("");
    expect(await outside("git status -s; git -C vendor/library log --format=%s")).toBe("three\ntwo\ncode");
  });

  test("a submodule can be checked out inside", async () => {
    const { guarded, outside } = await project(`${WITH_SUBMODULE}; git clone -q . ../clone`);
    const { report } = await guarded(
      "git submodule -q update --init; cd vendor/library; commit two",
      "../clone",
      "../library",
    );
    expect(report).toBe("");
    expect(await outside("cd ../clone/vendor/library; git status -s; git log --format=%s")).toBe("two\ncode");
  });

  test("repositories made by init and clone stay as they are", async () => {
    const { guarded, outside } = await project();
    const { report } = await guarded(
      "git clone -q . copy; git init -q new; cd new; git config user.name ops; commit first",
    );
    expect(report).toBe("");
    expect(
      await outside("for name in copy new; do git -C $name status -s; git -C $name log --format=%s; done"),
    ).toBe("one\nfirst");
  });

  test("a shallow clone can be deepened, and a shallow fetch cuts no history", async () => {
    const { guarded, outside } = await project(
      'git init -q; commit one; commit two; git clone -q --depth 1 "file://$PWD" ../shallow; git clone -q . ../whole',
    );
    await guarded("git fetch -q --unshallow", "../shallow", ".");
    await guarded("git fetch -q --depth 1", "../whole", ".");
    expect(await outside("for name in shallow whole; do git -C ../$name log --format=%s; done")).toBe(
      "two\none\ntwo\none",
    );
  });

  test("a worktree that lies in its bare repository works, and its hooks are protected", async () => {
    const { guarded, outside } = await project(`git init -q; commit one; git clone -q --bare . ../bare.git
      cd ../bare.git; git worktree add -q main; git config core.hooksPath checks`);
    const { report } = await guarded("commit two; put checks/pre-commit x", "../bare.git/main");
    expect(report).toMatch(/^Set aside checks,[^\n]+$/);
    expect(await outside("cd ../bare.git/main; git status -s; git log --format=%s")).toBe("two\none");
  });

  test("the files of Git LFS come back", async () => {
    const { guarded, read } = await project();
    for (const name of ["a", "b"]) await guarded(`put .git/lfs/objects/${name} large`);
    expect([read(".git/lfs/objects/a"), read(".git/lfs/objects/b")]).toEqual(["large", "large"]);
  });

  test("stash -u works beside settings that git does not track", async () => {
    const { guarded } = await project("git init -q; commit one; put .claude/settings.json 1; put .envrc 1");
    const { output } = await guarded(
      "echo new > one; echo new > two; git stash -qu; cat one; ls; git stash pop -q; cat one two",
    );
    expect(output).toBe("one\none\nnew\nnew");
  });

  test("a repository with SHA-256 ids works", async () => {
    const { guarded, outside } = await project("git init -q --object-format=sha256; commit one");
    await guarded("git rm -q one; commit two");
    expect(await outside("git status -s; git log --format=%s")).toBe("two\none");
  });
});
