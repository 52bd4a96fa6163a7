import { createHash } from "node:crypto";
import type { SkillComparison, SkillVersion } from "../../skills/compare.ts";
import { normalizeSkillFiles } from "../../skills/normalize.ts";
import type { SkillFiles } from "../../skills/skill.ts";
import { aside } from "../core/aside.ts";
import { type Task, valueIn } from "../core/thread.ts";
import { perform, slowThread, type Tasks } from "../threads/tasks.ts";

/** Below this many characters the work takes less time than starting a thread. */
const SMALL = 64 * 1024;

/** Normalized files hold no NUL, so it can part them. */
function digestOf(sides: SkillFiles[]): string {
  const digest = createHash("sha256");
  for (const files of sides) {
    digest.update(`${Object.keys(files).length}\0`);
    for (const [file, text] of Object.entries(files)) digest.update(`${file}\0`).update(text).update("\0");
  }
  return digest.digest("hex");
}

/** `sides` are the files that the task's answer follows from. */
function answerTo<Name extends keyof Tasks>(task: Task<Tasks, Name>, ...sides: SkillFiles[]) {
  const size = sides
    .flatMap((files) => Object.entries(files).flat())
    .reduce((sum, text) => sum + text.length, 0);
  return valueIn(
    size < SMALL ? perform(task) : aside(`skill ${digestOf(sides)}`, () => slowThread.perform(task)),
  );
}

export function understand(given: SkillFiles): SkillVersion {
  const files = normalizeSkillFiles(given);
  return { files, skill: answerTo({ name: "parseSkill", given: [files] }, files) };
}

export function compare(before: SkillVersion | null, after: SkillVersion | null): SkillComparison {
  // A stored version was parsed once, perhaps by an earlier release.
  const stored = { parsed: JSON.stringify(before?.skill ?? null) };
  return answerTo(
    { name: "compareSkills", given: [before, after] },
    before?.files ?? {},
    stored,
    after?.files ?? {},
  );
}
