// A job gives rows: `{what, figure, note}`, and `versus` where it has a goal.
import { race } from "./load.js";

const perSecond = (rate) => `${Math.round(rate).toLocaleString("en")}/s`;

/** A figure of which less is better, with the goal as a share of the peer's. */
export const costRow = (what, ours, { unit, digits = 1, note, peer, theirs, atMost }) => ({
  what,
  figure: `${ours.toFixed(digits)} ${unit}`,
  note,
  versus: peer && {
    peer,
    figure: `${theirs.toFixed(digits)} ${unit}`,
    ratio: ours / theirs,
    goal: `≤ ${atMost}×`,
    met: ours / theirs <= atMost,
  },
});

/** Loads the plane, and `peer` if there is one. A target's `recorded()` must have grown by every request. */
export async function raceRow(what, plane, peer, { atLeast, note, ...options }) {
  const targets = peer ? [plane, peer] : [plane];
  const before = await Promise.all(targets.map((target) => target.recorded?.()));
  const results = await race(targets, options);
  for (const [index, { recorded, url }] of targets.entries()) {
    if (recorded && (await recorded()) - before[index] < results[index].requests) {
      throw new Error(`Some requests to ${url} are not on record`);
    }
  }
  const [ours, theirs] = results;
  const ratio = ours.perSecond / theirs?.perSecond;
  return {
    what,
    figure: perSecond(ours.perSecond),
    note: [
      `median ${ours.p50.toFixed(1)} ms, p99 ${ours.p99.toFixed(1)} ms`,
      `${ours.residentMiB.toFixed(0)} MiB`,
      note ?? [],
    ]
      .flat()
      .join(", "),
    versus: peer && {
      peer: peer.name,
      figure: perSecond(theirs.perSecond),
      ratio,
      goal: `≥ ${atLeast}×`,
      met: ratio >= atLeast,
    },
    memory: { ours: ours.residentMiB, theirs: theirs?.residentMiB },
  };
}

/** The plane's memory after the load that left the most, beside Vault's after its writes. */
export function memoryRows(rows) {
  const loads = rows.filter(({ memory }) => memory);
  const vault = loads.find(({ versus }) => versus?.peer.startsWith("Vault"));
  if (loads.length === 0) return [];
  return [
    costRow("Plane's memory after its heaviest load", Math.max(...loads.map(({ memory }) => memory.ours)), {
      unit: "MiB",
      digits: 0,
      peer: vault && "Vault, after its writes",
      theirs: vault?.memory.theirs,
      atMost: 0.4,
    }),
  ];
}

const timesOf = (ratio) => (ratio === undefined ? "" : `${ratio.toFixed(2)}×`);

export function lineOf({ what, figure, note, versus }) {
  const against = versus?.peer ? `${timesOf(versus.ratio)} ${versus.peer} (${versus.figure})` : [];
  return `${what.padEnd(52)} ${figure.padStart(12)}  ${[against, note ?? []].flat().join("; ")}`.trimEnd();
}

export function markdownOf(rows) {
  const cells = rows
    .filter(({ versus }) => versus)
    .map(({ what, figure, versus: { peer = "", figure: theirs = "", ratio, goal, met } }) => [
      ...[what, figure, peer, theirs, timesOf(ratio), goal],
      met ? "yes" : "no",
    ]);
  const table = [["Job", "Outturn", "Peer", "Peer's figure", "Ratio", "Goal", "Met"], ...cells];
  const widths = table[0].map((_, column) => Math.max(...table.map((row) => row[column].length)));
  const rule = widths.map((width) => "-".repeat(width));
  return table
    .toSpliced(1, 0, rule)
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
