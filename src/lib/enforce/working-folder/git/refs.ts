// Refs move both ways between a repository and its private copy. Each moves only if the other side left it alone.
import { basename, dirname, join } from "node:path";
import { readText } from "../hostile-files.ts";
import { OBJECT_ID, type Repository } from "./repository.ts";
import { folderOf, gitOn, type Side } from "./run-git.ts";

/** An object's id, or `ref: NAME`, by the ref's name. A checkout's HEAD is `HEAD` or `worktrees/NAME/HEAD`. */
export type Refs = Map<string, string>;

export interface RefChange {
  name: string;
  from: string | undefined;
  to: string | undefined;
}

const SYMBOLIC = "ref: ";
export const REFLOG_MESSAGE = "outturn: from the sandbox";

export const headOf = (checkout: string): string => join(checkout, "HEAD");
export const isHead = (name: string): boolean => !name.startsWith("refs/");
export const targetOf = (value = ""): string | undefined =>
  value.startsWith(SYMBOLIC) ? value.slice(SYMBOLIC.length) : undefined;

/** A replacement would change what git shows to whoever reviews the work. The others belong to one checkout. */
const STAYS_INSIDE = /^refs\/(stash$|(replace|bisect|worktree|rewritten)\/)/;

export function canMove({ name, to }: RefChange): boolean {
  const target = targetOf(to);
  if (isHead(name)) return to !== undefined;
  if (target) return [name, target].every((ref) => ref.startsWith("refs/remotes/"));
  return !STAYS_INSIDE.test(name);
}

export async function readHead(
  repository: Repository,
  side: Side,
  checkout: string,
): Promise<string | undefined> {
  const file = readText(join(folderOf(repository, side), checkout, "HEAD"))?.trim();
  const ask = async (...words: string[]) => String(await gitOn(repository, side, words, { checkout })).trim();
  const value =
    file && side === "outside" && repository.hasReftable
      ? await ask("symbolic-ref", "HEAD").then(
          (target) => SYMBOLIC + target,
          () => ask("rev-parse", "HEAD"),
        )
      : file;
  return value && (OBJECT_ID.test(value) || /^ref: refs\/heads\/[^.\s\0][^\s\0]*$/.test(value))
    ? value
    : undefined;
}

export async function readRefs(repository: Repository, side: Side): Promise<Refs> {
  const refs: Refs = new Map();
  const listed = await gitOn(repository, side, [
    "for-each-ref",
    "--format=%(refname) %(objectname) %(symref)",
  ]);
  for (const line of String(listed).split("\n").slice(0, -1)) {
    const [name = "", id = "", target] = line.split(" ");
    refs.set(name, target ? SYMBOLIC + target : id);
  }
  for (const { name } of repository.checkouts) {
    const head = await readHead(repository, side, name);
    if (head) refs.set(headOf(name), head);
  }
  return refs;
}

export function compareRefs(base: Refs, inside: Refs, outside: Refs) {
  const result = { outward: [] as RefChange[], inward: [] as RefChange[], conflicts: [] as RefChange[] };
  for (const name of new Set([...base.keys(), ...inside.keys(), ...outside.keys()])) {
    const [was, within, without] = [base.get(name), inside.get(name), outside.get(name)];
    if (within === without) settle(base, { name, from: was, to: within });
    else if (within === was) result.inward.push({ name, from: was, to: without });
    else (without === was ? result.outward : result.conflicts).push({ name, from: without, to: within });
  }
  return result;
}

export function settle(base: Refs, { name, to }: RefChange): void {
  if (to === undefined) base.delete(name);
  else base.set(name, to);
}

/** `update-ref` refuses a change if the ref no longer holds `from`, so a commit made meanwhile is never lost. */
function commandFor({ name, from, to }: RefChange): string {
  const ref = isHead(name) ? basename(name) : name;
  if (from === undefined) return `create ${ref} ${to}\n`;
  const old = targetOf(from) ? "" : ` ${from}`;
  return to === undefined ? `delete ${ref}${old}\n` : `update ${ref} ${to}${old}\n`;
}

/** Returns the changes that git refused. */
export async function writeRefs(
  repository: Repository,
  side: Side,
  changes: RefChange[],
): Promise<RefChange[]> {
  async function write(batch: RefChange[]): Promise<RefChange[]> {
    const [first] = batch;
    if (!first) return [];
    const target = targetOf(first.to);
    const checkout = isHead(first.name) ? dirname(first.name) : "";
    const words = target
      ? ["symbolic-ref", "-m", REFLOG_MESSAGE, checkout ? "HEAD" : first.name, target]
      : ["update-ref", "-m", REFLOG_MESSAGE, "--no-deref", "--stdin"];
    try {
      await gitOn(repository, side, words, { checkout, writes: true, input: batch.map(commandFor).join("") });
      return [];
    } catch {
      if (batch.length === 1) return batch;
      const half = batch.length >> 1;
      return [...(await write(batch.slice(0, half))), ...(await write(batch.slice(half)))];
    }
  }
  const groups = Object.groupBy(changes, ({ name, to }) => {
    if (isHead(name) || targetOf(to)) return "single";
    return to === undefined ? "deleted" : "moved";
  });
  const refused = [...(await write(groups.deleted ?? [])), ...(await write(groups.moved ?? []))];
  for (const change of groups.single ?? []) refused.push(...(await write([change])));
  return refused;
}
