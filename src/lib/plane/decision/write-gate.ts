import { Refusal } from "../../base/errors.ts";
import type { Approval } from "../../protocol/api/approvals.ts";
import { workspaceFlag } from "../../protocol/model/names.ts";
import type { Classification } from "../../skills/match.ts";
import { Retry } from "../../store/retry.ts";
import type { Tx } from "../../store/transaction.ts";
import { leaveHandover, takeHandover } from "../features/approvals/handover.ts";
import type { ActiveSkill } from "../features/skills/active-skills.ts";
import { briefBoundFields } from "../gates/brief.ts";
import type { HiddenWrite } from "../gates/inspect-read.ts";
import type { Source } from "../gates/source.ts";
import type { Destination, Write } from "../gates/write.ts";
import type { Plane } from "../plane.ts";
import { runTask } from "../worker/run-task.ts";
import type { AgentCaller } from "./agent-caller.ts";
import { requireApproval } from "./approval.ts";
import { hungUp } from "./waiting.ts";

/** A call that turned out to be a write, and the gates that it matched. */
export interface GatedWrite {
  /** Null for a tool that no skill names. */
  skill: ActiveSkill["row"] | null;
  gates: Classification["gates"];
  to: Destination;
  /** For a declared read that its body makes a write. */
  hiddenWrite?: HiddenWrite | undefined;
  /** For a call that the hook and then the MCP proxy may both ask about, so that one approval serves both. */
  handover?: "leave" | "take" | undefined;
}

/** A write whose body has been parsed by its gates. */
export interface ParsedWrite {
  /** The skill version and destination that it was parsed for. */
  key: string;
  write: Write;
}

/** What an enforcement point passes to `decide` for a call that may be a write. */
export interface WriteInput {
  plane: Plane;
  parsed: ParsedWrite | undefined;
  /** A headless token or a chat echo. */
  confirmation: string | undefined;
  hasDisconnected(): boolean;
}

/** What the audit entry of an allowed write says about it. */
export interface ApprovedWrite {
  skill: string | undefined;
  operations: string[];
  bound: Record<string, unknown>;
  approval: Approval;
}

export const noSkillFor = (what: string): Refusal =>
  new Refusal(
    "writes_disabled",
    `No skill governs ${what}, so this call counts as a write that nobody can approve. A person can publish one with \`outturn skills publish\`.`,
  );

export function requireWritesOn({ workspace }: AgentCaller, { row }: ActiveSkill, reason?: string): void {
  if (row.writes !== "off") return;
  throw new Refusal(
    "writes_disabled",
    `That call is a write${reason ? ` because ${reason}` : ""}, and writes are off for skill ${row.name}. A person can turn them on with ` +
      `\`outturn skills writes ${row.name} on${workspaceFlag(workspace.name)}\`.`,
  );
}

const keyOf = ({ skill, to }: GatedWrite): string => JSON.stringify([skill?.name, skill?.version, to]);

/** Reads a write's fields as its gates name them, before the transaction. `earlier` is reused if it fits. */
export async function parseWrite(
  gated: GatedWrite,
  source: Source,
  earlier?: ParsedWrite,
): Promise<ParsedWrite> {
  const key = keyOf(gated);
  if (earlier?.key === key) return earlier;
  const { skill, gates, to, hiddenWrite } = gated;
  const write = await runTask(
    "describeSource",
    source,
    skill && { name: skill.name, version: skill.version },
    gates,
    to,
    hiddenWrite,
  );
  return { key, write };
}

/** The last step of a write's decision: uses an approval for this call, or requests one and refuses. */
export async function approveWrite(
  tx: Tx,
  caller: AgentCaller,
  gated: GatedWrite,
  input: WriteInput | undefined,
): Promise<ApprovedWrite> {
  const { session } = caller;
  if (!input || !session) throw new Error("A write came with no turn or no way to read it");
  // The skill or the rule changed after the body was parsed.
  if (input.parsed?.key !== keyOf(gated)) throw new Retry();
  // A caller that has gone must not use up an approval.
  if (input.hasDisconnected()) throw hungUp();
  const { write } = input.parsed;
  const { skill, handover } = gated;
  const requester = { ...caller, session };
  const approval =
    (handover === "take" ? await takeHandover(tx, requester, write) : undefined) ??
    (await requireApproval(input.plane, tx, requester, skill, write, input.confirmation));
  if (handover === "leave") await leaveHandover(tx, requester, write, approval);
  return {
    skill: skill?.name,
    operations: write.call.gates.map(({ operation }) => operation),
    bound: briefBoundFields(write.call),
    approval,
  };
}
