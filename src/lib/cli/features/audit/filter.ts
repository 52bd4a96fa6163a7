import { Flags, type Interfaces } from "@oclif/core";
import { Refusal } from "../../../base/errors.ts";
import { iso, parseDuration } from "../../../base/time.ts";

export const AUDIT_FILTER_FLAGS = {
  agent: Flags.string({ description: "Only this agent's entries", helpValue: "NAME" }),
  person: Flags.string({ description: "Only this person's entries", helpValue: "NAME" }),
  session: Flags.string({ description: "Only this session's entries", helpValue: "ID" }),
  type: Flags.string({ description: "Only this type, or this part before its dot", helpValue: "TYPE" }),
  since: Flags.string({
    description: "From this long ago (1h), or from this date or time",
    helpValue: "WHEN",
  }),
  until: Flags.string({ description: "Up to this long ago, or up to this date or time", helpValue: "WHEN" }),
  writes: Flags.boolean({ description: "Only calls that an agent made to change something" }),
};

/** `Date.parse` would take 31 February for a day in March. */
function startsWithDay(text: string): boolean {
  const day = /^\d{4}-\d\d-\d\d/.exec(text)?.[0];
  return day !== undefined && new Date(day).toJSON()?.startsWith(day) === true;
}

export function parseTime(flag: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const ago = parseDuration(text);
  if (ago !== undefined) return iso(Math.max(0, Date.now() - ago));
  const at = startsWithDay(text) ? Date.parse(text) : Number.NaN;
  if (!Number.isNaN(at)) return iso(at);
  throw new Refusal(
    "invalid_input",
    `--${flag} is a duration such as 1h, or a time such as 2027-01-31T09:00Z.`,
  );
}

export function auditFilter(flags: Interfaces.InferredFlags<typeof AUDIT_FILTER_FLAGS>) {
  const { agent, person, session, type, writes } = flags;
  return {
    agent,
    person,
    session,
    type,
    writes,
    since: parseTime("since", flags.since),
    until: parseTime("until", flags.until),
  };
}
