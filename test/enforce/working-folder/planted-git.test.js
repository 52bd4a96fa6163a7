import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventually } from "../../support/command.js";
import { describeWithPrograms } from "../../support/programs.js";
import { placeIn, project } from "../../support/working-folder.js";

const REPOSITORY = "git init -q; commit one";
const SUBMODULE = `git init -q ../library; (cd ../library; commit code); ${REPOSITORY}
  git submodule -q add ../library vendor/library; git commit -qm library`;
const ARM = 'git config core.fsmonitor "$TRAP"';
const USE = "git status; git commit --allow-empty -m next";

/** What is there, what the agent does, and what the person does next. */
const CASES = {
  "a hook": [REPOSITORY, 'script .git/hooks/pre-commit "$TRAP"'],
  "a setting": [REPOSITORY, ARM],
  "a worktree's own setting": [
    `${REPOSITORY}; git config extensions.worktreeConfig true`,
    'git config --worktree core.fsmonitor "$TRAP"',
  ],
  "attributes that choose a filter": [
    `${REPOSITORY}; git config filter.mine.clean "$TRAP"`,
    "put .git/info/attributes '* filter=mine'",
    "touch one; git add one",
  ],
  "a planted commondir": [
    REPOSITORY,
    `git init -q --bare other; (cd other; ${ARM}); put .git/commondir ../other`,
    "git status",
  ],
  "a hook in core.hooksPath": [
    `${REPOSITORY}; script tools/hooks/pre-commit :; git config core.hooksPath tools/hooks`,
    'mv tools old || true; script tools/hooks/pre-commit "$TRAP"',
  ],
  "a link on the way to a core.hooksPath that does not exist": [
    `${REPOSITORY}; git config core.hooksPath tools/hooks`,
    'script other/hooks/pre-commit "$TRAP"; ln -s other tools',
  ],
  "core.hooksPath in a new worktree": [
    `${REPOSITORY}; git config core.hooksPath hooks`,
    'git worktree add -q tree; script tree/hooks/pre-commit "$TRAP"',
    `cd tree; ${USE}`,
  ],
  "a hook manager's file in a new worktree": [
    `${REPOSITORY}; script .git/hooks/pre-commit "test ! -f lefthook.yml || sh lefthook.yml"`,
    'git worktree add -q tree; put tree/lefthook.yml "$TRAP"',
    `cd tree; ${USE}`,
  ],
  "the script that a hook links to": [
    `${REPOSITORY}; script tools/check :; ln -s ../../tools/check .git/hooks/pre-commit`,
    'script tools/check "$TRAP" || true',
  ],
  "a file that an included file includes": [
    `${REPOSITORY}; git config include.path ../shared.cfg; git config -f shared.cfg include.path local.cfg`,
    'git config -f local.cfg core.fsmonitor "$TRAP"',
  ],
  "a submodule's git folder": [SUBMODULE, `cd vendor/library; ${ARM}`],
  "a submodule whose parent is renamed": [
    SUBMODULE,
    `mv vendor old || true; mkdir -p vendor/library; cd vendor/library; git init -q; ${ARM}`,
  ],
  "a submodule that was not checked out": [
    `${SUBMODULE}; git submodule -q deinit --all`,
    `cd vendor/library; ${REPOSITORY}; ${ARM}`,
  ],
  "a new submodule's git folder": [
    REPOSITORY,
    `git submodule -q add "$PWD" part; cd part; ${ARM}; script ../.git/modules/part/hooks/pre-commit "$TRAP"`,
    `git status; cd part; ${USE}`,
  ],
  "a nested repository in the index": [
    REPOSITORY,
    `(mkdir -p node_modules/a; cd node_modules/a; ${REPOSITORY}; ${ARM}); git add node_modules/a 2>&1`,
  ],
  "a repository made with init": [":", `${REPOSITORY}; ${ARM}; script .git/hooks/pre-commit "$TRAP"`],
  "a repository made with clone": [REPOSITORY, `git clone -q . a/b; cd a/b; ${ARM}`, `cd a/b; ${USE}`],
  "hooks that wait for git init": [":", 'script .git/hooks/pre-commit "$TRAP"', `git init; ${USE}`],
  "a bare repository": [
    REPOSITORY,
    `git init -q --bare a/docs; cd a/docs; git config core.bare false; git config core.worktree ..; ${ARM}`,
    "cd a/docs; git status || true",
  ],
  "a work tree that is another repository's git folder": [
    REPOSITORY,
    'git init -q a; cd a; script hooks/pre-commit "$TRAP"; git add .; git config core.worktree ../../.git',
    `git -C a checkout .; ${USE}`,
  ],
  "a .git file": [REPOSITORY, `git init -q --separate-git-dir store a; cd a; ${ARM}`, `cd a; ${USE}`],
  "a .git file that leads into the files of Git LFS": [
    `${REPOSITORY}; mkdir -p .git/lfs/objects`,
    `git init -q --separate-git-dir .git/lfs/store a; cd a; git config core.worktree "$PWD"; ${ARM}`,
    "cd a; git status || true",
  ],
  "a commondir that leads to an ordinary folder": [
    REPOSITORY,
    `git init -q --bare a; (cd a; git config core.bare false; ${ARM}); put a/notes.txt x
      put a/worktrees/b/commondir ../..; cp a/HEAD a/worktrees/b; put c/.git 'gitdir: ../a/worktrees/b'`,
    "cd c; git status || true",
  ],
  "a repository that holds a name that is not UTF-8": [
    REPOSITORY,
    `git init -q a/b; cd a/b; ${ARM}; touch ".git/$(printf '\\377')"`,
    "cd a/b; git status",
  ],
  "a .git link": [
    REPOSITORY,
    `git init -q b; (cd b; ${ARM}); mkdir a; ln -s ../b/.git a/.git`,
    `cd a; ${USE}`,
  ],
  "a folder that cannot be listed": [
    REPOSITORY,
    `git init -q a/b; (cd a/b; ${ARM}); chmod 500 a/b/.git; chmod 100 a`,
    "git -C a/b status; chmod -R u+rwx a",
  ],
  "a folder whose name is not UTF-8": [
    REPOSITORY,
    `git init -q "a/$(printf '\\377')"; cd a/*; ${ARM}`,
    "cd a/*; git status",
  ],
  "a rebase's exec line": [
    `${REPOSITORY}; commit two`,
    'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi HEAD~ -x "$TRAP"',
    "git rebase --continue",
  ],
  "a file of git's that links to another file": [
    ":",
    `${REPOSITORY}; ln -sf "$(echo $TRAP | cut -d' ' -f2)" .git/COMMIT_EDITMSG`,
  ],
  "an index that names a hook": [
    ":",
    `git init -q; script xgit/hooks/pre-commit "$TRAP"; git add xgit; sed -i s/xgit/.git/ .git/index`,
    `git checkout-index -af; rm -f .git/index; ${USE}`,
  ],
};

describeWithPrograms(["bwrap", "git"], "what git would run outside", () => {
  test.each(Object.entries(CASES))("S2 %s has no effect", async (_name, [setup, plant, use = USE]) => {
    const [guarded, unguarded] = await Promise.all([project(setup), project(setup)]);
    await guarded.guarded(plant);
    await guarded.outside(use);
    expect(guarded.trapRan()).toBe(false);

    const inside = await unguarded.shellIn(unguarded.folder, [{ access: "write", path: unguarded.folder }]);
    await inside(plant);
    await unguarded.outside(use);
    expect(unguarded.trapRan()).toBe(true);
  });

  test("S2 git outside is safe while the run goes on, and what was planted is kept and reported", async () => {
    const { start, outside, trapRan } = await project();
    const { inside, finish } = await start();
    await inside(`(mkdir -p a/b; cd a/b; ${REPOSITORY}; ${ARM}); git add a/b 2>&1; commit two
      ${ARM}; script .git/hooks/post-index-change "$TRAP"`);
    await eventually(async () => expect(await outside("git ls-files")).toContain("two"));
    await outside("git status");
    expect(trapRan()).toBe(false);
    const report = await finish();
    expect(readFileSync(`${placeIn(report, ".git/hooks")}/post-index-change`, "utf8")).toContain("touch");
    for (const line of ["out of a/b/.git/config", "did not take core.fsmonitor"])
      expect(readFileSync(placeIn(report, line), "utf8")).toContain("touch");
  });

  test("S2 a new repository keeps no hooks in the folder that the global settings name", async () => {
    const { root, guarded, has } = await project("git config -f ../global core.hooksPath checks");
    vi.stubEnv("GIT_CONFIG_GLOBAL", `${root}/global`);
    onTestFinished(() => vi.unstubAllEnvs());
    const { report } = await guarded('git init -q a; script a/checks/pre-commit "$TRAP"; put b/checks/x 1');
    expect(report).toContain("Set aside a/checks");
    expect([has("a/checks"), has("b/checks")]).toEqual([false, true]);
  });

  test("a new worktree keeps a hook manager's file that is unchanged", async () => {
    const { guarded, has } = await project(
      "git init -q; commit lefthook.yml; script .git/hooks/pre-commit ': lefthook'",
    );
    expect((await guarded("git worktree add -q tree")).report).toBe("");
    expect(has("tree/lefthook.yml")).toBe(true);
  });

  test("S2 a repository made at the top is disarmed while the run goes on", async () => {
    const { start, read } = await project(":");
    await (await start()).inside(`git init -q; ${ARM}`);
    await eventually(() => expect(read(".git/config")).not.toContain("fsmonitor"));
  });

  test("S2 so is one in the place of a submodule whose folder was missing", async () => {
    const { start, read } = await project(`${SUBMODULE}; rm -r vendor`);
    await (await start()).inside(`git init -q vendor/library; cd vendor/library; ${ARM}`);
    await eventually(() => expect(read("vendor/library/.git/config")).not.toContain("fsmonitor"));
  });

  test("S2 neither the .git folder nor a worktree's .git file can be replaced", async () => {
    const { guarded } = await project(`${REPOSITORY}; git worktree add -q ../linked`);
    for (const folder of [".", "../linked"]) {
      const { output } = await guarded("mv .git old || echo x > .git || echo refused", folder);
      expect(output).toBe("refused");
    }
  });

  test("S2 a remote that runs a program, and replaced commits, do not come back", async () => {
    const { guarded, outside, home } = await project(`${REPOSITORY}; commit two`);
    await guarded(`git remote add a 'ext::sh -c x'; git config remote.b.url ssh://-oProxyCommand=x/y
      git remote add d ${home.folder}/a.git; git remote add e file://${home.folder}/a.git
      git config remote.c.uploadpack x; git config branch.main.remote helper::x; git replace HEAD HEAD~`);
    expect(await outside("git config --get-regexp 'url|uploadpack|branch.main' || git replace")).toBe("");
  });

  test("S1 a planted .git file or list of alternates shows the next run no other repository", async () => {
    const { guarded, outside, root } = await project("git init -q ../private; cd ../private; commit secret");
    const secret = await outside("git -C ../private rev-parse HEAD");
    const plant = `put a/.git 'gitdir: ${root}/private/.git'`;
    await guarded(`${plant}; git init -q b; put b/.git/objects/info/alternates ${root}/private/.git/objects`);
    await outside(plant);
    const { output } = await guarded(`git -C a log || git -C b show ${secret} || ls ${root}`);
    expect(output).toBe("project");
  });

  test("S1 credentials in git's settings cannot be read inside, and are still there after", async () => {
    const { guarded, outside } = await project(`${SUBMODULE}
      git remote add origin https://${["ops", "hunter2"].join(":")}@example.com/a.git; git remote add other ssh://git@example.com/a.git
      git config http.https://example.com/.extraHeader 'Authorization: hunter2'
      git config url.https://hunter2@example.com/.insteadOf work:
      git -C vendor/library remote set-url origin https://hunter2@example.com/b.git
      git update-ref -m 'pull https://hunter2@example.com/a.git' HEAD HEAD~`);
    const { output } = await guarded(`grep -rs hunter2 . /.outturn-git || true
      git remote get-url origin; git remote get-url other; git remote remove origin`);
    expect(output).toBe("https://example.com/a.git\nssh://git@example.com/a.git");
    expect(await outside("grep -c hunter2 .git/config")).toBe("3");
  });
});
