// A small file or folder, held in memory so that it can be copied and compared.
import { hash } from "node:crypto";
import { mkdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, namesIn, readPlain, statOf, unlock } from "./hostile-files.ts";

type Leaf = { content: Buffer; mode: number } | { link: string };

/** By relative path, which is "" if the tree is one file. */
export type Tree = Map<string, Leaf>;

const MAX_ENTRIES = 2000;
const MAX_BYTES = 16 * 1024 * 1024;

/** Undefined if it is too large or cannot all be read. What does not exist is an empty tree. */
export function readTree(root: string, leaveOut?: string): Tree | undefined {
  const tree: Tree = new Map();
  const names = [""];
  let bytes = 0;
  for (const name of names) {
    const path = join(root, name);
    const stat = statOf(path);
    if (names.length > MAX_ENTRIES || (name && !stat)) return undefined;
    if (!stat || name === leaveOut) continue;
    if (stat.isDirectory()) {
      if ((stat.mode & 0o500) !== 0o500) unlock(path);
      for (const child of namesIn(path)) names.push(join(name, child));
    } else if (stat.isSymbolicLink()) tree.set(name, { link: attempt(() => readlinkSync(path)) ?? "" });
    else {
      const content = readPlain(path, MAX_BYTES - bytes);
      if (!content) return undefined;
      bytes += content.length;
      tree.set(name, { content, mode: stat.mode & 0o777 });
    }
  }
  return tree;
}

/** Only for a place that no running sandbox can write. */
export function writeTree(root: string, tree: Tree = new Map()): void {
  for (const [name, leaf] of tree) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if ("link" in leaf) symlinkSync(leaf.link, path);
    else writeFileSync(path, leaf.content, { mode: leaf.mode, flag: "wx" });
  }
}

export const linksIn = (root: string, tree: Tree = new Map()): string[] =>
  [...tree].filter(([, leaf]) => "link" in leaf).map(([name]) => join(root, name));

export function digestOf(tree: Tree): string {
  const describe = (leaf: Leaf) =>
    "link" in leaf ? leaf.link : [leaf.mode & 0o100, hash("sha256", leaf.content)];
  const lines = [...tree].map(([name, leaf]) => JSON.stringify([name, describe(leaf)]));
  return hash("sha256", lines.sort().join());
}

export function digestAt(path: string, leaveOut?: string): string | undefined {
  const tree = readTree(path, leaveOut);
  return tree && digestOf(tree);
}
