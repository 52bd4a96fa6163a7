import { Lexer } from "yaml";
import type { FileDiff } from "../protocol/model/safety.ts";
import { type Change, without } from "./changes.ts";
import { readFrontMatter, splitFile } from "./front-matter.ts";
import { formatPattern, isReadAnyway } from "./pattern.ts";
import { OPERATION_KEYS, SKILL_KEYS } from "./schemas.ts";
import { SKILL_FILE, type Skill, type SkillFiles } from "./skill.ts";

const MAX_PHRASES = 10;

export interface SkillVersion {
  files: SkillFiles;
  skill: Skill;
}

/** Lists what else a change does besides loosening the skill, in short phrases. */
export function listOtherChanges(
  before: SkillVersion | null,
  after: SkillVersion,
  changes: Change[],
  diff: FileDiff[],
): string[] {
  const loosenings = changes.filter(({ note }) => note.direction === "loosens");
  const files = new Set(loosenings.map(({ file }) => file));
  const edits = new Set(loosenings.map(({ edit }) => edit));
  const phrases = [
    ...(files.size > 1 ? [`loosenings in ${files.size} files`] : []),
    ...changes.filter(({ file, edit }) => files.has(file) && !edits.has(edit)).map(({ note }) => note.text),
    ...diff.filter(({ file }) => !files.has(file)).map(({ file, status }) => `${file} ${status}`),
  ];
  for (const { file, status } of diff) {
    if (phrases.length > MAX_PHRASES) break;
    if (before && status === "changed" && files.has(file))
      phrases.push(...unenforcedEdits(file, before, after));
  }
  return phrases.length > MAX_PHRASES ? [...phrases.slice(0, MAX_PHRASES), "and more"] : phrases;
}

/** Edits that no safety note reports, but that an agent will read. */
function unenforcedEdits(file: string, before: SkillVersion, after: SkillVersion): string[] {
  const [old, next] = [unenforcedParts(file, before), unenforcedParts(file, after)];
  const edits = {
    "prose edited": old.prose !== next.prose,
    "description edited": old.description !== next.description,
    "other front matter edited": old.otherKeys !== next.otherKeys,
    // Comments may leave with the lines that they explained.
    "YAML comment added": without(next.comments, old.comments).length > 0,
    "GET read added": without(next.plainReads, old.plainReads).length > 0,
    "operation renamed": next.name !== undefined && old.name !== undefined && old.name !== next.name,
  };
  return Object.entries(edits).flatMap(([phrase, happened]) => (happened ? [`${phrase} in ${file}`] : []));
}

function unenforcedParts(file: string, { files, skill }: SkillVersion) {
  const parts = splitFile(files[file] ?? "");
  const { description, ...values } = readFrontMatter(parts, () => {})?.values ?? {};
  const known = file === SKILL_FILE ? SKILL_KEYS : OPERATION_KEYS;
  const operation = skill.operations.find((candidate) => candidate.file === file);
  return {
    name: operation?.name,
    prose: parts.prose.trim(),
    description: JSON.stringify(description),
    otherKeys: JSON.stringify(Object.entries(values).filter(([key]) => !known.includes(key))),
    comments: [...new Lexer().lex(parts.yaml ?? "")].filter((token) => /^[#%]/.test(token)),
    plainReads: (operation?.reads ?? []).filter(isReadAnyway).map(formatPattern),
  };
}
