import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { withLineFeeds } from "../base/text.ts";
import { quote } from "./problems.ts";
import { SKILL_FILE, type SkillFiles } from "./skill.ts";

const MAX_PATH_LENGTH = 200;
// File names reach cards and other people's disks, so they are plain and cannot climb or hide.
const PATH_SEGMENT = /^\w([\w.+@ -]*[\w+@-])?$/;

/** Whether a file in a skill's folder is part of the skill. Whoever reads the folder skips the rest. */
export const isSkillFile = (path: string): boolean => /\.md$/i.test(path) && !/(^|\/)\./.test(path);

/** The canonical form of a skill's files, in name order, so that every system gets the same hash. */
export function normalizeSkillFiles(files: SkillFiles): SkillFiles {
  const entries = Object.entries(files);
  if (entries.length > LIMITS.skillFiles) {
    throw tooLarge(`has ${entries.length} files, and the limit is ${LIMITS.skillFiles}`);
  }
  const byFoldedPath = new Map<string, [string, string]>();
  let bytes = 0;
  for (const [given, text] of entries) {
    const path = normalizePath(given);
    if (byFoldedPath.has(path.toLowerCase())) {
      throw invalid(path, "differs from another file only in letter case. Rename or remove one");
    }
    const normal = normalizeText(path, text);
    bytes += Buffer.byteLength(normal);
    if (bytes > LIMITS.skillBytes) throw tooLarge(`is over the limit of ${formatBytes(LIMITS.skillBytes)}`);
    byFoldedPath.set(path.toLowerCase(), [path, normal]);
  }
  return Object.fromEntries([...byFoldedPath.values()].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function normalizePath(path: string): string {
  if (path.length > MAX_PATH_LENGTH || !path.split("/").every((segment) => PATH_SEGMENT.test(segment))) {
    throw invalid(
      path,
      `is not a plain relative path. Use up to ${MAX_PATH_LENGTH} ASCII letters, digits, dots, dashes and underscores, with / between folders`,
    );
  }
  if (!isSkillFile(path)) throw invalid(path, "is not Markdown. A skill holds only .md files");
  return path.toLowerCase() === SKILL_FILE.toLowerCase() ? SKILL_FILE : path;
}

function normalizeText(path: string, text: unknown): string {
  if (typeof text !== "string" || text.includes("\0") || !text.isWellFormed()) {
    throw invalid(path, "is not text. Save it as UTF-8");
  }
  return withLineFeeds(text.replace(/^\uFEFF+/, ""));
}

const invalid = (path: string, problem: string) =>
  new Refusal("invalid_input", `The skill's file ${quote(path)} ${problem}.`);

const tooLarge = (problem: string) =>
  new Refusal("too_large", `The skill ${problem}. Leave out the operations that no agent needs.`);
