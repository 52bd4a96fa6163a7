// Keeps a repository and its private copy in step while a run goes on.
import { lstatSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { plural } from "../../../base/text.ts";
import { attempt, entriesOf, identityOf, readText } from "../hostile-files.ts";
import { loadState, type RunRecord, saveState } from "../record.ts";
import type { Report } from "../report.ts";
import {
  baseListingFile,
  formatListing,
  heldTest,
  isSubmodule,
  listIndex,
  onlyAnnounced,
  parseListing,
  skipInWorkTree,
  withoutTags,
  writeEntries,
} from "./index-entries.ts";
import { requireObjects, sendObjects } from "./objects.ts";
import { baseRefsFile } from "./private-copy.ts";
import {
  canMove,
  compareRefs,
  headOf,
  isHead,
  type RefChange,
  type Refs,
  readRefs,
  settle,
  targetOf,
  writeRefs,
} from "./refs.ts";
import { borrowedObjectsOf, type Checkout, OBJECT_ID, privateDirOf, type Repository } from "./repository.ts";
import { folderOf, gitOn, type Side } from "./run-git.ts";

const SIDES = ["inside", "outside"] as const;
const MAX_WATCHED_FOLDERS = 500;

const idsIn = (changes: RefChange[]): string[] =>
  changes.flatMap(({ to = "" }) => (OBJECT_ID.test(to) ? [to] : []));

export class Exchange {
  readonly repository: Repository;
  readonly #run: RunRecord;
  readonly #report: Report;
  readonly #sent = new Set<string>();
  #seen = "";
  #exchanged = "";
  #quietPolls = 0;

  constructor(run: RunRecord, report: Report, repository: Repository) {
    this.#run = run;
    this.#report = report;
    this.repository = repository;
  }

  /** Exchanges once something has changed and git has come to rest. */
  async poll(): Promise<void> {
    const [before, now] = [this.#seen, this.#fingerprint()];
    this.#seen = now;
    this.#quietPolls = now === before ? this.#quietPolls + 1 : 0;
    // After a failure it waits twice as long each time.
    if (now === this.#exchanged || !Number.isInteger(Math.log2(this.#quietPolls))) return;
    await this.exchange(false);
    this.#exchanged = now;
  }

  /** Git renames a file into place for each change, which changes the folder's time. */
  #fingerprint(): string {
    const folders = SIDES.flatMap((side) => {
      const root = folderOf(this.repository, side);
      const refs = [join(root, "refs")];
      for (const folder of refs)
        for (const entry of entriesOf(folder))
          if (entry.isDirectory() && refs.length < MAX_WATCHED_FOLDERS) refs.push(join(folder, entry.name));
      const files = this.repository.checkouts.flatMap(({ name }) => [
        join(name, "HEAD"),
        join(name, "index"),
      ]);
      return [...refs, ...["packed-refs", "reftable", ...files].map((name) => join(root, name))];
    });
    return folders.map((path) => attempt(() => lstatSync(path, { bigint: true }).ctimeNs)).join();
  }

  /** Without this, `rm -rf .git` inside would read as the deletion of every branch. */
  requireIntact(): void {
    const { repository } = this;
    if (identityOf(repository.gitDir) !== repository.identity) throw new Error("it was moved or replaced");
    const read = (name: string) => readText(join(privateDirOf(repository), name)) ?? "";
    const hasHead = /^(ref: refs\/heads\/[^.]|[0-9a-f]{40})/.test(read("HEAD"));
    if (!hasHead || !read("objects/info/alternates").includes(borrowedObjectsOf(repository)))
      throw new Error("its copy was removed or replaced inside");
  }

  sendObjects(): Promise<void> {
    return sendObjects(this.repository, this.#sent);
  }

  /** A gc outside may have pruned what was sent before anything led to it. */
  async requireObjects(ids: string[]): Promise<void> {
    await requireObjects(this.repository, ids).catch(async () => {
      this.#sent.clear();
      await this.sendObjects();
      await requireObjects(this.repository, ids);
    });
  }

  /** Returns the checkouts whose HEAD is the same on both sides. Only the last exchange deletes refs outside. */
  async exchange(isLast: boolean): Promise<Checkout[]> {
    const { repository } = this;
    this.requireIntact();
    const base: Refs = new Map(loadState<[string, string][]>(baseRefsFile(repository)));
    const [inside, outside] = await Promise.all([
      readRefs(repository, "inside"),
      readRefs(repository, "outside"),
    ]);
    this.requireIntact();
    const { outward, inward, conflicts } = compareRefs(base, inside, outside);
    const leaving = outward.filter((change) => canMove(change) && (isLast || change.to));
    if (isLast || leaving.length > 0) await this.sendObjects();
    await this.requireObjects(idsIn(isLast ? [...leaving, ...conflicts] : leaving));

    const together = () => {
      const apart = new Set(conflicts.map(({ name }) => name));
      return repository.checkouts.filter(({ name }) => {
        const head = headOf(name);
        const branch = targetOf(inside.get(head)) ?? head;
        return inside.has(head) && outside.has(head) && !apart.has(head) && !apart.has(branch);
      });
    };
    const exchangeIndexes = async () => {
      for (const checkout of together()) if (checkout.workTree) await this.#exchangeIndex(checkout, isLast);
    };
    const move = async (side: Side, changes: RefChange[]) => {
      const refused = await writeRefs(repository, side, changes);
      for (const change of changes) if (!refused.includes(change)) settle(base, change);
      saveState(baseRefsFile(repository), JSON.stringify([...base]));
      return refused;
    };

    if (isLast) {
      // Commits first, since a lock on the index must not hold them back.
      conflicts.push(...(await move("outside", leaving)));
      await this.#keepOnBranches(conflicts.filter(canMove));
      await this.#reportDeleted(leaving.filter((change) => !change.to && !conflicts.includes(change)));
      await exchangeIndexes();
    } else {
      // The index first, since a commit of the old index on top of the new HEAD would undo the other side's.
      await exchangeIndexes();
      const refused = [
        ...(await move("outside", leaving)),
        ...(await move("inside", inward.filter(canMove))),
      ];
      if (refused.length > 0) throw new Error("git refused to move a ref");
    }
    return together();
  }

  async #keepOnBranches(conflicts: RefChange[]): Promise<void> {
    const run = basename(this.#run.state).slice(-8);
    for (const { name, to = "" } of conflicts) {
      if (!OBJECT_ID.test(to) || name.startsWith("refs/remotes/")) continue;
      const short = name.replace(/^refs\/(heads\/|tags\/)?/, "");
      const kept = `outturn/${run}/${isHead(name) ? `${short}-detached` : short}`;
      const ref = `refs/${isHead(name) || name.startsWith("refs/heads/") ? "heads" : "tags"}/${kept}`;
      await gitOn(this.repository, "outside", ["update-ref", ref, to], { writes: true });
      this.#report.say(
        `${short} in ${this.#name} was changed or locked outside during the run, and stays as it is. What the run made of it is on ${kept}.`,
      );
    }
  }

  async #reportDeleted(deleted: RefChange[]): Promise<void> {
    const own = deleted.filter(({ name, from = "" }) => !name.startsWith("refs/remotes/") && !targetOf(from));
    if (own.length === 0) return;
    const input = own.map(({ from }) => `${from}\n`).join("");
    const words = ["rev-list", "--stdin", "--not", "--all"];
    const unreachable = String(await gitOn(this.repository, "outside", words, { input }));
    for (const { name, from = "" } of own)
      if (unreachable.includes(from))
        this.#report.say(`The run deleted ${name} in ${this.#name}. It was at ${from}.`);
  }

  get #name(): string {
    return this.#report.nameOf(this.repository.gitDir);
  }

  async #exchangeIndex(checkout: Checkout, isLast: boolean): Promise<void> {
    const { repository } = this;
    const file = baseListingFile(repository, checkout);
    const [within = "", without = ""] = await Promise.all(
      SIDES.map((side) => listIndex(repository, side, checkout)),
    );
    const was = attempt(() => readFileSync(file, "latin1")) ?? "";
    if (within === without || withoutTags(within) === withoutTags(without)) {
      if (within !== was) saveState(file, Buffer.from(within, "latin1"));
      return;
    }
    const base = parseListing(was).entries;
    const now = { inside: parseListing(within), outside: parseListing(without) };
    const changes = {
      inside: new Map<string, string | undefined>(),
      outside: new Map<string, string | undefined>(),
    };
    const agree = (path: string, entry?: string) => (entry ? base.set(path, entry) : base.delete(path));
    for (const path of new Set([
      ...base.keys(),
      ...now.inside.entries.keys(),
      ...now.outside.entries.keys(),
    ])) {
      const [old, inner, outer] = [
        base.get(path),
        now.inside.entries.get(path),
        now.outside.entries.get(path),
      ];
      if (inner === outer) agree(path, inner);
      else if (outer !== old) changes.inside.set(path, outer);
      // `git status` runs git in a submodule, so a new one waits until it has been disarmed.
      else if (isLast || !isSubmodule(inner) || isSubmodule(old)) changes.outside.set(path, inner);
    }

    const isHeld = heldTest(checkout);
    for (const [from, to] of isLast ? [SIDES] : [SIDES, ["outside", "inside"] as const]) {
      const moving = changes[to];
      for (const path of await onlyAnnounced(repository, from, checkout, moving)) moving.delete(path);
      if (moving.size === 0) continue;
      if (to === "outside") {
        await this.sendObjects();
        const lines = [...moving.values()].flatMap((entry) => entry?.split("\n") ?? []);
        const ids = lines.filter((line) => !isSubmodule(line)).map((line) => line.split(" ")[1] ?? "");
        if (!repository.isPartial) await this.requireObjects(ids);
      }
      await writeEntries(repository, to, checkout, moving);
      const isSkipped = (path: string) =>
        now[to].skipped.has(path) ||
        (to === "inside" && isHeld(path)) ||
        (repository.isSparse && now[from].skipped.has(path));
      const merged = [...moving].filter(([, entry]) => entry?.endsWith(" 0")).map(([path]) => path);
      await skipInWorkTree(repository, to, checkout, merged.filter(isSkipped));
      for (const [path, entry] of moving) agree(path, entry);
    }
    saveState(file, Buffer.from(formatListing(base), "latin1"));
    const stale = [...changes.outside.keys()].filter(isHeld).length;
    if (stale > 0)
      this.#report.say(
        `Git moved past ${plural(stale, "file")} of ${checkout.workTree} that the run could not write. \`git status\` there lists what differs.`,
      );
  }
}
