import { LRUCache } from "lru-cache";
import { governsTool } from "../../../skills/overlap.ts";
import type { Skill } from "../../../skills/skill.ts";
import type { SkillRow } from "../../../store/tables/skills.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type SkillOutline, skillsOf, versionOf } from "./skills.ts";

/** A workspace's current version of a skill: `row` has its version and write flag. */
export interface ActiveSkill {
  row: SkillRow;
  skill: Skill;
}

/** A version never changes, and its matchers are cached by the object, so it outlasts the store's cache. */
const versions = new LRUCache<string, Skill>({ max: 500 });

export async function activeSkillOf(reader: Reader, row: SkillRow): Promise<ActiveSkill> {
  const key = `${row.workspace_id} ${row.name} ${row.version} ${row.published_at}`;
  const skill = versions.get(key) ?? (await versionOf(reader, row)).skill;
  versions.set(key, skill);
  return { row, skill };
}

/** The one skill that governs a host, on every port. */
export async function skillForHost(
  reader: Reader,
  workspaceId: string,
  host: string,
): Promise<ActiveSkill | undefined> {
  const byHost = await reader.cached(["skills by host", workspaceId], async () => {
    const rows = await skillsOf(reader, workspaceId).execute();
    const hostsOf = (row: SkillRow) => (JSON.parse(row.outline) as SkillOutline).hosts;
    return new Map(rows.flatMap((row) => hostsOf(row).map((each) => [each, row] as const)));
  });
  const row = byHost.get(host);
  return row && activeSkillOf(reader, row);
}

/** Each skill, with the tools that it governs. */
export const toolSkillsOf = (reader: Reader, workspaceId: string) =>
  reader.cached(["skills with tools", workspaceId], async () => {
    const rows = await skillsOf(reader, workspaceId).execute();
    return rows.map((row) => ({ row, tools: (JSON.parse(row.outline) as SkillOutline).tools }));
  });

/** The one skill that governs a tool. */
export async function skillForTool(
  reader: Reader,
  workspaceId: string,
  tool: string,
): Promise<ActiveSkill | undefined> {
  const row = (await toolSkillsOf(reader, workspaceId)).find((each) => governsTool(each, tool))?.row;
  return row && activeSkillOf(reader, row);
}
