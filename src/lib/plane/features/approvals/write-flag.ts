import { skillWritesOn } from "../../../protocol/kinds/approvals.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { SkillRow } from "../../../store/tables/skills.ts";
import type { Tx } from "../../../store/transaction.ts";
import { type Caller, holds, requireAuthority } from "../../auth/caller.ts";
import { implementKind } from "../../signing/kind.ts";
import { skillNamed } from "../skills/skills.ts";

export async function setWrites(
  tx: Tx,
  { workspace_id, name }: SkillRow,
  writes: SkillRow["writes"],
): Promise<void> {
  await tx.db
    .updateTable("skills")
    .set({ writes })
    .where(({ and }) => and({ workspace_id, name }))
    .execute();
}

export const writesOn = implementKind(skillWritesOn, {
  authority: "skills:write",
  async derive(tx, { name }, { workspace }) {
    const { version, writes, chat_per_turn } = await skillNamed(tx, workspace, name);
    if (writes === "on") return { unchanged: { name, version, writes } };
    return {
      replaces: { version, writes },
      safety: [
        loosens("an agent can make this skill's writes, each with a person's yes"),
        ...(chat_per_turn > 0 ? [notes("chat confirmation is on for it, and an agent can forge that")] : []),
      ],
    };
  },
  async apply(tx, { name }, { workspace }) {
    const skill = await skillNamed(tx, workspace, name);
    await setWrites(tx, skill, "on");
    return { name, version: skill.version, writes: "on" as const };
  },
});

/** This only restricts, so it needs no signature. */
export async function turnWritesOff(tx: Tx, caller: Caller, name: string) {
  if (!holds(caller, "skills:write")) requireAuthority(caller, "access:revoke");
  const skill = await skillNamed(tx, caller.workspace, name);
  const changed = skill.writes === "on";
  if (changed) {
    await setWrites(tx, skill, "off");
    const summary = `turn off writes for skill ${skill.name}`;
    tx.record("skill.writes_off", { visible_to: caller.workspace.id, ...caller.actor, summary });
  }
  return { name: skill.name, version: skill.version, writes: "off" as const, changed };
}
