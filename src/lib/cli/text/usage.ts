import { plural } from "../../base/text.ts";
import type { Usage } from "../../protocol/api/usage.ts";
import { joinSections } from "../../terminal/card.ts";
import { formatTimeSpan, hangingIndent } from "../../terminal/layout.ts";
import { inert } from "../../terminal/safe-text.ts";
import { type Columns, table } from "../../terminal/table.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";

const BAR_CELLS = 5;
const EIGHTHS = " ▏▎▍▌▋▊▉";

type Row = Usage["agents" | "gates"][number];
type GateRow = Usage["gates"][number];

/** A column of numbers, each with a bar against the largest. Any count above zero shows. */
function barred(rows: Row[], count: (row: Row) => number): (row: Row) => string {
  const most = rows.reduce((largest, row) => Math.max(largest, count(row)), 1);
  return (row) => {
    const eighths = Math.ceil((count(row) / most) * BAR_CELLS * 8);
    const bar = "█".repeat(Math.floor(eighths / 8)) + EIGHTHS.charAt(eighths % 8);
    return `${String(count(row)).padStart(String(most).length)} ${bar}`.trimEnd();
  };
}

const countColumns = (rows: Row[]): Columns<Row> => ({
  calls: barred(rows, ({ calls }) => calls),
  asks: barred(rows, ({ asks }) => asks),
  denied: ({ denied }) => denied,
  policy: ({ by_policy }) => by_policy,
  waited: ({ waited_ms, median_wait_ms }) => (median_wait_ms === null ? null : formatTimeSpan(waited_ms)),
  median: ({ median_wait_ms }) => (median_wait_ms === null ? null : formatTimeSpan(median_wait_ms)),
});

const nameOf = ({ skill, operation }: GateRow): string =>
  operation ? `${skill}/${operation}` : `${skill} (no gate)`;

function adviceOn(gate: GateRow): string {
  const approvals = `${nameOf(gate)}: ${plural(gate.approved, "approval")} and no denial.`;
  if (gate.operation === null)
    return `${approvals} Declare these calls in the skill, as reads or with a gate.`;
  if (!gate.policy_allowed) return `${approvals} No policy may pass it.`;
  return `${approvals} A policy that selects {act: ${gate.act}} could pass the routine ones.`;
}

export function usageText({ agents, gates, more }: Usage, since: string): string[] {
  const { paint, width } = stdoutSurface();
  if (agents.length === 0) return [inert(`No agent has made a call in the last ${since}.`)];
  const advice = gates
    .filter((gate) => gate.always_approved)
    .flatMap((gate) => hangingIndent("  ", inert(adviceOn(gate)), width));
  return joinSections([
    [paint.bold(inert(`Over the last ${since}`))],
    table(agents, { agent: ({ agent }) => agent, ...countColumns(agents) }),
    gates.length > 0 ? table(gates, { gate: nameOf, ...countColumns(gates) }) : [],
    more ? ["These are the busiest. Use --limit or --all for more."] : [],
    advice.length > 0 ? [paint.bold("Always approved unchanged"), ...advice] : [],
  ]);
}
