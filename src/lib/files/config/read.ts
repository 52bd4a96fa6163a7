import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { type Config, configSchema } from "../../protocol/model/config.ts";
import { validate } from "../../protocol/model/fields.ts";
import { parseSkill } from "../../skills/parse.ts";
import { readPolicyFile } from "../policy-file.ts";
import { readSkillFolder } from "../skill-folder.ts";
import { cannotRead, readUserText } from "../user-files.ts";
import { parseManifest } from "./manifest.ts";

export const MANIFEST = "outturn.yaml";

/** Room for the export of a workspace with as many agents and rules as a folder may have. */
const MANIFEST_BYTES = 4 * LIMITS.apiBodyBytes;

export const YAML = /\.ya?ml$/i;

const invalid = (message: string) => new Refusal("invalid_input", message);

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
  } catch (error) {
    throw cannotRead(folder, error);
  }
}

/** Following a link could apply a file from anywhere, and passing over one could prune what it holds. */
export function requireNoLink(folder: string, entry: Dirent): string {
  const path = join(folder, entry.name);
  if (entry.isSymbolicLink()) throw invalid(`${path} is a link. Put the file itself in the folder.`);
  return path;
}

/** The parts that a folder has, in whatever letter case they were saved. */
export function partsOf(folder: string) {
  const entries = entriesOf(folder);
  const find = (pattern: RegExp) => {
    const [entry, other] = entries.filter(({ name }) => pattern.test(name));
    if (entry && other) throw invalid(`${folder} has both ${entry.name} and ${other.name}. Keep one.`);
    return entry && requireNoLink(folder, entry);
  };
  return { manifest: find(/^outturn\.ya?ml$/i), skills: find(/^skills$/i), policies: find(/^policies$/i) };
}

const within = (folder: string | undefined) =>
  folder ? entriesOf(folder).map((entry) => ({ entry, path: requireNoLink(folder, entry) })) : [];

function readSkills(folder: string | undefined) {
  let bytes = 0;
  return within(folder).flatMap(({ entry, path }) => {
    if (/^skill\.md$/i.test(entry.name)) throw invalid(`${path} belongs in a folder named for its skill.`);
    if (!entry.isDirectory()) return [];
    try {
      const files = readSkillFolder(path);
      bytes += Object.values(files).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
      if (bytes > LIMITS.skillBytes)
        throw new Refusal(
          "too_large",
          `Together the skills are over the limit of ${formatBytes(LIMITS.skillBytes)}.`,
        );
      return { path, name: parseSkill(files).name, files };
    } catch (error) {
      throw error instanceof Refusal
        ? new Refusal(error.code, `${path}: ${error.message}`, error.details)
        : error;
    }
  });
}

async function readPolicies(folder: string | undefined) {
  const policies = [];
  for (const { entry, path } of within(folder)) {
    if (/\.md$/i.test(entry.name)) continue;
    if (!YAML.test(entry.name))
      throw invalid(`${path} would not be read. A policy is a .yaml file in that folder itself.`);
    const rule = await readPolicyFile(path);
    policies.push({ path, name: rule.name, rule });
  }
  return policies;
}

function requireMatch(
  noun: string,
  found: { name: string; path: string }[],
  listed: Map<string, unknown>,
): void {
  const paths = new Map<string, string>();
  for (const { name, path } of found) {
    if (paths.has(name))
      throw invalid(`${paths.get(name)} and ${path} are both the ${noun} ${name}. Keep one.`);
    paths.set(name, path);
  }
  const absent = [...listed.keys()].find((name) => !paths.has(name));
  if (absent)
    throw invalid(
      `${MANIFEST} lists the ${noun} ${absent}, which the folder does not have. Add it, or unlist it.`,
    );
}

export async function readConfigFolder(folder: string): Promise<Config> {
  const parts = partsOf(folder);
  if (!parts.manifest)
    throw invalid(`${folder} has no ${MANIFEST}. \`outturn export --out DIR\` makes one to start from.`);
  const { agents, egress, writes, enabled } = parseManifest(
    await readUserText(parts.manifest, MANIFEST_BYTES),
    parts.manifest,
  );
  const [skills, policies] = [readSkills(parts.skills), await readPolicies(parts.policies)];
  requireMatch("skill", skills, writes);
  requireMatch("policy", policies, enabled);
  return validate(configSchema, {
    agents,
    egress,
    skills: skills.map(({ name, files }) => ({ name, files, writes: writes.get(name) ?? false })),
    policies: policies.map(({ name, rule }) => ({ rule, enabled: enabled.get(name) ?? false })),
  });
}
