import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { skillChat } from "../../../protocol/kinds/approvals.ts";
import { shortId } from "../../../protocol/model/names.ts";
import { loosens, notes, tightens } from "../../../protocol/model/safety.ts";
import type { SkillRow } from "../../../store/tables/skills.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Write } from "../../gates/write.ts";
import { implementKind } from "../../signing/kind.ts";
import { activeSkillOf } from "../skills/active-skills.ts";
import { skillNamed } from "../skills/skills.ts";
import type { Requester } from "./requests.ts";

export const chat = implementKind(skillChat, {
  authority: "skills:write",
  async derive(tx, { name, per_turn }, { workspace }) {
    const row = await skillNamed(tx, workspace, name);
    if (row.chat_per_turn === per_turn) return { unchanged: { name, per_turn } };
    const replaces = { version: row.version, per_turn: row.chat_per_turn };
    const { operations } = (await activeSkillOf(tx, row)).skill;
    const served = operations.filter(({ gate, reversible }) => gate && reversible).map(({ name }) => name);
    const most = `up to ${plural(per_turn, "write")} in each turn`;
    if (per_turn < row.chat_per_turn)
      return {
        replaces,
        safety: [tightens(per_turn === 0 ? "every yes must be signed again" : `chat passes ${most}`)],
      };
    return {
      replaces,
      safety: [
        loosens(
          `an agent's word that someone said yes in chat will pass ${most}. An agent can forge that word`,
        ),
        notes(`it serves only operations declared reversible, which now are: ${served.join(", ") || "none"}`),
      ],
    };
  },
  async apply(tx, request, { workspace }) {
    await tx.db
      .updateTable("skills")
      .set({ chat_per_turn: request.per_turn })
      .where(({ and }) => and({ workspace_id: workspace.id, name: request.name }))
      .execute();
    return request;
  },
});

/** What an agent sends back once the person in its chat has agreed to this request. */
export const echoFor = (intentId: string): string => `chat-${shortId(intentId)}`;

export const invalidEcho = (cause: string): Refusal =>
  new Refusal(
    "invalid_confirmation",
    `${cause} Leave Outturn-Confirmation out to request a signed approval.`,
  );

/** Why chat cannot confirm this write, or undefined if it can. */
export async function whyChatCannotConfirm(
  reader: Reader,
  { person, session }: Requester,
  skill: SkillRow | null,
  { call, isWithinGates }: Write,
): Promise<string | undefined> {
  if (!skill) return "Chat cannot confirm a tool that no skill names.";
  if (skill.chat_per_turn === 0)
    return `That is no headless token, and chat confirmation is off for ${skill.name}.`;
  if (!isWithinGates || call.gates.some(({ reversible }) => !reversible))
    return "Chat cannot confirm an operation that is not declared reversible.";
  if (person === null) return "This agent runs for nobody, so there is no chat to confirm in.";
  const { used } = await reader.db
    .selectFrom("intents")
    .select(({ fn }) => fn.countAll<number>().as("used"))
    .where(({ and }) => and({ session_id: session.id, outcome: "chat" as const, skill: skill.name }))
    .executeTakeFirstOrThrow();
  if (used < skill.chat_per_turn) return undefined;
  return `Chat has confirmed its limit of ${plural(skill.chat_per_turn, "write")} in this turn.`;
}
