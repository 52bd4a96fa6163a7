import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { systemCodeOf } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";

/** Settings whose program a command such as `git status`, `git diff` or `git log` can run. */
const NAMES_PROGRAM =
  /^(core\.(fsmonitor|pager|alternaterefscommand)|pager\..+|diff\.(external|.+\.(command|textconv))|filter\..+\.(clean|smudge|process)|merge\..+\.driver|gpg\.(.+\.)?program|hook\..+\.command)$/s;

/** A partial clone fetches missing objects as it reads, and then these count too. */
const IS_PARTIAL_CLONE = /^(extensions\.partialclone|remote\..+\.(promisor|partialclonefilter))$/s;
const NAMES_FETCH_PROGRAM =
  /^(core\.(sshcommand|gitproxy|askpass)|credential\.(.+\.)?helper|remote\..+\.(uploadpack|vcs)|protocol\.(.+\.)?allow)$/s;

/** A switch, or what `git lfs install` writes. */
const HARMLESS_VALUE = /^(|true|false|git-lfs (filter-process|(clean|smudge) -- %f))$/;

/** The one hook that a read runs, when it refreshes the index. */
const INDEX_HOOK = "post-index-change";

const MAX_REPOSITORIES = 50;

class GitFailed extends Error {}

/** Undefined outside a repository, and where there is no git. None of these commands runs a program. */
function git(folder: string, ...words: string[]): string | undefined {
  const { error, status, stdout } = spawnSync("git", ["-C", folder, ...words], {
    cwd: "/",
    env: { ...process.env, GIT_NO_LAZY_FETCH: "1" },
    stdio: ["ignore", "pipe", "ignore"],
    encoding: "utf8",
    timeout: 5 * SECOND,
    maxBuffer: 256 * 1024 * 1024,
  });
  if (error && systemCodeOf(error) !== "ENOENT") throw new GitFailed();
  return status === 0 ? stdout : undefined;
}

/** The repository's own settings, with the files that it includes. The person's global ones are trusted. */
function readRepository(folder: string) {
  const places = git(folder, "rev-parse", "--path-format=absolute", "--git-path", "hooks");
  if (places === undefined) return undefined;
  const listing = git(folder, "config", "--list", "--show-scope", "--show-origin", "-z");
  if (listing === undefined) throw new GitFailed();
  const top = resolve(folder, git(folder, "rev-parse", "--show-cdup")?.trim() ?? "");
  const settings = Array.from(listing.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g))
    .filter(([, scope]) => scope === "local" || scope === "worktree")
    .map(([, , origin = "", key = "", value = ""]) => ({
      file: resolve(top, origin.replace(/^file:/, "")),
      key,
      value,
    }));
  return { top, hooks: places.replace(/\n$/, ""), settings };
}

function findProgram(start: string): string | undefined {
  const folders = new Set([start]);
  for (const folder of folders) {
    if (folders.size > MAX_REPOSITORIES) return "it has too many submodules to check";
    const repository = readRepository(folder);
    if (!repository) continue;
    const { top, hooks, settings } = repository;
    const fetches = settings.some(({ key }) => IS_PARTIAL_CLONE.test(key));
    const named = settings.find(
      ({ key, value }) =>
        (NAMES_PROGRAM.test(key) || (fetches && NAMES_FETCH_PROGRAM.test(key))) &&
        !HARMLESS_VALUE.test(value),
    );
    if (named) return `${named.key} = ${named.value}, in ${named.file}`;
    if (existsSync(join(hooks, INDEX_HOOK))) return join(hooks, INDEX_HOOK);
    // Git looks into each submodule of the index, under that submodule's own settings.
    const index = git(top, "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z") ?? "";
    for (const [, path = ""] of `\0${index}`.matchAll(/\0(?:160000) [^\t]*\t([^\0]*)/g)) {
      if (path.includes("\ufffd")) throw new GitFailed();
      if (existsSync(join(top, path, ".git"))) folders.add(join(top, path));
    }
  }
  return undefined;
}

/** A setting or hook by which a git command that only reads would run a program in this folder. */
export function programNamedByGit(folder: string): string | undefined {
  try {
    return findProgram(folder);
  } catch (error) {
    if (error instanceof GitFailed) return "its settings could not be read";
    throw error;
  }
}

/** The repository's folder of hooks and its files of settings, wherever they are. Undefined if git cannot say. */
export function pathsThatGitRuns(folder: string): string[] | undefined {
  try {
    const repository = readRepository(folder);
    if (!repository) return [];
    const included = repository.settings
      .filter(({ key }) => /^include(if\..+)?\.path$/s.test(key))
      .map(({ file, value }) => resolve(dirname(file), value.replace(/^~(?=\/)/, homedir)));
    return [repository.hooks, ...new Set(repository.settings.map(({ file }) => file)), ...included];
  } catch (error) {
    if (error instanceof GitFailed) return undefined;
    throw error;
  }
}
