// Where no private copy can be shown, as on macOS, git works on the repository itself with its settings read-only.
import { join } from "node:path";
import type { Mount } from "../../sandbox/mounts.ts";
import type { Report } from "../report.ts";
import { digestAt } from "../tree.ts";
import { disarmOperations, OPERATIONS } from "./operations.ts";
import type { Repository } from "./repository.ts";

const SETTINGS = ["config", "hooks", "info/attributes", "objects/info/alternates", "remotes", "branches"];
const CHECKOUT_SETTINGS = ["config.worktree", "commondir", "gitdir"];

/** macOS rules go by path, so they hold for a file that does not exist yet. */
export function protectInPlace(repository: Repository): Mount[] {
  const { gitDir, checkouts, worktrees } = repository;
  const own = checkouts.map(({ name }) => name);
  for (const name of own.flatMap((checkout) => OPERATIONS.map((file) => join(checkout, file))))
    repository.digests[name] = digestAt(join(gitDir, name));
  const readOnly = [
    ...SETTINGS,
    ...["", ...worktrees].flatMap((name) => CHECKOUT_SETTINGS.map((file) => join(name, file))),
    ...(own.includes("") ? [] : ["HEAD", "index", ...OPERATIONS]),
    ...["modules", "worktrees"],
  ];
  return [
    ...["", ...own.filter(Boolean)].map((name): Mount => ({ access: "write", path: join(gitDir, name) })),
    ...readOnly.map((name): Mount => ({ access: "read", path: join(gitDir, name) })),
  ];
}

export function disarmInPlace(report: Report, { gitDir, checkouts, digests }: Repository): void {
  for (const { name } of checkouts) {
    const files = OPERATIONS.filter((file) => file !== "ORIG_HEAD").map((file) => join(name, file));
    if (files.some((file) => file in digests && digestAt(join(gitDir, file)) !== digests[file]))
      disarmOperations(report, join(gitDir, name));
  }
}
