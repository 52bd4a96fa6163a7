import { loosens, notes, type SafetyNote, tightens } from "../protocol/model/safety.ts";
import { type Change, changesOf, describePatterns, type Edits, without } from "./changes.ts";
import { type Gated, gateAdded, gateChanged, gateRemoved } from "./compare-gates.ts";
import { formatPattern, isReadAnyway } from "./pattern.ts";
import { type Operation, type Pattern, patternsOf, type Skill } from "./skill.ts";

interface Side {
  operation: Operation;
  skill: Skill;
}

/** Operations are paired by name, because policies select by it: a rename is a removal and an addition. */
export function operationChanges(before: Skill | undefined, after: Skill | undefined): Change[] {
  const [old, next] = [byName(before), byName(after)];
  const removed = [...old]
    .filter(([name]) => !next.has(name))
    .flatMap(([name, side]) =>
      changesOf(side.operation.file, name, { whole: Object.values(edits(side, undefined, false)).flat() }),
    );
  const present = [...next].flatMap(([name, side]) =>
    changesOf(side.operation.file, name, edits(old.get(name), side, before === undefined)),
  );
  return [...removed, ...present];
}

const byName = (skill: Skill | undefined): Map<string, Side> =>
  new Map(skill?.operations.map((operation) => [operation.name, { operation, skill }]));

const gatedOf = (side: Side | undefined): Gated | undefined =>
  side?.operation.gate ? { ...side, gate: side.operation.gate } : undefined;

function edits(before: Side | undefined, after: Side | undefined, isFirstVersion: boolean): Edits {
  const [oldGate, newGate] = [gatedOf(before), gatedOf(after)];
  const read = [
    ...readsAdded(before, after),
    ...readsRemoved(before, after),
    ...conditionNotes(before, after),
  ];
  const scope = scopeNotes(before?.operation, after?.operation);
  const pin = pinNotes(before?.operation, after?.operation);
  if (before === undefined) {
    // A new operation's scope and pin are part of declaring it.
    return newGate
      ? { read, gate: [...gateAdded(newGate, isFirstVersion), ...scope, ...pin] }
      : { read: [...read, ...scope, ...pin] };
  }
  if (oldGate && newGate) return { ...gateChanged(oldGate, newGate), read, scope, pin };
  const gate = oldGate ? [gateRemoved(oldGate)] : newGate ? gateAdded(newGate, isFirstVersion) : [];
  return {
    gate,
    read,
    scope,
    pin,
    idle: newGate ? [] : inactiveKeyNotes(before.operation, after?.operation),
  };
}

const declaredOnlyBy = (side: Side, other: Side | undefined) =>
  without(side.operation.reads, other?.operation.reads ?? [], formatPattern);

const describeReads = (patterns: Pattern[], { operation, skill }: Side) =>
  `${operation.name} (${describePatterns(patterns, skill)})`;

function readsAdded(before: Side | undefined, after: Side | undefined): SafetyNote[] {
  if (after === undefined) return [];
  const added = declaredOnlyBy(after, before).filter((pattern) => !isReadAnyway(pattern));
  return added.length > 0 ? [loosens(`declared a read, so never asks: ${describeReads(added, after)}`)] : [];
}

function readsRemoved(before: Side | undefined, after: Side | undefined): SafetyNote[] {
  if (before === undefined) return [];
  const removed = declaredOnlyBy(before, after);
  const nowWrites = removed.filter((pattern) => !isReadAnyway(pattern));
  const { scope } = before.operation;
  const escapesScope = scope !== null && after?.operation.scope === scope && removed.length > 0;
  return [
    ...(nowWrites.length > 0 ? [tightens(`no longer a read: ${describeReads(nowWrites, before)}`)] : []),
    ...(escapesScope ? [loosens(`scope ${scope} no longer needed: ${describeReads(removed, before)}`)] : []),
  ];
}

function conditionNotes(before: Side | undefined, after: Side | undefined): SafetyNote[] {
  if (!before?.operation.reads.length || !after?.operation.reads.length) return [];
  const [old = [], next = []] = [before.operation.unless, after.operation.unless];
  const { name } = after.operation;
  return [
    ...without(next, old).map((entry) => tightens(`condition added: ${name} is a write with ${entry}`)),
    ...without(old, next).map((entry) => loosens(`condition removed: ${name} is a read even with ${entry}`)),
  ];
}

function scopeNotes(before: Operation | undefined, after: Operation | undefined): SafetyNote[] {
  const [old, next, name] = [before?.scope ?? null, after?.scope ?? null, (after ?? before)?.name];
  if (old === next) return [];
  if (old === null) return [tightens(`scope added: ${name} needs ${next}`)];
  if (next === null) return [loosens(`scope removed: ${name} no longer needs ${old}`)];
  return [loosens(`scope changed: ${name} needs ${next} in place of ${old}`)];
}

function pinNotes(before: Operation | undefined, after: Operation | undefined): SafetyNote[] {
  const name = (after ?? before)?.name;
  if (!before?.pin) return after?.pin ? [notes(`tool definition pinned: ${name}`)] : [];
  if (!after?.pin) return [loosens(`pin removed: ${name} is no longer held to its tool's definition`)];
  if (before.pin !== after.pin) return [loosens(`pin changed: ${name} accepts a new definition of its tool`)];
  const released = without(before.reads, patternsOf(after), formatPattern);
  return released.map((pattern) => loosens(`pin removed: ${name} no longer names ${formatPattern(pattern)}`));
}

/** With no gate these keys do nothing yet, but setting them is still part of the change. */
function inactiveKeyNotes(before: Operation, after: Operation | undefined): SafetyNote[] {
  if (after === undefined) return [];
  const setsTarget = after.target !== null && after.target !== before.target;
  return [
    ...(setsTarget ? [notes(`target set with no gate: ${after.name}, ${after.target}`)] : []),
    ...(after.reversible && !before.reversible
      ? [notes(`declared reversible with no gate: ${after.name}`)]
      : []),
  ];
}
