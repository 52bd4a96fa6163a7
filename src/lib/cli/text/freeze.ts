import { plural } from "../../base/text.ts";
import type { FreezeView } from "../../protocol/api/freezes.ts";
import { describeScope, shortId, workspaceFlag } from "../../protocol/model/names.ts";

const liftCommand = ({ id, workspace }: FreezeView): string =>
  `outturn freezes lift ${shortId(id)}${workspaceFlag(workspace)}`;

/** What it will take to lift an active freeze. */
export function howToLift(freeze: FreezeView): string[] {
  const { remaining_approvals: needed, can_vote, votes } = freeze;
  const more = plural(needed, votes.length > 0 ? "more vote" : "vote");
  if (can_vote.length < needed) {
    return [
      `Lifting it takes ${more}, and ${plural(can_vote.length, "lifter")} can still vote. See \`outturn plane recover\`.`,
    ];
  }
  return [`Lifting it takes ${more}, from ${can_vote.join(", ")}:`, `  ${liftCommand(freeze)}`];
}

export const otherFreezes = ({ still_frozen_by }: FreezeView): string[] =>
  still_frozen_by.map((other) => `${shortId(other.id)} (${describeScope(other)})`);
