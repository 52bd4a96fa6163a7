import { plural } from "../../base/text.ts";
import type { Changes, FileChange, RefChange } from "../../enforce/snapshot/changes.ts";
import { REASONS } from "../../enforce/snapshot/left-out.ts";
import type { Report } from "../../enforce/snapshot/report.ts";
import type { Undone } from "../../enforce/snapshot/undo.ts";
import { shortId } from "../../protocol/model/names.ts";
import { diffFiles } from "../../skills/file-diff.ts";
import { inert } from "../../terminal/safe-text.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";
import { wrapMessage } from "../../terminal/wrap-message.ts";
import { done } from "../framework/outcome.ts";

const LEFT_OUT_SHOWN = 5;
const INDEX = /(^|\/)\.git\/(.+\/)?index$/;

const sentence = (text: string): string[] => wrapMessage(inert(text), stdoutSurface());

const sections = (parts: string[][]): string[] =>
  parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));

const titled = (title: string, rows: string[]): string[] =>
  rows.length > 0 ? [...sentence(title), ...rows] : [];

const row = (word: string, text: string): string => `  ${word.padEnd(9)} ${inert(text)}`;

function fileRow({ path, type, change, mode, left_out }: FileChange): string {
  const notes = [
    type === "link" && "a link",
    INDEX.test(path) && "what is staged",
    /(^|\/)\.git\/logs\/refs\/stash$/.test(path) && "the list of stashes",
    /(^|\/)\.git\/(.+\/)?objects$/.test(path) && "some were repacked or removed",
    mode && `mode ${mode[0]} to ${mode[1]}`,
    left_out && `not covered: ${REASONS[left_out]}`,
  ].filter(Boolean);
  return row(
    change,
    `${path}${type === "folder" ? "/" : ""}${notes.length > 0 ? `  (${notes.join("; ")})` : ""}`,
  );
}

function refRow({ repository, ref, before, after }: RefChange): string {
  const values = [before, after].flatMap(
    (value) => value?.replace(/^ref: |(?<=^[0-9a-f]{12})[0-9a-f]+$/, "") ?? [],
  );
  const word = before === null ? "added" : after === null ? "deleted" : "moved";
  return row(word, `${ref}${repository === ".git" ? "" : ` in ${repository}`}  ${values.join(" to ")}`);
}

const rowsOf = ({ files, refs }: Changes): string[] => [...files.map(fileRow), ...refs.map(refRow)];

/** A file's changed lines, in unified form. */
export function diffOf({ texts }: Report, file: FileChange): string[] | null {
  const sides = texts.get(file);
  if (!sides) return null;
  const [before = "", after = ""] = sides;
  return diffFiles({ file: before }, { file: after })[0]?.lines ?? [];
}

function diffText(report: Report, file: FileChange): string[] {
  if (file.type === "folder" || INDEX.test(file.path)) return [];
  const { paint } = stdoutSurface();
  const colours = { "+": paint.green, "-": paint.red, "@": paint.cyan } as Record<string, typeof paint>;
  const lines = diffOf(report, file)?.map((line) =>
    (colours[line[0] ?? ""] ?? String)(line.split("\t").map(inert).join("\t")),
  );
  return [
    paint.bold(`${file.change} ${inert(file.path)}`),
    ...(lines ?? ["Not shown: it is not text, or is too large."]),
  ];
}

const KILLED = "The run was killed before it could record its changes";

const STATES = {
  running: "The run has not ended, so these are its changes so far.",
  interrupted: `${KILLED}, so later changes are listed too.`,
  ended: undefined,
};

export function changesText(id: string, folder: string, report: Report, withDiff: boolean): string[] {
  const { state, files, left_out } = report;
  const rows = rowsOf(report);
  const more = left_out.length - LEFT_OUT_SHOWN;
  const leftOut = left_out
    .slice(0, LEFT_OUT_SHOWN)
    .map(({ path, reason }) => `  ${inert(path)}  (${REASONS[reason]})`);
  const see = withDiff ? "" : "Add --diff to see the lines. ";
  return sections([
    rows.length > 0 ? titled(`Changed in ${folder}:`, rows) : sentence(`Nothing changed in ${folder}.`),
    ...(withDiff ? files.map((file) => diffText(report, file)) : []),
    titled(
      "The snapshot leaves out:",
      more > 0 ? [...leftOut, `  and ${more} more, which --json lists`] : leftOut,
    ),
    STATES[state] ? sentence(STATES[state]) : [],
    rows.length > 0 ? sentence(`${see}To put them back, run \`outturn sessions undo ${shortId(id)}\`.`) : [],
  ]);
}

export function undoText(folder: string, result: Undone): string[] {
  const { undo, files, refs, left_out, kept_repositories, withheld, moved_aside, failed, notes } = result;
  const those = (since: boolean) =>
    rowsOf({
      files: files.filter(({ changed_since }) => changed_since === since),
      refs: refs.filter(({ changed_since }) => changed_since === since),
    });
  const again = `outturn sessions undo ${shortId(undo ?? "")}`;
  const counts = `${plural(files.length, "file")}${refs.length > 0 ? ` and ${plural(refs.length, "git ref")}` : ""}`;
  return sections([
    undo
      ? [...(failed.length > 0 ? sentence : done)(`Put back ${counts} in ${folder}.`), ...those(false)]
      : sentence(`There is nothing to put back in ${folder}.`),
    titled(
      `These had changed again since the run, and were put back too. To get a later version again, run \`${again} --path PATH\`.`,
      those(true),
    ),
    titled(
      "These have moved again since the run and may hold commits of yours, so they stay. Use git to take out the run's commits:",
      result.kept_refs.map(refRow),
    ),
    titled(
      "These were in the way and are in no snapshot, so they were renamed:",
      moved_aside.map(({ path, to }) => `  ${inert(path)} to ${inert(to)}`),
    ),
    titled("These changes stay, because the snapshot does not cover them:", left_out.map(fileRow)),
    titled(
      "The run made these repositories. They stay, because they have changed since or are too large to save:",
      kept_repositories.map((path) => `  ${inert(path)}`),
    ),
    titled(
      "These were not put back. They could run outside the sandbox, and another run may have written them:",
      withheld.map((path) => `  ${inert(path)}`),
    ),
    notes.flatMap(sentence),
    undo && result.interrupted ? sentence(`${KILLED}, so later changes were taken back too.`) : [],
    titled(
      "These could not be put back. Check their owners and the room on the disk, and undo again:",
      failed.map(({ path, cause }) => `  ${inert(path)}  (${inert(cause)})`),
    ),
    undo ? sentence(`To take this undo back, run \`${again}\`.`) : [],
  ]);
}
