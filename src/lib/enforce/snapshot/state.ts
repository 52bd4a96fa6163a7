import { isUtf8 } from "node:buffer";

export type LeftOut = "large" | "generated" | "over_limit" | "unreadable" | "special";

/** What is at one path. A `ref` is a git ref, wherever git stores it. */
export interface Entry {
  type: "file" | "folder" | "link" | "ref" | "other";
  mode: number;
  /** A file's blob in the store, a link's target or a ref's value. */
  content?: string;
  /** For git's index: a digest of what is staged, since `git status` rewrites the file and stages nothing. */
  staged?: string;
  /** For a HEAD: its checkout is outside the folder. */
  elsewhere?: true;
  leftOut?: LeftOut;
  size?: number;
  inode?: number;
  mtime?: number;
  ctime?: number;
  /** The file was so new that it could change again within the same tick of the clock. */
  racy?: true;
}

/**
 * A folder at one moment, by relative path. Only the files of its repository can start with `..`. A name need not be UTF-8, so each character of a path stands for
 * one byte.
 */
export type State = Map<string, Entry>;

const isAscii = (text: string): boolean => !/[\x80-\uffff]/.test(text);

export const pathFromText = (text: string): string => Buffer.from(text).toString("latin1");

/** A path to show. If it is not UTF-8, its other bytes are written as `\xNN`. */
export function pathToText(path: string): string {
  const bytes = Buffer.from(path, "latin1");
  if (isUtf8(bytes)) return bytes.toString();
  return path.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

/** What to hand to `node:fs` for a path in `folder`. */
export const onDisk = (folder: string, path: string): string | Buffer =>
  isAscii(path) ? `${folder}/${path}` : Buffer.from(`${pathFromText(folder)}/${path}`, "latin1");

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const isUnder = (path: string, folder: string): boolean =>
  folder === "" || path === folder || path.startsWith(`${folder}/`);

/** The nearest of a path and the folders above it that passes the test. */
export function nearest(path: string, test: (path: string) => boolean): string | undefined {
  for (let at = path; at !== ""; at = parentOf(at)) if (test(at)) return at;
  return undefined;
}

export const hasSameStamp = (one: Entry, other: Entry): boolean =>
  one.ctime === other.ctime &&
  one.mtime === other.mtime &&
  one.size === other.size &&
  one.inode === other.inode;

export function isSame(one: Entry | undefined, other: Entry | undefined): boolean {
  if (!one || !other || one === other) return one === other;
  if (one.type !== other.type || one.mode !== other.mode) return false;
  if (one.staged && other.staged) return one.staged === other.staged;
  return one.leftOut || other.leftOut ? hasSameStamp(one, other) : one.content === other.content;
}

/** The paths at which two states differ, in order, so that a folder comes before what it holds. */
export function differingPaths(one: State, other: State): string[] {
  if (one === other) return [];
  const paths: string[] = [];
  for (const [path, entry] of one) if (!isSame(entry, other.get(path))) paths.push(path);
  for (const path of other.keys()) if (!one.has(path)) paths.push(path);
  return paths.sort();
}
