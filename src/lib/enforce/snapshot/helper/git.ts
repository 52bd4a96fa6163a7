// The store's repository. Git is never pointed at the working folder, so it reads none of its settings.
import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

type Input = Iterable<string> | AsyncIterable<Buffer>;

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

export async function git(args: string[], input: Input = [], env: NodeJS.ProcessEnv = {}): Promise<Buffer> {
  const { output, ended } = start(args, input, env);
  return (await Promise.all([buffer(output), ended]))[0];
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
