import type { KeyPath } from "./front-matter.ts";
import { globsOverlap } from "./glob.ts";
import { governsTool } from "./overlap.ts";
import { formatPattern } from "./pattern.ts";
import {
  isAnyOtherCommand,
  type Operation,
  type Pattern,
  patternsOf,
  SKILL_FILE,
  type Skill,
} from "./skill.ts";

export type ReportProblem = (path: KeyPath, message: string) => void;
type Claims = Pick<Skill, "hosts" | "tools" | "shell_tools">;

/** Finds keys of one operation that are each well formed but contradict one another. */
export function checkOperation(operation: Operation, complain: ReportProblem): void {
  const { gate, pin, target } = operation;
  if (pin !== null) {
    const patterns = patternsOf(operation);
    const namesOneTool = patterns.every((one) => one.kind === "tool" && !one.name.includes("*"));
    if (!namesOneTool || new Set(patterns.map(formatPattern)).size > 1) {
      complain(["pin"], "is the hash of one tool's definition; name exactly one tool, with no *");
    }
  }
  if (
    operation.unless &&
    (operation.reads.length === 0 || operation.reads.some(({ kind }) => kind !== "http"))
  )
    complain(["unless"], "tests the body of an HTTP read; give read only patterns such as POST /search");
  if (operation.reads.some(isAnyOtherCommand))
    complain(["read"], "would make every command a read; put shell ... under approval, or name the command");
  if (operation.local && (gate === null || gate.matches.some(({ kind }) => kind === "http")))
    complain(
      ["local"],
      "is for tools that ask outside a sandbox; give an approval with only tool and shell patterns",
    );
  if (gate === null) return;
  if ((gate.covers === null) !== (gate.identified_by === null)) {
    complain(["approval"], "has only one of covers and identified_by; give both or neither");
  }
  const fixed = new Set([...gate.binds, target, gate.identified_by]);
  for (const field of gate.free.filter((name) => fixed.has(name))) {
    complain(["approval", "free"], `lists ${field}, which binds, target or identified_by fixes; keep one`);
  }
}

/** Finds patterns that no call could reach, because the skill does not govern what they name. */
export function checkReach(operation: Operation, claims: Claims, complain: ReportProblem): void {
  const check = (patterns: Pattern[], path: KeyPath, governs: (name: string) => boolean) => {
    for (const [index, pattern] of patterns.entries()) {
      const key = missingKey(pattern, claims, governs);
      if (key === undefined) continue;
      complain(
        [...path, index],
        `${formatPattern(pattern)} is outside the skill; add to ${key} in ${SKILL_FILE}`,
      );
    }
  };
  // A read must lie wholly inside `tools`, or a tool added there later would become a read unseen.
  check(operation.reads, ["read"], (name) => governsTool(claims, name));
  check(operation.gate?.matches ?? [], ["approval", "matches"], (name) =>
    claims.tools.some((glob) => globsOverlap(glob, name)),
  );
}

function missingKey(pattern: Pattern, claims: Claims, governs: (name: string) => boolean) {
  if (pattern.kind === "http") return claims.hosts.length > 0 ? undefined : "hosts";
  if (pattern.kind === "tool") return governs(pattern.name) ? undefined : "tools";
  return claims.shell_tools.length > 0 ? undefined : "shell_tools";
}
