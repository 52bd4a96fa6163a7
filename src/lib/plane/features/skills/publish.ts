import { Refusal } from "../../../base/errors.ts";
import { skillPublish, skillRemove } from "../../../protocol/kinds/skills.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { SkillVersion } from "../../../skills/compare.ts";
import { normalizeSkillFiles } from "../../../skills/normalize.ts";
import { conflictBetween } from "../../../skills/overlap.ts";
import type { Skill, SkillFiles } from "../../../skills/skill.ts";
import type { Reader } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";
import { runTaskFrom } from "../../worker/run-task.ts";
import { outlineOf, skillNamed, skillsOf, versionOf } from "./skills.ts";

async function parseVersion(reader: Reader, given: SkillFiles): Promise<SkillVersion> {
  const files = normalizeSkillFiles(given);
  return { files, skill: await runTaskFrom(reader, "parseSkill", files) };
}

async function requireNoOverlap(reader: Reader, workspaceId: string, skill: Skill): Promise<void> {
  for (const other of await skillsOf(reader, workspaceId).where("name", "!=", skill.name).execute()) {
    const shared = conflictBetween(skill, JSON.parse(other.outline));
    if (!shared) continue;
    throw new Refusal(
      "invalid_input",
      `Skill ${other.name} already governs ${shared}, and only one skill can. Add these operations to ${other.name}.`,
    );
  }
}

export const publish = implementKind(skillPublish, {
  authority: "skills:write",
  agentMayPropose: true,
  large: true,
  async derive(tx, request, { workspace, origin }) {
    const next = await parseVersion(tx, request.files);
    const { name } = next.skill;
    await requireNoOverlap(tx, workspace.id, next.skill);
    const latest = await tx.db
      .selectFrom("skills")
      .selectAll()
      .where(({ and }) => and({ workspace_id: workspace.id, name }))
      .executeTakeFirst();
    const present = latest?.removed_at === null ? latest : undefined;
    const before = present ? await versionOf(tx, present) : null;
    const { diff, ...change } = await runTaskFrom(tx, "compareSkills", before, next);

    if (origin.agent !== null && present && change.loosens && change.besides.length > 0) {
      throw new Refusal(
        "loosening_not_alone",
        `This loosens skill ${name}, so it may hold nothing else, and it also has: ` +
          `${change.besides.slice(0, 10).join("; ")}. Propose the loosening by itself.`,
      );
    }
    const writes = request.turn_writes_on ? "on" : (present?.writes ?? "off");
    if (present && diff.length === 0 && writes === present.writes) {
      return { unchanged: { name, version: present.version, writes } };
    }
    const safety = [...change.safety];
    if (writes === "on" && present?.writes !== "on") {
      safety.unshift(
        loosens("writes turned on: an agent can make this skill's writes, each with a person's yes"),
      );
    }
    const version = (latest?.version ?? 0) + (diff.length > 0 ? 1 : 0);
    return {
      replaces: present ? { version: present.version } : null,
      becomes: { name, version, writes },
      safety,
      diff,
    };
  },
  async apply(tx, request, { plane, workspace, effect }) {
    const { files, skill } = await parseVersion(tx, request.files);
    const { name, version, writes } = effect.becomes;
    const key = { workspace_id: workspace.id, name };
    const state = {
      version,
      writes,
      outline: JSON.stringify(outlineOf(skill)),
      published_at: tx.now,
      removed_at: null,
    };
    await tx.db
      .insertInto("skills")
      .values({ ...key, ...state, chat_per_turn: 0 })
      .onConflict((conflict) => conflict.columns(["workspace_id", "name"]).doUpdateSet(state))
      .execute();
    if (version !== effect.replaces?.version) {
      const content = { files: JSON.stringify(files), parsed: JSON.stringify(skill), published_at: tx.now };
      await tx.db
        .insertInto("skill_versions")
        .values({ ...key, version, ...content })
        .execute();
      for (const feature of plane.features) await feature.onSkillReplaced?.(tx, workspace.id, name);
    }
    return effect.becomes;
  },
});

export const remove = implementKind(skillRemove, {
  authority: "skills:write",
  async derive(tx, { name }, { workspace }) {
    const present = await skillNamed(tx, workspace, name);
    const { safety } = await runTaskFrom(tx, "compareSkills", await versionOf(tx, present), null);
    return {
      replaces: { version: present.version },
      safety: [...safety, notes("its versions stay in the record")],
    };
  },
  async apply(tx, { name }, { plane, workspace }) {
    await tx.db
      .updateTable("skills")
      .set({ removed_at: tx.now, writes: "off", chat_per_turn: 0 })
      .where(({ and }) => and({ workspace_id: workspace.id, name }))
      .execute();
    for (const feature of plane.features) await feature.onSkillReplaced?.(tx, workspace.id, name);
    return { name };
  },
});
