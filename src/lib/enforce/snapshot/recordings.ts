import { Refusal } from "../../base/errors.ts";
import type { Home } from "../../client/home.ts";
import { realPathOf } from "../working-folder/hostile-files.ts";
import { capture } from "./capture.ts";
import { KEPT_DAYS } from "./expire.ts";
import type { State } from "./state.ts";
import { type NamedState, type Recording, Store } from "./store.ts";

export interface Found {
  store: Store;
  recording: Recording;
}

/** Every run and undo that this home has a snapshot of, newest first. */
export const listRecordings = (home: Home): Found[] =>
  Store.all(home)
    .flatMap((store) => store.recordings().map((recording) => ({ store, recording })))
    .filter(({ recording }) => recording.ids.length > 0)
    .sort((one, other) => other.recording.startedAt - one.recording.startedAt);

/** `id` is one of the run's sessions, whole or its end. */
export function findRecording(home: Home, id: string): Found {
  const end = id.trim().toLowerCase();
  if (end.length < 4)
    throw new Refusal("invalid_input", "Give at least the last 4 characters of the session's id.");
  const [found, another] = listRecordings(home).filter(({ recording }) =>
    recording.ids.some((each) => each.endsWith(end)),
  );
  if (another)
    throw new Refusal("invalid_input", `More than one session ends in ${id}. Give more of its id.`);
  if (found) return found;
  throw new Refusal(
    "not_found",
    `There is no snapshot of session ${id}. A sandboxed \`outturn run\` keeps one for ${KEPT_DAYS} days, on the machine and in the home that it ran in. At a terminal, leave out the id to pick from those here.`,
  );
}

export function requireFolder(folder: string): void {
  if (realPathOf(folder) !== folder)
    throw new Refusal(
      "not_found",
      `The run's folder, ${folder}, is gone or is now behind a link. Put a folder there, and try again.`,
    );
}

export function capturePresent({ store, recording }: Found): Promise<NamedState> {
  requireFolder(recording.folder);
  return capture(store, recording, store.latest());
}

/** The state in which a run left the folder. For one that was killed, that is the next state that was seen. */
export function stateAfter({ store, recording }: Found): State | undefined {
  const name =
    recording.after ?? store.recordings().find(({ name, alone }) => alone && name > recording.name)?.before;
  return name !== undefined && store.hasState(name) ? store.state(name) : undefined;
}
