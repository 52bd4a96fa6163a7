import { hash } from "node:crypto";
import { inflateSync, type Zlib } from "node:zlib";

/** Reads the commits at the start of a pack, as gitformat-pack(5) describes it. */

const MAX_OBJECTS = 2000;
const MAX_INFLATED_BYTES = 4 * 1024 * 1024;

const PACK_HEADER_BYTES = 12;
const [COMMIT, TREE, BLOB, OFFSET_DELTA, REF_DELTA] = [1, 2, 3, 6, 7];

/** The parents of each commit, by its id. */
export type CommitGraph = Map<string, string[]>;

/** Git's delta format: two sizes, and then instructions that copy from the base or insert new bytes. */
function applyDelta(base: Buffer, delta: Buffer, maxBytes: number): Buffer {
  let at = 0;
  const next = () => delta.readUInt8(at++);
  for (let sizes = 0; sizes < 2; ) if (next() < 0x80) sizes += 1;
  const pieces: Buffer[] = [];
  let length = 0;
  while (at < delta.length) {
    const instruction = next();
    const operand = (bits: number[]) =>
      bits.reduce((sum, bit, index) => (instruction & bit ? sum + next() * 256 ** index : sum), 0);
    const isCopy = instruction >= 0x80;
    const start = isCopy ? operand([1, 2, 4, 8]) : at;
    const size = isCopy ? operand([16, 32, 64]) || 0x10000 : instruction;
    if (!isCopy) at += size;
    length += size;
    if (size === 0 || length > maxBytes) throw new RangeError("The delta is invalid or too large");
    pieces.push((isCopy ? base : delta).subarray(start, start + size));
  }
  return Buffer.concat(pieces);
}

function parentsOf(commit: Buffer): string[] {
  const [, lines = ""] =
    /^tree [0-9a-f]+\n((?:parent [0-9a-f]+\n){0,100})/.exec(commit.toString("latin1")) ?? [];
  return lines.match(/(?<=parent )\w+/g) ?? [];
}

/**
 * Git writes commits first, so this stops at the first tree or blob. It also stops at its limits and where
 * the pack is cut or corrupt. Each id is computed from the commit, so a partial graph is still true.
 */
export function readCommitGraph(pack: Buffer, algorithm: "sha1" | "sha256"): CommitGraph {
  const graph: CommitGraph = new Map();
  /** By offset and by id, which are the two ways in which a delta names its base. */
  const commits = new Map<number | string, Buffer>();
  let at = PACK_HEADER_BYTES;
  let bytesLeft = MAX_INFLATED_BYTES;
  const next = () => pack.readUInt8(at++);

  function readBase(type: number, offset: number): Buffer | undefined {
    if (type === REF_DELTA) {
      const start = at;
      at += algorithm === "sha1" ? 20 : 32;
      return commits.get(pack.toString("hex", start, at));
    }
    if (type !== OFFSET_DELTA) return undefined;
    let [byte, distance] = [0x80, -1];
    while (byte >= 0x80) {
      byte = next();
      distance = (distance + 1) * 128 + (byte & 0x7f);
    }
    return commits.get(offset - distance);
  }

  function inflate(): Buffer {
    const result: unknown = inflateSync(pack.subarray(at), { info: true, maxOutputLength: bytesLeft });
    const { buffer, engine } = result as { buffer: Buffer; engine: Zlib };
    at += engine.bytesWritten;
    bytesLeft -= buffer.length;
    return buffer;
  }

  try {
    for (let left = Math.min(pack.readUInt32BE(8), MAX_OBJECTS); left > 0; left -= 1) {
      const offset = at;
      let byte = next();
      const type = (byte >> 4) & 7;
      if (type === TREE || type === BLOB) break;
      while (byte >= 0x80) byte = next();
      const base = readBase(type, offset);
      const data = inflate();
      const commit = type === COMMIT ? data : base && applyDelta(base, data, bytesLeft);
      if (!commit) continue;
      if (base) bytesLeft -= commit.length;
      const id = hash(algorithm, Buffer.concat([Buffer.from(`commit ${commit.length}\0`), commit]), "hex");
      commits.set(offset, commit).set(id, commit);
      graph.set(id, parentsOf(commit));
    }
  } catch {
    // The commits read so far are all that can be proved. The host judges whether the pack is valid.
  }
  return graph;
}

/** Whether the graph proves that `commit` has `ancestor` in its history. */
export function descendsFrom(graph: CommitGraph, commit: string, ancestor: string): boolean {
  const reached = new Set([commit]);
  for (const id of reached) for (const parent of graph.get(id) ?? []) reached.add(parent);
  return reached.has(ancestor);
}
