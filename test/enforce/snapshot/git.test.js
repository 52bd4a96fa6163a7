import { expect, test } from "vitest";
import { describeWithPrograms } from "../../support/programs.js";
import { listed, project, REPOSITORY } from "./project.js";

const UNPUSHED_WORK = `${REPOSITORY}; git tag -am one v1; git branch side; git gc -q
  echo two > a.txt; git commit -qam two
  for stash in 1 2; do echo $stash > a.txt; git stash -q; done
  echo staged > b.txt; git add b.txt; echo unstaged > b.txt; echo .env > .gitignore; echo KEY=1 > .env`;

const moved = ({ refs }) => refs.map(({ ref }) => ref);

describeWithPrograms(["git", "bwrap"], "undoing changes to a repository", () => {
  test.each([
    "rm -rf .git",
    "git reset -q --hard HEAD~; git stash clear; git clean -qfdx; git reflog expire --expire=now --all; git gc -q --prune=now",
    "git stash drop -q 'stash@{1}'",
    "git commit -qam three; git branch -D side; git switch -qc side/new; git tag -d v1; git tag v2; git gc -q",
    "for file in $(find .git/objects -type f) .git/packed-refs .git/index; do chmod u+w $file; echo x > $file; done",
    "rm -rf .git; git init -qb other; git add .; git commit -qm fresh",
  ])("commits, stashes and the index come back after: %s", async (commands) => {
    const { run, sessions, gitState, contents } = project(UNPUSHED_WORK);
    const before = [gitState(), contents(/^\.git$/)];
    const id = await run(commands);
    expect((await sessions("undo", id, "--json")).json).toMatchObject({ failed: [], moved_aside: [] });
    expect([gitState(), contents(/^\.git$/)]).toEqual(before);
  });

  test("the refs that moved are listed, and git's own bookkeeping is not", async () => {
    const { run, sessions, sh, gitState } = project(REPOSITORY);
    const looked = await run("touch a.txt; git status; git pack-refs --all");
    expect((await sessions("changes", looked)).stdout).toContain("Nothing changed");

    const id = await run("echo two > a.txt; git commit -qam two; git switch -qc new");
    const [one, two] = sh("git rev-parse HEAD~ HEAD").split("\n");
    const changes = (await sessions("changes", id, "--json")).json;
    expect(listed(changes)).toEqual(["modified .git/index", "modified a.txt"]);
    expect(changes.refs).toEqual([
      { repository: ".git", ref: "HEAD", before: "ref: refs/heads/main", after: "ref: refs/heads/new" },
      { repository: ".git", ref: "refs/heads/main", before: one, after: two },
      { repository: ".git", ref: "refs/heads/new", before: null, after: two },
    ]);

    const after = gitState();
    await sessions("undo", (await sessions("undo", id, "--json")).json.undo);
    expect(gitState()).toBe(after);
  });

  test("a branch that has a later commit stays, unless it is named", async () => {
    const { run, sessions, sh } = project(REPOSITORY);
    const id = await run("git commit -q --allow-empty -m agent");
    sh("git commit -q --allow-empty -m mine");
    expect((await sessions("undo", id)).stdout).toMatch(/commits of yours[\s\S]*refs\/heads\/main/);
    expect(sh("git log --format=%s")).toContain("mine");
    await sessions("undo", id, "--path", ".git/refs/heads/main");
    expect(sh("git log --format=%s")).not.toMatch(/mine|agent/);
  });

  test("a later branch stays, even if git has packed and pruned since", async () => {
    const { run, sessions, sh } = project(`${REPOSITORY}; git commit -qm unpushed --allow-empty`);
    const id = await run("git commit -q --amend --allow-empty -m agent; git branch agent");
    sh(`git branch mine $(git commit-tree -p HEAD -m mine HEAD^{tree}); echo staged > b.txt; git add b.txt
        git reflog expire --expire=now --all; git gc -q --prune=now`);

    const undone = (await sessions("undo", id, "--json")).json;
    expect([listed(undone), moved(undone)]).toEqual([[], ["refs/heads/agent", "refs/heads/main"]]);
    expect(
      sh("git fsck --no-dangling; git branch --format='%(refname:short) %(subject)'; git status -s"),
    ).toBe("main unpushed\nmine mine\nM  b.txt\n");
  });

  test("nested repositories, submodules and worktrees come back", async () => {
    const { run, sessions, gitState } = project(`${REPOSITORY}; mkdir inner; (cd inner; ${UNPUSHED_WORK})
      git -c protocol.file.allow=always submodule -q add ./inner module; git commit -qm module; git worktree add -q tree`);
    const states = () => [".", "inner", "module", "tree"].map((path) => gitState(path));
    const before = states();
    const id = await run(
      "rm -rf inner; for path in module tree; do (cd $path; git rm -q a.txt; git commit -qm gone); done",
    );
    const { refs } = (await sessions("changes", id, "--json")).json;
    expect([...new Set(refs.map(({ repository }) => repository))]).toEqual([
      ".git/modules/module",
      ".git",
      "inner/.git",
    ]);
    await sessions("undo", id);
    expect(states()).toEqual(before);
  });

  test("a repository that the run made is removed, unless it has been worked in since", async () => {
    const { run, sessions, sh } = project(":");
    const id = await run(`for path in unused used; do mkdir $path; (cd $path; ${REPOSITORY}); done`);
    sh("git -C used commit -qm mine --allow-empty");
    expect((await sessions("undo", id, "--json")).json.kept_repositories).toEqual(["used/.git"]);
    expect(sh("ls; git -C used log --format=%s")).toBe("used\nmine\none\n");
  });

  test("a run in a part of a checkout has its commits taken back", async () => {
    const { run, sessions, gitState } = project(`mkdir part; echo one > part/c.txt; ${UNPUSHED_WORK}`);
    const before = gitState();
    const id = await run(
      "echo two > part/c.txt; git commit -qm agent part; git branch -D side; git stash clear",
      "part",
    );
    expect((await sessions("undo", id, "--json")).json.refs).toMatchObject(
      ["heads/main", "heads/side", "stash"].map((name) => ({ repository: "../.git", ref: `refs/${name}` })),
    );
    expect(gitState()).toBe(before);
  });

  test.each(["main", "one"])("what other worktrees did during a run in %s is not undone", async (own) => {
    const { run, sessions, sh } = project(`mkdir main; cd main; ${REPOSITORY}; git worktree add -q ../one`);
    const inEach = (commands) => `for tree in main one two; do (cd $tree; ${commands}); done`;
    const work = inEach("echo new > a.txt; git commit -qam new");
    const id = await run(`git -C main worktree add -q ../two; ${work}`, own);
    expect(moved((await sessions("undo", id, "--json")).json)).toEqual([`refs/heads/${own}`]);
    expect(sh(inEach("git status -s; git log -1 --format=%s"))).toBe(
      own === "main" ? "one\nnew\nnew\n" : "new\none\nnew\n",
    );
  });
});
