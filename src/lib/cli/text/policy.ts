import type { PolicyView, Replay } from "../../protocol/api/policies.ts";
import { shortId } from "../../protocol/model/names.ts";
import { joinSections } from "../../terminal/card.ts";
import { hangingIndent, relativeTime } from "../../terminal/layout.ts";
import { inert } from "../../terminal/safe-text.ts";
import { details, table } from "../../terminal/table.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";

/** What people declined comes first, as that is where the policy and they disagree. */
export function replayText(replay: Replay, heading: string): string[] {
  const { paint, width } = stdoutSurface();
  const { declined, declined_calls, reasons } = replay;
  const which =
    declined > declined_calls.length ? ` (the latest ${declined_calls.length} of ${declined})` : "";
  return joinSections([
    [paint.bold(heading), ...hangingIndent("", inert(replay.summary), width)],
    declined === 0
      ? []
      : [
          paint.red.bold(`Declined by a person, and would pass${which}`),
          ...table(declined_calls, {
            request: ({ id }) => shortId(id),
            when: ({ at }) => relativeTime(at),
            agent: ({ agent }) => agent,
            call: ({ gist }) => gist,
            "declined by": ({ declined_by, reason }) => (reason ? `${declined_by}: ${reason}` : declined_by),
          }),
        ],
    reasons.length === 0
      ? []
      : table(reasons, { calls: ({ count }) => count, "still ask because": ({ reason }) => reason }),
  ]);
}

export function policyText(policy: PolicyView): string[] {
  const { ever, last_day, last_day_sum } = policy.passed;
  const { per_day, daily_sum } = policy.rule.caps;
  const states = { trial: "in trial: it only records", on: `on, signed by ${policy.enabled_by}`, off: "off" };
  return joinSections([
    details({
      Name: policy.name,
      State: states[policy.state],
      Rule: policy.in_words,
      Made: `by ${policy.created_by}, ${relativeTime(policy.created_at)}`,
      Passed: `${last_day} of ${per_day} in the last 24 hours, and ${ever} in all`,
      Sum: daily_sum && `${daily_sum.field} adds up to ${last_day_sum} in the last 24 hours`,
    }),
    policy.gates.length === 0
      ? ["It selects no gate now."]
      : table(policy.gates, {
          gate: ({ gate }) => gate,
          act: ({ act }) => act,
          risk: ({ risk }) => risk,
          covered: ({ asks_because }) => (asks_because ? `no: ${asks_because}` : "yes"),
        }),
    replayText(policy.evidence, "During its trial"),
  ]);
}
