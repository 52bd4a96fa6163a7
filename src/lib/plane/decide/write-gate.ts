import type { Yes } from "../../protocol/api/approvals.ts";
import { Refusal } from "../../protocol/errors.ts";
import { workspaceFlag } from "../../protocol/names.ts";
import type { Classification } from "../../skills/match.ts";
import type { Tx } from "../../store/transaction.ts";
import { leaveHandover, takeHandover } from "../approvals/handover.ts";
import type { Plane } from "../core/plane.ts";
import type { RulePassage } from "../egress/passage.ts";
import { briefBound } from "../gates/brief.ts";
import type { Content } from "../gates/content.ts";
import type { DistantContent } from "../gates/source.ts";
import { type Destination, describeWrite } from "../gates/write.ts";
import type { Governor } from "../skills/governor.ts";
import type { AgentCaller } from "./agent-caller.ts";
import { requireYes } from "./yes.ts";

/** What an enforcement point brings for a call that may turn out to be a write. */
export interface Writing {
  plane: Plane;
  /** Called only for a write whose flag is on, so that no other body is ever held. */
  content(passage: RulePassage | undefined): Content | DistantContent;
  /** A headless token or a chat echo. */
  confirmation: string | undefined;
  /** For a call that the hook and then the MCP proxy may both ask about, so that one yes serves. */
  handover?: "leave" | "take" | undefined;
}

/** What the entry of an allowed write says of it. */
export interface Passed {
  skill: string;
  operations: string[];
  bound: Record<string, unknown>;
  approval: Yes;
}

export const ungoverned = (what: string): Refusal =>
  new Refusal(
    "writes_disabled",
    `No skill governs ${what}, so this call counts as a write that nobody can approve. A person can publish one with \`outturn skills publish\`.`,
  );

export function requireWritesOn({ workspace }: AgentCaller, { row }: Governor): void {
  if (row.writes !== "off") return;
  throw new Refusal(
    "writes_disabled",
    `That call is a write, and writes are off for skill ${row.name}. A person can turn them on with ` +
      `\`outturn skills writes ${row.name} on${workspaceFlag(workspace.name)}\`.`,
  );
}

/** A write needs two separate things: its skill's flag, and a yes for this call. */
export async function passGates(
  tx: Tx,
  { passage, ...caller }: AgentCaller & { passage?: RulePassage },
  governor: Governor,
  { gates }: Classification,
  to: Destination,
  writing: Writing | undefined,
): Promise<Passed> {
  requireWritesOn(caller, governor);
  const { row } = governor;
  const { session } = caller;
  if (!writing || !session) throw new Error("A write came with no turn or no way to read it");
  const [skill, content] = [{ name: row.name, version: row.version }, writing.content(passage)];
  const write =
    "describe" in content ? content.describe(skill, gates, to) : describeWrite(skill, gates, to, content);
  const asker = { ...caller, session };
  const approval =
    (writing.handover === "take" ? await takeHandover(tx, asker, write) : undefined) ??
    (await requireYes(writing.plane, tx, asker, row, write, writing.confirmation));
  if (writing.handover === "leave") await leaveHandover(tx, asker, write, approval);
  return {
    skill: row.name,
    operations: write.call.gates.map(({ operation }) => operation),
    bound: briefBound(write.call),
    approval,
  };
}
