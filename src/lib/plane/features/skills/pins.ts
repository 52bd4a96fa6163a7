import { Refusal } from "../../../base/errors.ts";
import { matchesPin } from "../../../skills/match.ts";
import { oncePerSkill } from "../../../skills/rules.ts";
import { patternsOf, type Skill } from "../../../skills/skill.ts";
import type { SkillRow } from "../../../store/tables/skills.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type ActiveSkill, activeSkillOf, toolSkillsOf } from "./active-skills.ts";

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

/** As agent programs spell the name of an MCP server's tool. */
const plainName = (name: string): string => name.replace(/[^\w-]/g, "_");

/** Pinned tools by their own names, and by each spelling that can mean only one. */
const pinnedNames = oncePerSkill(({ operations }: Skill) => {
  const names = new Set(
    operations
      .filter(({ pin }) => pin !== null)
      .flatMap(patternsOf)
      .flatMap((pattern) => (pattern.kind === "tool" ? pattern.name : [])),
  );
  const spellings = new Map<string, string | undefined>();
  for (const name of names) {
    const spelling = plainName(name);
    spellings.set(spelling, spellings.has(spelling) ? undefined : name);
  }
  return new Map([...spellings, ...[...names].map((name) => [name, name] as const)]);
});

/** The pinned tool that the hook means by a name, if it means just one. The MCP proxy will ask about it too. */
export async function findPinnedTool(
  reader: Reader,
  workspaceId: string,
  name: string,
  governing: ActiveSkill | undefined,
): Promise<{ activeSkill: ActiveSkill; tool: string } | undefined> {
  // A skill with a dot in its name does not govern its tools as the hook spells them.
  const isServer = ({ row }: { row: SkillRow }) => name.startsWith(`mcp__${plainName(row.name)}__`);
  const [server, ...others] = governing
    ? [governing]
    : (await toolSkillsOf(reader, workspaceId)).filter(isServer);
  if (!server || others.length > 0) return undefined;
  const activeSkill = await activeSkillOf(reader, server.row);
  const tool = pinnedNames(activeSkill.skill).get(name);
  return tool === undefined ? undefined : { activeSkill, tool };
}
