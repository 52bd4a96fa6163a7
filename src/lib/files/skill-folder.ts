import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import { decodeFile } from "../base/file-text.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { NAME } from "../protocol/model/names.ts";
import { isSkillFile, normalizeSkillFiles } from "../skills/normalize.ts";
import type { SkillFiles } from "../skills/skill.ts";
import { PACKAGE_ROOT } from "./package-paths.ts";
import { cannotRead } from "./user-files.ts";

const BUILT_IN = "builtin:";

function builtInFolder(name: string): string {
  const root = join(PACKAGE_ROOT, "skills");
  if (NAME.test(name) && existsSync(join(root, name))) return join(root, name);
  throw new Refusal(
    "invalid_input",
    `There is no built-in skill ${name}. There are: ${readdirSync(root).join(", ")}.`,
  );
}

function* skillPaths(folder: string, inside = ""): Generator<string> {
  for (const entry of readdirSync(join(folder, inside), { withFileTypes: true })) {
    const path = inside + entry.name;
    if (entry.name.startsWith(".")) continue;
    // Following a link could publish a file from anywhere, and passing over one could drop a gate.
    if (entry.isSymbolicLink())
      throw new Refusal("invalid_input", `${path} is a link. Put the file itself in the skill.`);
    if (entry.isDirectory()) yield* skillPaths(folder, `${path}/`);
    else if (isSkillFile(path)) yield path;
  }
}

/** The Markdown files of a folder, or of `builtin:NAME`. */
export function readSkillFolder(location: string): SkillFiles {
  const folder = location.startsWith(BUILT_IN) ? builtInFolder(location.slice(BUILT_IN.length)) : location;
  const files: [string, string][] = [];
  let bytes = 0;
  try {
    for (const path of skillPaths(folder)) {
      bytes += statSync(join(folder, path)).size;
      if (files.length >= LIMITS.skillFiles || bytes > LIMITS.skillBytes) {
        const limit = `${LIMITS.skillFiles} files and ${formatBytes(LIMITS.skillBytes)}`;
        throw new Refusal("too_large", `${folder} is over a skill's limit of ${limit}.`);
      }
      files.push([path, decodeFile(readFileSync(join(folder, path)), path)]);
    }
  } catch (error) {
    throw cannotRead(folder, error);
  }
  return normalizeSkillFiles(Object.fromEntries(files));
}

/** Whether a word means a folder, where it might also be a published skill's name. */
export const isSkillLocation = (word: string): boolean => !NAME.test(word.toLowerCase()) || existsSync(word);
