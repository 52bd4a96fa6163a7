// Writes to the working folder. It follows no link, and replaces a file by a rename, never by writing into it.
import * as fs from "node:fs";
import { messageOf, systemCodeOf } from "../../../base/errors.ts";
import { type Entry, onDisk, parentOf } from "../state.ts";
import { requireBlobs, streamBlobs } from "./git.ts";

export interface Step {
  path: string;
  /** What the snapshot taken just now found there. */
  present: Entry | undefined;
  wanted: Entry | undefined;
}

export interface Restored {
  /** What was in the way and is in no snapshot, with its new path. */
  moved: [from: string, to: string][];
  failed: [path: string, cause: string][];
}

const OWNER_ALL = 0o700;

class Restorer {
  readonly result: Restored = { moved: [], failed: [] };
  readonly #folder: string;
  /** The folders that are known to be real and writable, each with the mode that it is to end with. */
  readonly #opened = new Map<string, number>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  remove({ path, present }: Step): void {
    this.#open(parentOf(path));
    if (present?.type === "folder") this.#removeIfEmpty(path);
    else if (this.#isSaved(path, present)) fs.unlinkSync(this.#at(path));
  }

  putFolder({ path, present }: Step, mode: number): void {
    this.#open(parentOf(path));
    if (present?.type !== "folder" || present.leftOut) this.#clear(path, present);
    this.#open(path);
    this.#opened.set(path, mode);
  }

  /** `make` writes the new file or link at a temporary path. */
  async put({ path, present }: Step, make: (temporary: string | Buffer) => unknown): Promise<void> {
    this.#open(parentOf(path));
    const temporary = this.#at(`${parentOf(path) || "."}/.outturn-${crypto.randomUUID()}.tmp`);
    try {
      await make(temporary);
      if (!this.#isSaved(path, present)) this.#clear(path, present);
      fs.renameSync(temporary, this.#at(path));
    } catch (error) {
      fs.rmSync(temporary, { force: true });
      throw error;
    }
  }

  async attempt(path: string, work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.result.failed.push([path, systemCodeOf(error) ?? messageOf(error)]);
    }
  }

  async setFolderModes(): Promise<void> {
    for (const [path, mode] of [...this.#opened].sort(([one], [other]) => other.length - one.length)) {
      if (((this.#stat(path)?.mode ?? mode) & 0o7777) !== mode)
        await this.attempt(path, () => fs.chmodSync(this.#at(path), mode));
    }
  }

  #at = (path: string) => onDisk(this.#folder, path);

  #stat = (path: string) => fs.lstatSync(this.#at(path), { throwIfNoEntry: false });

  #open(path: string): void {
    if (this.#opened.has(path)) return;
    if (path !== "") this.#open(parentOf(path));
    if (!this.#stat(path)?.isDirectory()) {
      this.#clear(path, undefined);
      fs.mkdirSync(this.#at(path));
    }
    const mode = fs.lstatSync(this.#at(path)).mode & 0o7777;
    if ((mode & OWNER_ALL) !== OWNER_ALL) fs.chmodSync(this.#at(path), mode | OWNER_ALL);
    this.#opened.set(path, mode);
  }

  /** Whether a file or a link is there, and is still the one in the snapshot. */
  #isSaved(path: string, present: Entry | undefined): boolean {
    const stat = this.#stat(path);
    if (!stat || !present || present.leftOut) return false;
    if (present.type === "link") return stat.isSymbolicLink();
    if (present.type === "ref") return stat.isFile();
    return stat.isFile() && stat.size === present.size && stat.mtimeMs === present.mtime;
  }

  #removeIfEmpty(path: string): boolean {
    try {
      fs.rmdirSync(this.#at(path));
      this.#opened.delete(path);
      return true;
    } catch (error) {
      if (systemCodeOf(error) === "ENOTEMPTY") return false;
      throw error;
    }
  }

  /** Makes room at a path, and loses nothing by it. */
  #clear(path: string, present: Entry | undefined): void {
    const stat = this.#stat(path);
    if (!stat || (stat.isDirectory() && this.#removeIfEmpty(path))) return;
    if (this.#isSaved(path, present)) {
      fs.unlinkSync(this.#at(path));
      return;
    }
    let aside = `${path}.before-undo`;
    for (let count = 2; this.#stat(aside); count++) aside = `${path}.before-undo-${count}`;
    fs.renameSync(this.#at(path), this.#at(aside));
    for (const opened of this.#opened.keys())
      if (`${opened}/`.startsWith(`${path}/`)) this.#opened.delete(opened);
    this.result.moved.push([path, aside]);
  }
}

async function writeBlob(file: string | Buffer, blob: AsyncIterator<Buffer>, mode: number): Promise<void> {
  const descriptor = fs.openSync(file, "wx", 0o600);
  try {
    for (let piece = await blob.next(); !piece.done; piece = await blob.next())
      fs.writeFileSync(descriptor, piece.value);
    fs.fchmodSync(descriptor, mode);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The steps are in order of path. One that fails is reported, and the rest go on. */
export async function restore(folder: string, steps: Step[]): Promise<Restored> {
  const ids = steps.flatMap(({ wanted }) => (wanted?.type === "file" ? (wanted.content as string) : []));
  await requireBlobs(ids);
  const restorer = new Restorer(folder);
  for (const step of steps.toReversed())
    if (!step.wanted) await restorer.attempt(step.path, () => restorer.remove(step));
  const blobs = streamBlobs(ids);
  for (const step of steps) {
    if (!step.wanted) continue;
    const { type, mode, content = "" } = step.wanted;
    const put = (make: (temporary: string | Buffer) => unknown) =>
      restorer.attempt(step.path, () => restorer.put(step, make));
    if (type === "folder") await restorer.attempt(step.path, () => restorer.putFolder(step, mode));
    else if (type === "link") await put((link) => fs.symlinkSync(Buffer.from(content, "latin1"), link));
    else if (type === "ref")
      await put((file) =>
        fs.writeFileSync(file, content && `${content}\n`, { encoding: "latin1", flag: "wx" }),
      );
    else {
      const blob = ((await blobs.next()).value as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
      await put((file) => writeBlob(file, blob, mode));
      // After a failure, the rest of this blob still lies ahead of the next.
      while (!(await blob.next()).done);
    }
  }
  await restorer.setFolderModes();
  return restorer.result;
}
