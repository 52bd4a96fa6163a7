import type { Home } from "../../client/home.ts";
import { isWithin } from "../sandbox/mounts.ts";
import { Store } from "./store.ts";

/** The stores of this folder, and of those above and below it, whose runs can write here too. */
export const storesAround = (home: Home, folder: string): Store[] =>
  Store.all(home).filter((store) => {
    const other = store.lastRecording()?.folder;
    return other !== undefined && (isWithin(other, folder) || isWithin(folder, other));
  });

function hasUnfinishedRun(store: Store): boolean {
  for (const name of store.names("runs").reverse()) {
    const recording = store.recording(name);
    if (recording?.kind === "run" && !recording.after) return true;
    if (recording?.alone) break;
  }
  return false;
}

/** Whether a run that is going, or was killed, may have left something here that its guard has yet to disarm. */
export const isUnsettled = (home: Home, folder: string): boolean =>
  storesAround(home, folder).some(hasUnfinishedRun);
