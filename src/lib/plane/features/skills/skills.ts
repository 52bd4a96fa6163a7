import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import type { SkillVersion } from "../../../skills/compare.ts";
import type { Skill } from "../../../skills/skill.ts";
import { type PageRequest, page } from "../../../store/lookup.ts";
import type { SkillRow } from "../../../store/tables/skills.ts";
import type { Reader } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";

export type SkillOutline = Pick<Skill, "description" | "hosts" | "tools">;

export const outlineOf = ({ description, hosts, tools }: Skill): SkillOutline => ({
  description,
  hosts,
  tools,
});

export const skillsOf = (reader: Reader, workspaceId: string) =>
  reader.db
    .selectFrom("skills")
    .selectAll()
    .where("workspace_id", "=", workspaceId)
    .where("removed_at", "is", null);

export async function skillNamed(reader: Reader, workspace: Workspace, name: string): Promise<SkillRow> {
  const skill = await skillsOf(reader, workspace.id)
    .where("name", "=", name.toLowerCase())
    .executeTakeFirst();
  if (!skill) throw notFound("skill", name, workspace, "skills");
  return skill;
}

export async function versionOf(
  reader: Reader,
  row: SkillRow,
  version = row.version,
): Promise<SkillVersion & { at: number }> {
  const { workspace_id, name } = row;
  const stored = await reader.db
    .selectFrom("skill_versions")
    .select(["files", "parsed", "published_at"])
    .where(({ and }) => and({ workspace_id, name, version }))
    .executeTakeFirst();
  if (!stored)
    throw new Refusal("not_found", `Skill ${name} has versions 1 to ${row.version}, and no ${version}.`);
  return { files: JSON.parse(stored.files), skill: JSON.parse(stored.parsed), at: stored.published_at };
}

const summarize = ({ name, version, writes, chat_per_turn, outline, published_at }: SkillRow) => ({
  name,
  version,
  ...(JSON.parse(outline) as SkillOutline),
  writes,
  chat_per_turn,
  published_at: iso(published_at),
});

export const listSkills = (reader: Reader, workspace: Workspace, query: PageRequest) =>
  page(skillsOf(reader, workspace.id), ["name", "asc"], query, summarize);

export async function showSkill(reader: Reader, workspace: Workspace, name: string, version?: number) {
  const row = await skillNamed(reader, workspace, name);
  const { files, skill, at } = await versionOf(reader, row, version);
  const shown = { ...outlineOf(skill), version: version ?? row.version, published_at: iso(at) };
  return { ...summarize(row), ...shown, latest_version: row.version, files };
}
