// Reads files from the working folder into the store, as they are.
import {
  closeSync,
  constants,
  createReadStream,
  fstatSync,
  openSync,
  readSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { availableParallelism } from "node:os";
import { git } from "./git.ts";

const CHUNK_BYTES = 1024 * 1024;
const MIN_SHARE = 2000;
const MAX_PROCESSES = 6;

/** Compressing would make the first snapshot of a folder much slower. */
const IMPORT = [
  ...["-c", "pack.compression=0", "-c", "fastimport.unpackLimit=0"],
  ...["fast-import", "--quiet", "--done", "--depth=0", "--big-file-threshold=32m"],
];

type Blobs = (string | undefined)[];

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

/** Input for `git fast-import`. It adds the index of each file that was read whole to `saved`. */
function* commandsFor(files: (string | Buffer)[], saved: number[]): Generator<Buffer> {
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
  yield Buffer.from(`${saved.map((index) => `get-mark :${index + 1}\n`).join("")}done\n`);
}

/** Copies the files now, into a file with no name that cannot be left behind. Gives the way to import them. */
function copy(files: (string | Buffer)[]): () => Promise<Blobs> {
  const name = `incoming-${crypto.randomUUID()}`;
  const fd = openSync(name, "wx+", 0o600);
  unlinkSync(name);
  const saved: number[] = [];
  for (const batch of batched(commandsFor(files, saved))) writeFileSync(fd, batch);
  return async () => {
    const input = createReadStream(name, { fd, start: 0, highWaterMark: CHUNK_BYTES });
    const ids = (await git(IMPORT, input)).toString().split("\n");
    const blobs: Blobs = files.map(() => undefined);
    for (const [at, index] of saved.entries()) blobs[index] = ids[at];
    return blobs;
  };
}

/**
 * Gives each file's blob, or nothing if it could not be read whole. Git's hashing is most of the work, so it
 * comes after `onCopied`, when the files are free to change, and is shared out among the cores.
 */
export async function saveFiles(files: (string | Buffer)[], onCopied: () => void): Promise<Blobs> {
  const share = Math.max(
    MIN_SHARE,
    Math.ceil(files.length / Math.min(availableParallelism(), MAX_PROCESSES)),
  );
  const imports = Array.from({ length: Math.ceil(files.length / share) }, (_, index) =>
    copy(files.slice(index * share, (index + 1) * share)),
  );
  onCopied();
  return (await Promise.all(imports.map((start) => start()))).flat();
}
