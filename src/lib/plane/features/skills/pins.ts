import { Refusal } from "../../../base/errors.ts";
import { matchesPin } from "../../../skills/match.ts";
import { oncePerSkill } from "../../../skills/rules.ts";
import { patternsOf, type Skill } from "../../../skills/skill.ts";
import type { ActiveSkill } from "./active-skills.ts";

/** What the MCP proxy says of a tool: the skill that it runs under, and the definition that it sees. */
export interface Pin {
  skill: string;
  hash: string;
}

export const isPinned = (activeSkill: ActiveSkill | undefined, tool: string, { skill, hash }: Pin): boolean =>
  activeSkill?.row.name === skill && matchesPin(activeSkill.skill, tool, hash);

export const toolChanged = ({ skill }: Pin): Refusal =>
  new Refusal(
    "tool_changed",
    `Skill ${skill} does not list this tool as the server now defines it. A person can read the difference ` +
      "and accept it, with `outturn skills import mcp` and then `outturn skills publish`.",
  );

/** Pinned tools by their own names, and by Claude Code's spelling where that can mean only one. */
const pinnedNames = oncePerSkill(({ operations }: Skill) => {
  const names = new Set(
    operations
      .filter(({ pin }) => pin !== null)
      .flatMap(patternsOf)
      .flatMap((pattern) => (pattern.kind === "tool" ? pattern.name : [])),
  );
  const spellings = new Map<string, string | undefined>();
  for (const name of names) {
    const spelling = name.replace(/[^\w-]/g, "_");
    spellings.set(spelling, spellings.has(spelling) ? undefined : name);
  }
  return new Map([...spellings, ...[...names].map((name) => [name, name] as const)]);
});

/** The pinned tool that the hook means by a name, if it means one. */
export const pinnedName = ({ skill }: ActiveSkill, name: string): string | undefined =>
  pinnedNames(skill).get(name);
