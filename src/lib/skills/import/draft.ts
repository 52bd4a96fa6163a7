import { Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { normalizeSkillFiles } from "../normalize.ts";
import { parseSkill } from "../parse.ts";
import { SKILL_FILE, type SkillCredential, type SkillFiles } from "../skill.ts";
import { newPage, type OperationDraft, toPage, updatedPage } from "./page.ts";

const MAX_WARNINGS = 50;

export interface Draft {
  files: SkillFiles;
  counts: { operations: number; reads: number; writes: number };
  warnings: string[];
}

export interface HeaderDraft {
  name: string;
  description: string;
  hosts?: string[];
  tools?: string[];
  credential?: SkillCredential;
}

export function refuseTooMany(operations: number, advice: string): void {
  if (operations < LIMITS.skillFiles) return;
  throw new Refusal(
    "too_large",
    `There are more operations than a skill's limit of ${LIMITS.skillFiles} files allows. ${advice}`,
  );
}

/** Hands out names that differ in more than letter case. */
class UniqueNames {
  private readonly uses: Map<string, number>;

  constructor(taken: string[]) {
    this.uses = new Map(taken.map((name) => [name.toLowerCase(), 1]));
  }

  take(wanted: string): string {
    const uses = (this.uses.get(wanted.toLowerCase()) ?? 0) + 1;
    this.uses.set(wanted.toLowerCase(), uses);
    return uses === 1 ? wanted : this.take(`${wanted}_${uses}`);
  }
}

const plainName = (text: string) =>
  text
    .slice(0, 120)
    .replace(/[^\w.:/-]+/g, "_")
    .replace(/^[^\w]+/, "") || "operation";

/** Lays drafted operations over the files of an earlier import, losing nothing that a person wrote. */
export function assembleDraft(
  header: HeaderDraft,
  operations: OperationDraft[],
  existing: SkillFiles,
  warnings: string[],
): Draft {
  const files = normalizeSkillFiles(existing);
  files[SKILL_FILE] ??= toPage(header, "Each other file in this folder describes one operation.\n");
  const earlier = parseSkill(files);
  const unclaimed = [
    ...(header.hosts ?? []).filter((host) => !earlier.hosts.includes(host)),
    ...(earlier.name === header.name ? [] : [`the name ${header.name}`]),
  ];
  const found = [
    ...warnings,
    ...unclaimed.map((what) => `${SKILL_FILE} was kept, and does not have ${what}.`),
  ];

  const leftOver = new Map(earlier.operations.map((operation) => [operation.name, operation]));
  const operationNames = new UniqueNames([]);
  const fileNames = new UniqueNames(Object.keys(files).map((file) => file.slice(0, -".md".length)));
  for (const given of operations) {
    const draft = { ...given, name: operationNames.take(plainName(given.name)) };
    const kept = leftOver.get(draft.name);
    leftOver.delete(draft.name);
    if (kept) files[kept.file] = updatedPage(files[kept.file] ?? "", kept, draft, found);
    else files[`${fileNames.take(draft.name.replace(/[^\w-]/g, "_"))}.md`] = newPage(draft);
  }
  // Deleting these could drop a gate, which is for a person to do.
  for (const { file } of leftOver.values()) found.push(`${file} was kept, but is not in the source.`);

  const all = parseSkill(files).operations;
  const reads = all.filter((operation) => operation.gate === null && operation.reads.length > 0).length;
  const unlisted = found.length - MAX_WARNINGS;
  return {
    files: normalizeSkillFiles(files),
    counts: { operations: all.length, reads, writes: all.length - reads },
    warnings: unlisted > 0 ? [...found.slice(0, MAX_WARNINGS), `${unlisted} more warnings.`] : found,
  };
}
