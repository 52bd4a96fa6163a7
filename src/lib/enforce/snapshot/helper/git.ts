// The store's repository. Git is never pointed at the working folder, so it reads none of its settings.
import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { closeSync, constants, fstatSync, mkdtempSync, openSync, readSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

const CHUNK_BYTES = 1024 * 1024;
const MIN_SHARE = 2000;
const MAX_PROCESSES = 6;

type Input = Iterable<string | Buffer>;

function start(args: string[], input: Input, env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.env.SNAPSHOT_GIT as string, args, { env: { ...process.env, ...env } });
  const fed = pipeline(input, child.stdin).catch((error: Error) => error);
  const ended = Promise.all([once(child, "close"), text(child.stderr), fed]).then(
    ([[status], said, error]) => {
      if (status !== 0)
        throw new Error(said.trim().split("\n")[0] || error?.message || `git ${args[0]} failed`);
    },
  );
  return { output: child.stdout, ended };
}

async function git(args: string[], input: Input = [], env: NodeJS.ProcessEnv = {}): Promise<Buffer> {
  const { output, ended } = start(args, input, env);
  return (await Promise.all([buffer(output), ended]))[0];
}

function openFile(path: string | Buffer): { descriptor: number; size: number } | undefined {
  try {
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stat = fstatSync(descriptor);
    if (stat.isFile()) return { descriptor, size: stat.size };
    closeSync(descriptor);
  } catch {
    // The snapshot lists it as not readable.
  }
  return undefined;
}

/** Joins small pieces, since a write for each would take longer than all else. */
function* batched(pieces: Iterable<Buffer>): Generator<Buffer> {
  let [batch, size] = [[] as Buffer[], 0];
  for (const piece of pieces) {
    batch.push(piece);
    size += piece.length;
    if (size < CHUNK_BYTES) continue;
    yield Buffer.concat(batch);
    [batch, size] = [[], 0];
  }
  yield Buffer.concat(batch);
}

async function savePack(files: (string | Buffer)[]): Promise<(string | undefined)[]> {
  const saved: number[] = [];
  function* commands(): Generator<Buffer> {
    for (const [index, path] of files.entries()) {
      const file = openFile(path);
      if (!file) continue;
      yield Buffer.from(`blob\nmark :${index + 1}\ndata ${file.size}\n`);
      let isWhole = true;
      for (let left = file.size; left > 0; left -= CHUNK_BYTES) {
        const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
        isWhole &&= readSync(file.descriptor, chunk) === chunk.length;
        yield isWhole ? chunk : chunk.fill(0);
      }
      closeSync(file.descriptor);
      if (isWhole) saved.push(index);
    }
    for (const index of saved) yield Buffer.from(`get-mark :${index + 1}\n`);
    yield Buffer.from("done\n");
  }
  // Compressing would make the first snapshot of a folder several times slower.
  const settings = ["-c", "pack.compression=0", "-c", "fastimport.unpackLimit=0"];
  const options = ["--quiet", "--done", "--depth=0", "--big-file-threshold=32m"];
  const ids = (await git([...settings, "fast-import", ...options], batched(commands())))
    .toString()
    .split("\n");
  const blobs = files.map((): string | undefined => undefined);
  for (const [at, index] of saved.entries()) blobs[index] = ids[at];
  return blobs;
}

/** Stores files as they are. Gives each one's blob, or nothing if it could not be read whole. */
export async function saveFiles(files: (string | Buffer)[]): Promise<(string | undefined)[]> {
  // Hashing is most of the work, so many files are shared out among the cores.
  const share = Math.max(
    MIN_SHARE,
    Math.ceil(files.length / Math.min(availableParallelism(), MAX_PROCESSES)),
  );
  const packs = Array.from({ length: Math.ceil(files.length / share) }, (_, index) =>
    savePack(files.slice(index * share, (index + 1) * share)),
  );
  return (await Promise.all(packs)).flat();
}

/** Gives each blob in turn, in pieces. A blob must be read to its end before the next is asked for. */
export async function* streamBlobs(ids: string[]): AsyncGenerator<AsyncIterable<Buffer>, void> {
  if (ids.length === 0) return;
  const { output, ended } = start(["cat-file", "--batch", "--buffer"], [`${ids.join("\n")}\n`]);
  ended.catch(() => {});
  const chunks: AsyncIterator<Buffer> = output[Symbol.asyncIterator]();
  let pending: Buffer = Buffer.alloc(0);
  async function readMore(): Promise<void> {
    const { value } = await chunks.next();
    if (!value) throw await ended.then(() => new Error("git ended early"));
    pending = pending.length > 0 ? Buffer.concat([pending, value]) : value;
  }
  function take(length: number): Buffer {
    const piece = pending.subarray(0, length);
    pending = pending.subarray(length);
    return piece;
  }
  async function readLine(): Promise<string> {
    while (!pending.includes("\n")) await readMore();
    return take(pending.indexOf("\n") + 1).toString();
  }
  async function* body(size: number): AsyncGenerator<Buffer> {
    for (let left = size; left > 0; ) {
      if (pending.length === 0) await readMore();
      const piece = take(left);
      left -= piece.length;
      yield piece;
    }
    await readLine();
  }
  for (const _ of ids) {
    const [, type, size] = (await readLine()).split(" ");
    if (type !== "blob") throw new Error("the snapshot is damaged");
    yield body(Number(size));
  }
}

export async function readBlobs(ids: string[]): Promise<Buffer[]> {
  const blobs: Buffer[] = [];
  for await (const blob of streamBlobs(ids)) blobs.push(await buffer(blob));
  return blobs;
}

export async function requireBlobs(ids: string[]): Promise<void> {
  const found = await git(["cat-file", "--batch-check", "--buffer"], [ids.map((id) => `${id}\n`).join("")]);
  if (found.includes(" missing")) throw new Error("the snapshot is damaged");
}

/** A digest of what an index stages, or nothing if git cannot read it by itself. */
export async function stagedDigest(index: Buffer): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "outturn-index-"));
  try {
    const GIT_INDEX_FILE = join(folder, "index");
    await writeFile(GIT_INDEX_FILE, index);
    return hash("sha256", await git(["ls-files", "--stage", "-v", "-z", "--sparse"], [], { GIT_INDEX_FILE }));
  } catch {
    return undefined;
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Leaves one pack, which holds these blobs and no others. */
export async function keepOnly(ids: string[]): Promise<void> {
  const args = ["pack-objects", "--quiet", "--window=0", "--compression=0", "objects/pack/pack"];
  const name = (await git(args, [ids.map((id) => `${id}\n`).join("")])).toString().trim();
  for (const file of await readdir("objects/pack"))
    if (!file.startsWith(`pack-${name}.`)) await rm(join("objects/pack", file));
}
