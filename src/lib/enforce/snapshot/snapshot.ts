import { realpathSync } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import type { Home } from "../../client/home.ts";
import { shortId } from "../../protocol/model/names.ts";
import { note } from "../../terminal/terminal.ts";
import { capture, startCapture } from "./capture.ts";
import { listChanges } from "./changes.ts";
import { outerRepositoryOf } from "./checkouts.ts";
import { requireGit } from "./confined.ts";
import { expireSnapshots } from "./expire.ts";
import type { Lock } from "./lock.ts";
import { isUnsettled } from "./neighbours.ts";
import { Repositories } from "./repositories.ts";
import { pathToText, type State } from "./state.ts";
import { Store } from "./store.ts";

export interface Snapshot {
  addSession(id: string): void;
  /** Records what the run changed. Gives lines to print. */
  finish(): Promise<string[]>;
}

const NO_SNAPSHOT: Snapshot = { addSession() {}, finish: async () => [] };

const warnOfNoUndo = (error: unknown) =>
  note(`outturn: there is no snapshot of this folder, so this run cannot be undone. ${messageOf(error)}`);

/** Said once, when a path first falls outside: a person expects packages to be left out, but not these. */
function warnOfLimit(state: State, previous: State | undefined): void {
  if (state === previous) return;
  const isOver = (path: string, of: State | undefined) => of?.get(path)?.leftOut === "over_limit";
  const [first, ...more] = state.keys().filter((path) => isOver(path, state) && !isOver(path, previous));
  if (first === undefined) return;
  const paths = pathToText(first) + (more.length > 0 ? ` and ${plural(more.length, "other path")}` : "");
  note(`outturn: this folder is too large for its snapshot, so undo does not cover ${paths}.`);
}

async function summary(store: Store, id: string, states: [State, State]): Promise<string[]> {
  const { files, refs } = listChanges(await Repositories.read(store, states));
  const counts = [plural(files.length, "file"), plural(refs.length, "git ref")].filter(
    (count) => count[0] !== "0",
  );
  if (counts.length === 0) return [];
  return [
    `this run changed ${counts.join(" and ")}. See \`outturn sessions changes ${id}\`, or put them back with \`outturn sessions undo ${id}\`.`,
  ];
}

async function start(store: Store, lock: Lock, folder: string): Promise<Snapshot> {
  const alone = lock.tryTake("alone");
  await lock.take("shared", () =>
    note("outturn: waiting for an undo or a clean-up of this folder's snapshots."),
  );
  const previous = store.latest();
  const place = { folder, outer: await outerRepositoryOf(folder) };
  const wasUnsettled = !alone || isUnsettled(store.home, folder);
  const { current: before, saved } = await startCapture(store, place, previous);
  const unsettled = wasUnsettled || (before !== previous && isUnsettled(store.home, folder));
  warnOfLimit(before.state, previous?.state);
  const recording = store.begin({ kind: "run", ids: [], ...place, alone, unsettled, before: before.name });

  async function finish(): Promise<string[]> {
    using _ = lock;
    try {
      await saved;
    } catch (error) {
      return [`this folder's snapshot could not be saved, so this run cannot be undone. ${messageOf(error)}`];
    }
    const after = await capture(store, place, before);
    store.write({ ...recording, after: after.name });
    const [id] = recording.ids;
    if (!id || after === before || !process.stderr.isTTY) return [];
    return await summary(store, shortId(id), [before.state, after.state]);
  }

  return {
    addSession(id) {
      recording.ids.push(id);
      try {
        store.write(recording);
      } catch (error) {
        warnOfNoUndo(error);
      }
    },
    async finish() {
      const lines = await finish().catch((error) => [
        `could not record what this run changed. Undo will take back all changes since it started. ${messageOf(error)}`,
      ]);
      await expireSnapshots(store.home).catch(() => {});
      return lines;
    },
  };
}

/** Saves the working folder before a run. If that fails it says so, and the run goes on with no undo. */
export async function takeSnapshot({ folder, home }: { folder: string; home: Home }): Promise<Snapshot> {
  let lock: Lock | undefined;
  try {
    requireGit();
    const real = realpathSync.native(folder);
    const store = Store.of(home, real);
    lock = store.lock();
    return await start(store, lock, real);
  } catch (error) {
    lock?.[Symbol.dispose]();
    warnOfNoUndo(error);
    return NO_SNAPSHOT;
  }
}
