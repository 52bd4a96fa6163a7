import type { FileDiff, SafetyNote } from "../protocol/model/safety.ts";
import { headerChanges } from "./compare-header.ts";
import { operationChanges } from "./compare-operations.ts";
import { diffFiles } from "./file-diff.ts";
import { listOtherChanges, type SkillVersion } from "./other-changes.ts";

export type { SkillVersion };

export interface SkillComparison {
  /** Loosenings first. */
  safety: SafetyNote[];
  diff: FileDiff[];
  loosens: boolean;
  /** When it loosens, whatever else it holds. Empty if the loosening stands alone. */
  besides: string[];
}

const ORDER = ["loosens", "notes", "tightens"] as const;

/**
 * What replacing one version by another does. `before` is null for a first version, `after` for a
 * removal. The files must be normalized. The result is hashed, so it depends on nothing else.
 */
export function compareSkills(before: SkillVersion | null, after: SkillVersion | null): SkillComparison {
  const changes = [
    ...headerChanges(before?.skill, after?.skill),
    ...operationChanges(before?.skill, after?.skill),
  ];
  const all = changes.map(({ note }) => note);
  const safety = ORDER.flatMap((direction) => all.filter((note) => note.direction === direction));
  const diff = diffFiles(before?.files ?? {}, after?.files ?? {});
  const loosens = safety[0]?.direction === "loosens";
  return {
    safety,
    diff,
    loosens,
    besides: loosens && after ? listOtherChanges(before, after, changes, diff) : [],
  };
}
