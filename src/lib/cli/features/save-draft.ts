import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { plural } from "../../base/text.ts";
import { readSkillFolder } from "../../files/skill-folder.ts";
import { DEFAULT_MODE, writeFiles } from "../../files/write-file.ts";
import type { Draft } from "../../skills/import/draft.ts";
import type { SkillFiles } from "../../skills/skill.ts";
import { note } from "../../terminal/terminal.ts";
import { done, type Outcome } from "../framework/outcome.ts";

/** Drafts a skill over what its folder already holds, and writes the files that differ. */
export function saveDraft(name: string, out: string, draft: (existing: SkillFiles) => Draft): Outcome {
  const existing = existsSync(out) ? readSkillFolder(resolve(out)) : {};
  const { files, counts, warnings } = draft(existing);
  writeFiles(
    Object.entries(files)
      .filter(([path, content]) => content !== existing[path])
      .map(([path, content]) => ({
        path: join(out, path),
        content,
        mode: DEFAULT_MODE,
        replace: Object.hasOwn(existing, path),
        keepMode: true,
      })),
  );
  for (const warning of warnings) note(warning);
  return {
    json: { name, ...counts, warnings },
    text: done(
      `Drafted skill ${name} in ${out}: ${plural(counts.reads, "read")} and ${plural(counts.writes, "write")}.`,
      `Read it, and then publish it with \`outturn skills publish ${out}\`.`,
    ),
  };
}
