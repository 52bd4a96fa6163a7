import type { FileDiff, SafetyNote } from "../../protocol/model/safety.ts";
import { formatPattern } from "../../skills/pattern.ts";
import { type Operation, patternsOf } from "../../skills/skill.ts";
import { joinSections, safetyRows } from "../../terminal/card.ts";
import { diffRows } from "../../terminal/card-fields.ts";
import type { Columns } from "../../terminal/table.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";

export const operationColumns: Columns<Operation> = {
  operation: ({ name }) => name,
  kind: ({ gate, reads, local }) =>
    gate ? `${local ? "local " : ""}write, ${gate.risk} risk` : reads.length > 0 ? "read" : "prose only",
  matches: (operation) => patternsOf(operation).map(formatPattern),
};

export function comparisonText(safety: SafetyNote[], diff: FileDiff[]): string[] {
  const surface = stdoutSurface();
  if (diff.length === 0) return ["There is no difference."];
  return joinSections([...safetyRows(safety, surface), ...diff.map((file) => diffRows(file, surface))]);
}
