// What comes back from a private copy only at the end: harmless settings, stashes and unfinished operations.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../base/errors.ts";
import { attempt, move, readText, statOf, writePlain } from "../hostile-files.ts";
import type { RunRecord } from "../record.ts";
import type { Report } from "../report.ts";
import { digestAt, readTree, writeTree } from "../tree.ts";
import { isHarmless, namesAddress, parseConfig, valuesOf } from "./config.ts";
import { listKeys } from "./disarm.ts";
import { configOf } from "./discover.ts";
import type { Exchange } from "./exchange.ts";
import { disarmOperations, OPERATIONS } from "./operations.ts";
import { baseConfigFile, baseStashFile, NEVER_RETURNED, STASH_LOG } from "./private-copy.ts";
import { type Checkout, OBJECT_ID, privateDirOf, type Repository } from "./repository.ts";
import { gitOn } from "./run-git.ts";

const MAX_CONFIG_CHANGES = 500;

const isChanged = (repository: Repository, folder: string, name: string): boolean =>
  name in repository.digests && digestAt(join(folder, name)) !== repository.digests[name];

/** Runs first, since a planted `commondir` would also lead Outturn's own git astray. */
export function keepWhatRuns(report: Report, repository: Repository): void {
  const copy = privateDirOf(repository);
  for (const checkout of new Set(["", ...repository.checkouts.map(({ name }) => name)]))
    for (const name of NEVER_RETURNED.map((file) => join(checkout, file)))
      if (isChanged(repository, copy, name)) {
        report.setAside(join(copy, name), join(repository.gitDir, name));
        if (checkout && name.endsWith("commondir")) attempt(() => writePlain(join(copy, name), "../..\n"));
      }
}

export async function returnConfig(
  { home }: RunRecord,
  report: Report,
  repository: Repository,
): Promise<void> {
  const file = join(repository.gitDir, "config");
  const [baseText, text] = [
    readText(baseConfigFile(repository)),
    readText(join(privateDirOf(repository), "config")),
  ];
  if (text === undefined || text === baseText) return;
  const [base, outside] = [await parseConfig(baseText), await configOf(repository.gitDir)];
  const inside = await parseConfig(text).catch(() => undefined);
  const changed = [...new Set([...base, ...(inside ?? [])].map(([key]) => key))].filter((key) =>
    [base, outside].every((other) => !isDeepStrictEqual(valuesOf(inside ?? [], key), valuesOf(other, key))),
  );
  const from = repository.checkouts[0]?.workTree ?? repository.gitDir;
  const left: string[] = [];
  for (const key of changed) {
    const [was, values] = [valuesOf(base, key), valuesOf(inside ?? [], key)];
    // It differs outside if the person changed it, or if it holds a credential, which must not be lost.
    const isUntouched = isDeepStrictEqual(valuesOf(outside, key), was);
    const isSafe = [...was, ...values].every((value) => isHarmless([key, value], { from, home }));
    if (!inside || !isUntouched || !isSafe || changed.length > MAX_CONFIG_CHANGES) {
      left.push(key);
      continue;
    }
    const change = (...words: string[]) =>
      gitOn(repository, "outside", ["config", "--file", file, ...words], { writes: true });
    if (was.length > 0) await change("--unset-all", "--", key);
    for (const value of values) await change("--add", "--", key, value);
    // These decide where the person's next push goes, and whose name is on their next commit.
    const matters = (value: string) => key.startsWith("user.") || namesAddress([key, value]);
    if (values.some(matters) && !key.startsWith("submodule."))
      report.say(`The run set ${key} to ${values.join(" and ")} in ${report.nameOf(file)}.`);
  }
  if (left.length === 0) return;
  const place = report.keepText(file, text);
  report.say(`${report.nameOf(file)} did not take ${listKeys(left)}. The copy from inside is at ${place}`);
}

export async function returnStashes(exchange: Exchange): Promise<void> {
  const { repository } = exchange;
  const known = [baseStashFile(repository), join(repository.gitDir, STASH_LOG)].map(readText).join();
  for (const line of readText(join(privateDirOf(repository), STASH_LOG))?.split("\n") ?? []) {
    const id = line.split(" ")[1] ?? "";
    if (!OBJECT_ID.test(id) || known.includes(id)) continue;
    const message = line.split("\t")[1]?.replaceAll("\0", "").slice(0, 1000) || "stash";
    await exchange.requireObjects([id]);
    const words = ["update-ref", "--create-reflog", "-m", message, "refs/stash", id];
    await gitOn(repository, "outside", words, { writes: true });
  }
}

export function returnOperations(report: Report, repository: Repository, { name: checkout }: Checkout): void {
  const [copy, { gitDir }] = [privateDirOf(repository), repository];
  const names = OPERATIONS.map((name) => join(checkout, name));
  const changed = names.filter((name) => isChanged(repository, copy, name));
  if (changed.length === 0) return;
  disarmOperations(report, join(copy, checkout), join(gitDir, checkout));
  for (const name of changed) {
    const tree = readTree(join(copy, name));
    if (tree && !isChanged(repository, gitDir, name)) {
      rmSync(join(gitDir, name), { recursive: true, force: true });
      writeTree(join(gitDir, name), tree);
    } else if (!name.endsWith("ORIG_HEAD")) report.setAside(join(copy, name), join(gitDir, name));
  }
}

/** The last resort, by which no commit is lost. */
export function keepWholeCopy(report: Report, repository: Repository, cause: unknown): void {
  const [copy, { gitDir, alternates }] = [privateDirOf(repository), repository];
  if (!statOf(copy)) return;
  const borrowed = [join(gitDir, "objects"), ...alternates];
  attempt(() => writePlain(join(copy, "objects/info/alternates"), `${borrowed.join("\n")}\n`));
  const place = report.placeFor(gitDir);
  move(copy, place);
  report.say(
    `Not all of the run's work reached ${report.nameOf(gitDir)} (${messageOf(cause)}). Use \`git fetch\` to get its branches from ${place}`,
  );
}
