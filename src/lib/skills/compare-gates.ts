import { loosens, notes, type SafetyNote, tightens } from "../protocol/model/safety.ts";
import { describePatterns, type Edits, without } from "./changes.ts";
import { formatPattern } from "./pattern.ts";
import { type Gate, isHookUnit, type Operation, RISKS, type Skill } from "./skill.ts";

export interface Gated {
  gate: Gate;
  operation: Operation;
  skill: Skill;
}

const describeGate = ({ gate, skill }: Gated) =>
  `${gate.requires} (${describePatterns(gate.matches, skill)}), risk ${gate.risk}`;

const freeing = (fields: string[]) => `${fields.join(", ")} may differ from what was approved`;
const covering = ({ covers, identified_by }: Gate) =>
  isHookUnit(identified_by)
    ? `one yes may cover the same ${covers} for the rest of a session (by ${identified_by})`
    : `one yes may cover a whole ${covers} (by ${identified_by})`;
const local = ({ gate, operation, skill }: Gated) =>
  loosens(
    `declared local, so never asks in a sandbox: ${operation.name} (${describePatterns(gate.matches, skill)})`,
  );
const REVERSIBLE = "declared reversible, so chat may confirm it";

/** A write with no gate needs an approval of the exact call. These are the ways in which a gate relaxes that. */
const relaxationsOf = ({ gate, operation }: Gated): string[] => [
  ...(gate.free.length > 0 ? [freeing(gate.free)] : []),
  ...(gate.covers === null ? [] : [covering(gate)]),
  ...(operation.reversible ? [REVERSIBLE] : []),
];

export const gateRemoved = (before: Gated): SafetyNote => loosens(`gate removed: ${describeGate(before)}`);

/** In a first version no write was possible before, so these relaxations loosen nothing. */
export function gateAdded(after: Gated, isFirstVersion: boolean): SafetyNote[] {
  const concede = isFirstVersion ? notes : loosens;
  return [
    tightens(`gate added: ${describeGate(after)}`),
    ...relaxationsOf(after).map((text) => concede(`new gate ${after.gate.requires}: ${text}`)),
    ...(after.operation.local ? [local(after)] : []),
  ];
}

/** A change counts as tightening only if that can be proved. Anything else counts as loosening. */
export function gateChanged(before: Gated, after: Gated): Edits {
  const [old, next] = [before.gate, after.gate];
  const looser = (text: string) => loosens(`gate loosened: ${old.requires}, ${text}`);
  const tighter = (text: string) => tightens(`gate tightened: ${old.requires}, ${text}`);
  const unclear = (key: string, from: string | null, to: string | null) =>
    from === to ? [] : [loosens(`gate changed: ${old.requires}, ${key} ${from ?? "none"} → ${to ?? "none"}`)];
  const each = <Item>(items: Item[], note: (items: Item[]) => SafetyNote) =>
    items.length > 0 ? [note(items)] : [];
  const sorted = (fields: string[]) => fields.toSorted().join(", ") || null;
  const policiesApply = next.auto === "allowed";
  const sameUnit = old.covers === next.covers && old.identified_by === next.identified_by;
  const riskNote = RISKS.indexOf(next.risk) < RISKS.indexOf(old.risk) ? looser : tighter;

  return {
    requires: unclear("act", old.requires, next.requires),
    matches: [
      ...each(without(old.matches, next.matches, formatPattern), (dropped) =>
        looser(`no longer guards ${describePatterns(dropped, before.skill)}`),
      ),
      ...each(without(next.matches, old.matches, formatPattern), (added) => {
        const calls = describePatterns(added, after.skill);
        if (after.operation.local) return looser(`never asks in a sandbox about ${calls}`);
        return policiesApply || relaxationsOf(after).length > 0
          ? looser(`its policies and allowances now reach ${calls}`)
          : tighter(`now also guards ${calls}`);
      }),
    ],
    binds: [
      ...each(without(old.binds, next.binds), (fields) => looser(`no longer binds ${fields.join(", ")}`)),
      // An unlisted field makes a policy ask, and a bound one does not.
      ...each(without(next.binds, old.binds), (fields) =>
        policiesApply
          ? looser(`now binds ${fields.join(", ")}, so a policy may pass calls that set it`)
          : tighter(`now binds ${fields.join(", ")}`),
      ),
    ],
    numbers: unclear("numbers", sorted(old.numbers), sorted(next.numbers)),
    free: [
      ...each(without(next.free, old.free), (fields) => looser(freeing(fields))),
      ...each(without(old.free, next.free), (fields) => tighter(`${fields.join(", ")} no longer free`)),
    ],
    covers: sameUnit
      ? []
      : [
          next.covers === null
            ? tighter(`one yes no longer covers a whole ${old.covers}`)
            : looser(covering(next)),
        ],
    risk: old.risk === next.risk ? [] : [riskNote(`risk ${old.risk} → ${next.risk}`)],
    auto:
      old.auto === next.auto
        ? []
        : [policiesApply ? looser("auto never → allowed") : tighter("auto allowed → never")],
    local:
      Boolean(before.operation.local) === Boolean(after.operation.local)
        ? []
        : [after.operation.local ? local(after) : tighter("no longer local, so it asks in a sandbox too")],
    target: unclear("target", before.operation.target, after.operation.target),
    reversible:
      before.operation.reversible === after.operation.reversible
        ? []
        : [after.operation.reversible ? looser(REVERSIBLE) : tighter("no longer declared reversible")],
  };
}
