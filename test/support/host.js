import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { servePlane } from "../../src/lib/server/serve.ts";
import { atEnd, scratchFolder } from "./command.js";

export function fileWith(content, name = "file") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export const newPath = (name = "new") => join(scratchFolder(), name);

/** Serves a data folder from this process until the file's tests end, or `close` is called. */
export async function serve(folder, options = {}) {
  const serving = await servePlane(folder, options);
  let closed;
  const close = () => (closed ??= serving.close());
  atEnd(close);
  return { ...serving, close };
}

/** Backs a plane up through the command. `restoreTo` gives the words that restore it. */
export async function backUp(plane) {
  const [key, out] = [await generateIdentity(), newPath("plane.backup")];
  const recipient = await identityToRecipient(key);
  const result = await plane.ops.json([
    "plane",
    "backup",
    "--data",
    plane.data,
    "--out",
    out,
    "--recipient",
    recipient,
  ]);
  const identity = fileWith(`\ufeff# created for a test\r\n${key}\r\n`);
  const restoreTo = (data, file = out) => ["plane", "restore", file, "--data", data, "--identity", identity];
  return { ...result, key, restoreTo };
}

export const entries = async (plane, query) =>
  (await plane.ops.call("GET /v1/audit", { query: { limit: 1000, ...query } })).items;

/** Writes `count` entries, as a busy day would. */
export const fillRecord = (plane, count, fields) =>
  plane.store.write(async (tx) => {
    for (let index = 0; index < count; index += 1)
      tx.record("call.read", {
        visible_to: plane.workspace.id,
        agent: "mail",
        path: `/page/${index}`,
        ...fields,
      });
  });
