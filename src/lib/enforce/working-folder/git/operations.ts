// A merge, rebase, cherry-pick or `am` that has stopped half way, which the person may go on with outside.
import { join } from "node:path";
import { move, namesIn, readPlain, statOf, writePlain } from "../hostile-files.ts";
import type { Report } from "../report.ts";

export const OPERATIONS = [
  ...["rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"],
  ...["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "SQUASH_MSG", "ORIG_HEAD"],
];

const TODO_LISTS = ["rebase-merge/git-rebase-todo", "rebase-merge/git-rebase-todo.backup", "sequencer/todo"];

/** They name a merge program, or let a patch write anywhere. */
const OPTIONS = ["rebase-merge/strategy", "rebase-apply/apply-opt", "sequencer/opts"];

const HARMLESS_STEP =
  /^\s*($|#|(pick|reword|edit|squash|fixup|break|drop|label|reset|merge|update-ref|revert|noop|[presfbdltmu])(\s|$))/;

/** Takes out of a checkout's git folder whatever would make `--continue` run a command. */
export function disarmOperations(report: Report, folder: string, shownAt = folder): void {
  const setAside = (name: string) => report.setAside(join(folder, name), join(shownAt, name));
  for (const name of OPERATIONS) {
    const inner = namesIn(join(folder, name)).map((child) => join(name, child));
    for (const child of inner) if (!statOf(join(folder, child))?.isFile()) setAside(child);
    if (statOf(join(folder, name))?.isSymbolicLink()) setAside(name);
  }
  for (const name of OPTIONS) {
    const text = readPlain(join(folder, name))?.toString();
    if (text === undefined || (name === "sequencer/opts" ? /strategy/i : /\S/).test(text)) setAside(name);
  }
  for (const name of TODO_LISTS) {
    const path = join(folder, name);
    const steps = readPlain(path)?.toString("latin1").split("\n");
    if (!steps) setAside(name);
    if (!steps || steps.every((step) => HARMLESS_STEP.test(step))) continue;
    const place = report.placeFor(path);
    move(path, place);
    writePlain(path, Buffer.from(steps.filter((step) => HARMLESS_STEP.test(step)).join("\n"), "latin1"));
    report.say(
      `Took the commands out of ${report.nameOf(join(shownAt, name))}. The whole list is at ${place}`,
    );
  }
}
