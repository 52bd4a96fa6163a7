// Worktrees and submodules that were added inside have their git folders in the private copy.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { entriesOf, makeFolder, move, namesIn, readText, realPathOf, statOf } from "../hostile-files.ts";
import { isWritable, type RunRecord } from "../record.ts";
import type { Report } from "../report.ts";
import { looksLikeGitFolder } from "../scan.ts";
import { digestAt } from "../tree.ts";
import { disarm, isGitsOwn, removeLinks } from "./disarm.ts";
import { requireObjects } from "./objects.ts";
import { OPERATIONS } from "./operations.ts";
import { headOf, readHead, targetOf, writeRefs } from "./refs.ts";
import { privateDirOf, type Repository } from "./repository.ts";
import { gitOn } from "./run-git.ts";

/** Registers the new worktrees outside, from their HEAD and their place alone. The exchange brings the index. */
export async function adoptWorktrees(run: RunRecord, report: Report, repository: Repository): Promise<void> {
  const { gitDir } = repository;
  for (const id of namesIn(join(privateDirOf(repository), "worktrees"))) {
    const name = join("worktrees", id);
    const head = await readHead(repository, "inside", name);
    if (!head || repository.worktrees.includes(name)) continue;
    const dotGit = resolve(
      gitDir,
      name,
      readText(join(privateDirOf(repository), name, "gitdir"))?.trim() ?? "",
    );
    const isThere = basename(dotGit) === ".git" && isWritable(run, dotGit) && realPathOf(dotGit) === dotGit;
    if (!targetOf(head)) await requireObjects(repository, [head]);
    if (!isThere || statOf(join(gitDir, name))) {
      if (targetOf(head)) continue;
      // The worktree was in a private folder, and nothing else may lead to its commits.
      const others = await gitOn(repository, "outside", ["rev-list", "-1", head, "--not", "--all"]);
      const branch = `outturn/worktree-${head.slice(0, 8)}`;
      if (others.length === 0) continue;
      await gitOn(repository, "outside", ["update-ref", `refs/heads/${branch}`, head], { writes: true });
      report.say(`The worktree ${dirname(dotGit)} ended with the run. Its commits are on ${branch}.`);
      continue;
    }
    const folder = join(gitDir, name);
    mkdirSync(join(folder, repository.hasReftable ? "reftable" : "logs"), { recursive: true });
    writeFileSync(join(folder, "commondir"), "../..\n");
    writeFileSync(join(folder, "gitdir"), `${dotGit}\n`);
    writeFileSync(join(folder, "HEAD"), `${repository.hasReftable ? "ref: refs/heads/.invalid" : head}\n`);
    if (repository.hasReftable)
      await writeRefs(repository, "outside", [{ name: headOf(name), from: undefined, to: head }]);
    repository.checkouts.push({ name, workTree: dirname(dotGit) });
    for (const file of OPERATIONS) repository.digests[join(name, file)] = digestAt(join(folder, file));
    for (const hooks of repository.relativeHooks) run.named.push(resolve(dirname(dotGit), hooks));
    for (const [hooks, files] of repository.managedHooks)
      if (statOf(resolve(dirname(dotGit), hooks)))
        for (const file of files) run.named.push(join(dirname(dotGit), file));
  }
}

/** Disarms the git folders of new submodules, and moves them into the repository. */
export async function adoptSubmodules(run: RunRecord, report: Report, repository: Repository): Promise<void> {
  const [copy, { gitDir }] = [privateDirOf(repository), repository];
  const names = [
    "modules",
    ...repository.checkouts.filter(({ name }) => name).map(({ name }) => `${name}/modules`),
  ];
  for (const name of names) {
    const [folder, shownAt] = [join(copy, name), join(gitDir, name)];
    if (realPathOf(folder) !== folder) continue;
    if (!looksLikeGitFolder(folder)) {
      for (const entry of entriesOf(folder)) if (entry.isDirectory()) names.push(join(name, entry.name));
      continue;
    }
    const steps = name.split("/").map((_, index, all) => join(gitDir, ...all.slice(0, index + 1)));
    const isInAnother = steps.slice(name.startsWith("worktrees/") ? 2 : 0).some(looksLikeGitFolder);
    if (basename(name) === "modules" || statOf(shownAt) || isInAnother || !isGitsOwn(folder)) {
      report.setAside(folder, shownAt);
      continue;
    }
    for (const inner of removeLinks({ report, folder, shownAt }))
      if (looksLikeGitFolder(join(folder, inner)))
        await disarm({ run, report, folder: join(folder, inner), shownAt: join(shownAt, inner) });
    makeFolder(dirname(shownAt));
    move(folder, shownAt);
  }
}
