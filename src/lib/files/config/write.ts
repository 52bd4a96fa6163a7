import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { Refusal } from "../../base/errors.ts";
import { decodeFile } from "../../base/file-text.ts";
import { schemeOfRule } from "../../protocol/kinds/egress.ts";
import type { Config } from "../../protocol/model/config.ts";
import { authorityOf } from "../../protocol/model/host-and-port.ts";
import { isSkillFile, normalizeSkillFiles } from "../../skills/normalize.ts";
import { parseSkill } from "../../skills/parse.ts";
import { parsePolicyFile } from "../policy-file.ts";
import { readSkillFolder } from "../skill-folder.ts";
import { cannotWrite } from "../user-files.ts";
import { DEFAULT_MODE, writeFiles } from "../write-file.ts";
import { checksumOf, readExportRecord, writeExportRecord } from "./export-record.ts";
import { isBlank, parseManifest } from "./manifest.ts";
import { MANIFEST, partsOf, requireNoLink, YAML } from "./read.ts";

const MAX_PATHS_LISTED = 20;

interface ExportedFile {
  path: string;
  content: string;
  /** What `apply` takes from such a file. One that already says the same is left alone, with its comments. */
  parse(text: string, source: string): unknown;
}

export interface ExportResult {
  files: number;
  /** Files that export wrote and a person edited, which now hold the workspace's version. */
  overwritten: string[];
  /** A person's files that `apply` reads and the workspace does not have. */
  kept: string[];
}

export const listPaths = (paths: string[]): string[] => [
  ...paths.slice(0, MAX_PATHS_LISTED).map((path) => `  ${path}`),
  ...(paths.length > MAX_PATHS_LISTED ? [`  and ${paths.length - MAX_PATHS_LISTED} more`] : []),
];

/** Defaults are left out, and the order is fixed, so that a diff shows only what changed. */
function manifestText({ agents, egress, skills, policies }: Config): string {
  const set = (all: object) =>
    Object.fromEntries(Object.entries(all).filter(([, value]) => value && value.length !== 0));
  const rulesOf = new Map(agents.map((agent): [string, object[]] => [agent.name, []]));
  for (const { agent, host, port, credentials, ...terms } of egress) {
    const place = authorityOf({ host, port, scheme: schemeOfRule(terms) });
    const credential = credentials.length === 1 && !isBlank(credentials[0]) ? credentials[0] : credentials;
    rulesOf.get(agent)?.push(set({ host: place, credential, ...terms }));
  }
  return stringify({
    agents: new Map(
      agents.map((agent) => [agent.name, set({ scopes: agent.scopes, egress: rulesOf.get(agent.name) })]),
    ),
    skills: new Map(skills.map((skill) => [skill.name, { writes: skill.writes }])),
    policies: new Map(policies.map(({ rule, enabled }) => [rule.name, { enabled }])),
  });
}

/** A person's file may be half written, which must not stop an export. */
function unlessInvalid<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function entriesIn(folder: string) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith("."))
    .map((entry) => ({ entry, path: requireNoLink(folder, entry) }));
}

const skillFilesIn = (folder: string): string[] =>
  entriesIn(folder).flatMap(({ entry, path }) => {
    if (entry.isDirectory()) return skillFilesIn(path);
    return isSkillFile(entry.name) ? [path] : [];
  });

/** The files that `apply` would read, and where each skill and policy is, whatever a person named it. */
function readLayout(folder: string) {
  const parts = existsSync(folder) ? partsOf(folder) : undefined;
  const skills = parts?.skills ?? join(folder, "skills");
  const policies = parts?.policies ?? join(folder, "policies");
  const skillFolders = entriesIn(skills).flatMap(({ entry, path }) => (entry.isDirectory() ? [path] : []));
  const policyFiles = entriesIn(policies).flatMap(({ entry, path }) =>
    entry.isFile() && YAML.test(entry.name) ? [path] : [],
  );
  const paths = [...skillFolders.flatMap(skillFilesIn), ...policyFiles];
  if (parts?.manifest) paths.push(parts.manifest);
  const texts = new Map(
    paths.map((path) => [path, unlessInvalid(() => decodeFile(readFileSync(path), path))]),
  );
  const byName = (all: string[], nameOf: (path: string) => string) =>
    Map.groupBy(all, (path) => unlessInvalid(() => nameOf(path)));
  // A person's copy has the same name inside as the original, which stays the one to write.
  const locate = (usual: string, found: string[] = []) =>
    found.includes(usual) ? usual : (found[0] ?? usual);
  const skillPaths = byName(skillFolders, (path) => parseSkill(readSkillFolder(path)).name);
  const policyPaths = byName(policyFiles, (path) => parsePolicyFile(texts.get(path) ?? "", path).name);
  return {
    texts,
    skills,
    manifest: parts?.manifest ?? join(folder, MANIFEST),
    skillFolder: (name: string) => locate(join(skills, name), skillPaths.get(name)),
    policyFile: (name: string) => locate(join(policies, `${name}.yaml`), policyPaths.get(name)),
  };
}

/** The order of agents and rules means nothing. */
function parseManifestUnordered(text: string, source: string) {
  const { agents, egress, ...rest } = parseManifest(text, source);
  const unordered = (items: object[]) => items.map((item) => JSON.stringify(item)).sort();
  return { agents: unordered(agents), egress: unordered(egress), ...rest };
}

function filesFor(config: Config, layout: ReturnType<typeof readLayout>): ExportedFile[] {
  const files = [
    ...config.skills.flatMap(({ name, files }) =>
      Object.entries(normalizeSkillFiles(files)).map(([path, content]) => ({
        path: join(layout.skillFolder(name), path),
        content,
        parse: checksumOf,
      })),
    ),
    ...config.policies.map(({ rule }) => ({
      path: layout.policyFile(rule.name),
      content: stringify(rule),
      parse: parsePolicyFile,
    })),
    // Last, so that a first export that was cut short cannot be applied.
    { path: layout.manifest, content: manifestText(config), parse: parseManifestUnordered },
  ];
  // On macOS and Windows, names that differ only in letter case are one file.
  const spellings = new Map(layout.texts.keys().map((path) => [path.toLowerCase(), path]));
  const spelled = files.map((file) => ({
    ...file,
    path: spellings.get(file.path.toLowerCase()) ?? file.path,
  }));
  const [clash] = Map.groupBy(spelled, ({ path }) => path)
    .entries()
    .filter(([, same]) => same.length > 1);
  if (clash)
    throw new Refusal(
      "already_exists",
      `${clash[0]} belongs to another skill or policy than its path says. Rename it, and export again.`,
    );
  return spelled;
}

function isEquivalent({ path, content, parse }: ExportedFile, text: string | undefined): boolean {
  if (text === undefined) return false;
  if (text === content) return true;
  return unlessInvalid(() => isDeepStrictEqual(parse(text, path), parse(content, path))) ?? false;
}

function removeEmptyFolders(folder: string, root: string): void {
  if (!folder.startsWith(root) || folder === root || readdirSync(folder).length > 0) return;
  rmdirSync(folder);
  removeEmptyFolders(dirname(folder), root);
}

function exportTo(folder: string, config: Config, force: boolean): ExportResult {
  const layout = readLayout(folder);
  const { texts } = layout;
  if (texts.size > 0 && !force) {
    throw new Refusal(
      "already_exists",
      `${folder} already holds a configuration, and was left as it is. Name a new folder, or pass --force to replace the files that export wrote there.`,
    );
  }
  const record = readExportRecord(folder);
  const isUnedited = (path: string) => record.get(path) === checksumOf(texts.get(path) ?? "");
  const files = filesFor(config, layout);
  const changed = new Set(files.filter((file) => !isEquivalent(file, texts.get(file.path))));
  const replaced = [...changed].map(({ path }) => path).filter((path) => texts.has(path));
  const foreign = replaced.filter((path) => !record.has(path));
  if (foreign.length > 0) {
    throw new Refusal(
      "already_exists",
      [
        "Nothing was changed, because these files differ from the workspace and export has no record of writing them:",
        ...listPaths(foreign),
        "Move or delete them and export again, or export to a new folder and compare.",
      ].join("\n"),
    );
  }

  writeFiles(
    [...changed].map(({ path, content }) => ({
      path,
      content,
      mode: DEFAULT_MODE,
      replace: texts.has(path),
      keepMode: true,
    })),
  );
  const leftOver = [...new Set(texts.keys()).difference(new Set(files.map(({ path }) => path)))];
  for (const path of leftOver.filter(isUnedited)) {
    rmSync(path);
    removeEmptyFolders(dirname(path), layout.skills);
  }
  const checksums = new Map<string, string>();
  for (const file of files) {
    const checksum = checksumOf(file.content);
    // A file that holds just what export would write counts as export's.
    const isOurs = changed.has(file) || checksum === checksumOf(texts.get(file.path) ?? "");
    const recorded = isOurs ? checksum : record.get(file.path);
    if (recorded) checksums.set(file.path, recorded);
  }
  writeExportRecord(folder, checksums);
  return {
    files: files.length,
    overwritten: replaced.filter((path) => !isUnedited(path)),
    kept: leftOver.filter((path) => !isUnedited(path)),
  };
}

/** With `force`, it replaces the files that an earlier export wrote, and removes those that nobody edited since. */
export function writeConfigFolder(folder: string, config: Config, force: boolean): ExportResult {
  try {
    return exportTo(folder, config, force);
  } catch (error) {
    throw cannotWrite(folder, error);
  }
}
