import { relative, resolve } from "node:path";
import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import { iso } from "../../base/time.ts";
import type { Home } from "../../client/home.ts";
import { isWithin } from "../../enforce/sandbox/mounts.ts";
import { expireSnapshots } from "../../enforce/snapshot/expire.ts";
import { type Found, findRecording, listRecordings } from "../../enforce/snapshot/recordings.ts";
import { pathFromText } from "../../enforce/snapshot/state.ts";
import { relativeTime } from "../../terminal/layout.ts";
import { inert } from "../../terminal/safe-text.ts";
import { givenOrPicked } from "../framework/pick.ts";

/** Not a `listFlag`, which would split a name at its commas. */
export const pathFlag = Flags.string({
  description: "Only this file or folder, as a path from the run's folder",
  helpValue: "PATH",
  multiple: true,
  multipleNonGreedy: true,
});

/** The run with this session, or at a terminal one that the person picks. It asks no plane. */
export async function pickRecording(home: Home, given: string | undefined): Promise<Found & { id: string }> {
  await expireSnapshots(home);
  const list = async () => {
    const items = listRecordings(home)
      .map(({ recording }) => ({ ...recording, id: recording.ids[0] as string }))
      .filter(({ before, after }) => before !== after);
    if (items.length > 0) return { items };
    throw new Refusal("not_found", "No snapshot here holds a change. A sandboxed `outturn run` takes them.");
  };
  const id = await givenOrPicked(given, "session", list, ({ kind, folder, startedAt }) =>
    inert(`${kind} in ${folder}, ${relativeTime(iso(startedAt))}`),
  );
  const found = findRecording(home, id);
  return { ...found, id: found.recording.ids[0] as string };
}

/** The paths that `--path` names, as a snapshot has them. With none, the whole folder. */
export const scopeOf = ({ recording: { folder } }: Found, paths: string[] = ["."]): string[] =>
  paths.map((path) => {
    const full = resolve(folder, path);
    if (isWithin(full, folder)) return pathFromText(relative(folder, full));
    throw new Refusal("invalid_input", `${path} is outside the run's folder. Give a path from ${folder}.`);
  });
