import type { GitPush, RefUpdate } from "../protocol/kinds/approvals.ts";
import type { Field } from "./call-fields.ts";
import type { Surface } from "./terminal.ts";

/** What the card of a git push says about its refs. */

const ACTIONS_BY_DANGER = ["delete", "update", "fast-forward", "create"] as const;

function nounOf(ref: string): string {
  if (ref.startsWith("refs/heads/")) return "branch";
  return ref.startsWith("refs/tags/") ? "tag" : "ref";
}

function headingOf({ action, ref }: RefUpdate): string {
  const noun = nounOf(ref);
  if (action === "create") return `Creates a ${noun}`;
  if (action === "delete") return `DELETES a ${noun}`;
  if (noun === "tag") return "MOVES a tag";
  return action === "update"
    ? `Moves a ${noun}, and MAY REWRITE its history`
    : `Adds commits to a ${noun}, and keeps its history`;
}

function fieldsOf({ ref, action, from, to }: RefUpdate): Field[] {
  const fields: Field[] = [["ref", ref]];
  if (action !== "create") fields.push(["from", from]);
  if (action !== "delete") fields.push(["to", to]);
  return fields;
}

/** One part for each ref, with those that can lose commits first. */
export const pushParts = ({ updates }: GitPush): [heading: string, fields: Field[]][] =>
  ACTIONS_BY_DANGER.flatMap((action) => updates.filter((update) => update.action === action)).map(
    (update) => [headingOf(update), fieldsOf(update)],
  );

export const pushWarnings = ({ updates }: GitPush, paint: Surface["paint"]): string[] =>
  updates.every(({ action }) => action === "delete")
    ? []
    : [paint.yellow.bold("This card shows which refs change, but not the files in the push.")];

export const isPushField = (name: string): boolean => /^(refs|ref_actions|push_options)(\[\])?$/.test(name);
