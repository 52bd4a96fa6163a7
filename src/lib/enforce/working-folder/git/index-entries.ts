// An index is never copied out, since it could name a path in `.git` or hide a change. Git adds each entry anew.
import { hash } from "node:crypto";
import { join } from "node:path";
import { isWithin } from "../../sandbox/mounts.ts";
import type { Checkout, Repository } from "./repository.ts";
import { gitOn, type Side } from "./run-git.ts";

/** What `ls-files` prints, one byte to a character: `TAG MODE ID STAGE\tPATH\0` for each entry. */
export type Listing = string;

/** By path, the lines `MODE ID STAGE` of an entry. A conflict has several. */
export type Entries = Map<string, string>;

export const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export const baseListingFile = ({ state }: Repository, { name }: Checkout): string =>
  join(state, `index-${hash("sha256", name)}`);

export async function listIndex(repository: Repository, side: Side, { name }: Checkout): Promise<Listing> {
  const listed = await gitOn(repository, side, ["ls-files", "--stage", "-t", "-z"], { checkout: name });
  return listed.toString("latin1");
}

export const withoutTags = (listing: Listing): string => listing.replace(/(^|\0). /g, "$1H ");

export function parseListing(listing: Listing): { entries: Entries; skipped: Set<string> } {
  const [entries, skipped]: [Entries, Set<string>] = [new Map(), new Set()];
  for (const line of listing.split("\0").slice(0, -1)) {
    const tab = line.indexOf("\t");
    const [entry, path] = [line.slice(2, tab), line.slice(tab + 1)];
    entries.set(path, entries.has(path) ? `${entries.get(path)}\n${entry}` : entry);
    if (line.startsWith("S")) skipped.add(path);
  }
  return { entries, skipped };
}

const linesFor = (path: string, entry: string | undefined, tag = ""): string =>
  (entry?.split("\n") ?? []).map((line) => `${tag}${line}\t${path}\0`).join("");

export const formatListing = (entries: Entries): Listing =>
  [...entries.keys()]
    .sort()
    .map((path) => linesFor(path, entries.get(path), "H "))
    .join("");

export const isSubmodule = (entry = ""): boolean => entry.includes("160000 ");

export const submodulesIn = (listing: Listing): string[] =>
  [...listing.matchAll(/ 160000 [0-9a-f]+ \d\t([^\0]+)\0/g)].map(([, path = ""]) => fromBytes(path));

/** Whether git inside must leave the file alone: it is read-only, or not in the sandbox at all. */
export function heldTest({ parts, held = [] }: Checkout): (path: string) => boolean {
  const [shown, readOnly] = [parts?.map(asBytes), held.map(asBytes)];
  return (path) =>
    readOnly.some((other) => isWithin(path, other)) ||
    (shown?.every((part) => !isWithin(path, part)) ?? false);
}

export async function skipInWorkTree(
  repository: Repository,
  side: Side,
  { name }: Checkout,
  paths: string[],
) {
  if (paths.length === 0) return;
  const input = Buffer.from(`${paths.join("\0")}\0`, "latin1");
  const words = ["update-index", "--skip-worktree", "-z", "--stdin"];
  await gitOn(repository, side, words, { checkout: name, writes: true, input });
}

export async function writeEntries(
  repository: Repository,
  side: Side,
  { name }: Checkout,
  changes: Map<string, string | undefined>,
): Promise<void> {
  const zero = "0".repeat(repository.objectFormat === "sha256" ? 64 : 40);
  const removals = [...changes.keys()].map((path) => `0 ${zero}\t${path}\0`);
  const additions = [...changes].map(([path, entry]) => linesFor(path, entry));
  const input = Buffer.from([...removals, ...additions].join(""), "latin1");
  await gitOn(repository, side, ["update-index", "-z", "--index-info"], {
    checkout: name,
    writes: true,
    input,
  });
}

/** Paths from `git add -N`. They are listed as empty files, and would be committed as such. */
export async function onlyAnnounced(
  repository: Repository,
  side: Side,
  { name }: Checkout,
  changes: Map<string, string | undefined>,
): Promise<string[]> {
  const emptyId = (type: string) => hash(repository.objectFormat, `${type} 0\0`);
  const emptyBlob = emptyId("blob");
  const empty = [...changes].filter(([, entry]) => entry?.includes(emptyBlob)).map(([path]) => path);
  if (empty.length === 0) return [];
  const words = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", emptyId("tree")];
  const added = new Set(
    (await gitOn(repository, side, words, { checkout: name })).toString("latin1").split("\0"),
  );
  return empty.filter((path) => !added.has(path));
}
