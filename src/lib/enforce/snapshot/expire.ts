import { rmSync, statSync, writeFileSync } from "node:fs";
import { DAY, HOUR } from "../../base/time.ts";
import type { Home } from "../../client/home.ts";
import { runConfined } from "./confined.ts";
import { Store } from "./store.ts";

export const KEPT_DAYS = 7;
const CHECK_EVERY_MS = 6 * HOUR;

const modifiedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

async function expireIn(store: Store): Promise<void> {
  using lock = store.lock();
  if (!lock.tryTake("alone")) return;
  const remove = (...parts: string[]) => rmSync(store.path(...parts), { recursive: true, force: true });
  // By when its file was last written, which is when the run ended.
  for (const name of store.names("runs"))
    if (modifiedAt(store.path("runs", name)) < Date.now() - KEPT_DAYS * DAY) remove("runs", name);
  const needed = new Set(store.recordings().flatMap(({ before, after }) => [before, after ?? before]));
  const unneeded = store.names("states").filter((name) => !needed.has(name));
  if (needed.size === 0) remove("git");
  else if (unneeded.length > 0) {
    const blobs = new Set<string>();
    for (const name of needed.values().filter((each) => store.hasState(each)))
      for (const { type, content } of store.state(name).values())
        if (type === "file" && content) blobs.add(content);
    await runConfined(store, "keepOnly", { blobs: [...blobs] });
  }
  for (const name of unneeded) remove("states", name);
}

/** Deletes old snapshots, of every folder that no run is using. What fails is tried again at the next check. */
export async function expireSnapshots(home: Home): Promise<void> {
  const stamp = home.path("snapshots-checked");
  if (Math.abs(Date.now() - modifiedAt(stamp)) < CHECK_EVERY_MS) return;
  const stores = Store.all(home);
  if (stores.length === 0) return;
  writeFileSync(stamp, `${new Date().toISOString()}\n`, { mode: 0o600 });
  for (const store of stores) await expireIn(store).catch(() => {});
}
