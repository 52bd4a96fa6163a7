// Objects come back through git, which computes each one's id from its content. A copied file could lie.
import { closeSync, openSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, openPlain, readText, statOf, writePlain } from "../hostile-files.ts";
import { OBJECT_ID, privateDirOf, type Repository } from "./repository.ts";
import { gitOn } from "./run-git.ts";

/** As for a fetch, fewer objects than this are stored loose. */
const UNPACK_LIMIT = 100;

async function receive(repository: Repository, pack: number, isPromised = false): Promise<void> {
  try {
    const header = Buffer.alloc(12);
    readSync(pack, header, 0, header.length, 0);
    const keep = ["index-pack", "--stdin", ...(isPromised ? ["--promisor"] : [])];
    const words = isPromised || header.readUInt32BE(8) >= UNPACK_LIMIT ? keep : ["unpack-objects", "-q"];
    await gitOn(repository, "outside", words, { writes: true, input: pack });
  } finally {
    closeSync(pack);
  }
}

/** Sends all the objects that were made inside, less those in `sent`, to which it adds them. */
export async function sendObjects(repository: Repository, sent: Set<string>): Promise<void> {
  const objects = join(privateDirOf(repository), "objects");
  const loose = namesIn(objects)
    .filter((name) => name.length === 2)
    .flatMap((prefix) => namesIn(join(objects, prefix)).map((rest) => prefix + rest))
    .filter((id) => OBJECT_ID.test(id) && !sent.has(id));
  if (loose.length > 0) {
    const path = join(repository.state, "outgoing.pack");
    const output = openSync(path, "w");
    const input = `${loose.join("\n")}\n`;
    await gitOn(repository, "inside", ["pack-objects", "--stdout", "-q"], { input, output }).finally(() =>
      closeSync(output),
    );
    await receive(repository, openSync(path, "r"));
    for (const id of loose) sent.add(id);
  }
  for (const name of namesIn(join(objects, "pack"))) {
    const path = join(objects, "pack", name);
    const pack = /^[^.].*\.pack$/.test(name) && !sent.has(name) ? openPlain(path) : undefined;
    if (pack === undefined) continue;
    await receive(repository, pack, repository.isPartial && !!statOf(path.replace(/pack$/, "promisor")));
    sent.add(name);
  }
  await updateShallow(repository);
}

/** History is cut only where parents are missing, so that a shallow fetch inside hides none of the person's. */
async function updateShallow(repository: Repository): Promise<void> {
  const file = join(repository.gitDir, "shallow");
  const idsIn = (path: string) =>
    new Set((readText(path) ?? "").split("\n").filter((id) => OBJECT_ID.test(id)));
  const outside = idsIn(file);
  const changed = [...outside.symmetricDifference(idsIn(join(privateDirOf(repository), "shallow")))];
  if (changed.length === 0) return;
  const answers = await gitOn(repository, "outside", ["cat-file", "--batch-check"], {
    input: changed.map((id) => `${id}\n${id}^\n`).join(""),
    env: { GIT_SHALLOW_FILE: "/dev/null" },
  });
  const isCommit = String(answers)
    .split("\n")
    .map((line) => line.includes(" commit "));
  for (const [index, id] of changed.entries())
    if (isCommit[2 * index + 1]) outside.delete(id);
    else if (isCommit[2 * index]) outside.add(id);
  if (outside.size > 0) writePlain(file, `${[...outside].join("\n")}\n`);
  else rmSync(file, { force: true });
}

/** Throws unless the repository holds these objects and all that they lead to. */
export async function requireObjects(repository: Repository, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  const depth = repository.isPartial ? [] : ["--objects"];
  const words = ["rev-list", "--quiet", ...depth, "--stdin", "--not", "--all"];
  await gitOn(repository, "outside", words, { input: `${ids.join("\n")}\n` });
}
