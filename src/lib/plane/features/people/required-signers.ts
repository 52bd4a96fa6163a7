import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import {
  type Authority,
  isAuthority,
  isPlaneAuthority,
  PLANE_AUTHORITIES,
} from "../../../protocol/model/authorities.ts";
import type { Requirement } from "../../../protocol/model/effect.ts";
import { loosens, notes, type SafetyNote, tightens } from "../../../protocol/model/safety.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { oneSignerWith, quorumOfLifters } from "../../signing/kind.ts";
import { liftersWithSecurityKeys, liftNeedsSecurityKey } from "../../signing/lifting-keys.ts";
import { allPeople, canLift, currentLifters, type Person } from "../../state/directory.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { PersonRoles, PLANE_LEVEL } from "../../state/person-roles.ts";
import { liftQuorum, storeSetting } from "../../state/settings.ts";

/** A person before and after a change. Someone who joins or leaves has no keys and no roles there. */
export type PersonEdit = [before: Person, after: Person];

export const nonMember = ({ id, name }: Pick<Person, "id" | "name">): Person => ({
  id,
  name,
  keys: [],
  access: new PersonRoles([]),
});

export interface RequiredSigners {
  safety: SafetyNote[];
  /** The administrator whom the change needs. */
  admin: Requirement;
  /** The quorum, if the change gives a person or a key the power to lift; otherwise empty. */
  lifters: Requirement[];
}

const without = (items: string[], others: string[]) => items.filter((item) => !others.includes(item));

const liftingKeys = (person: Person) => (canLift(person) ? person.keys.map((key) => key.fingerprint) : []);

const isOwner = (person: Person) => person.keys.length > 0 && person.access.holds("plane:admin", PLANE_LEVEL);

/**
 * The one place that decides who must sign a change to people, keys or roles. It goes by what the
 * change does, so every way of reaching the same state needs the same signatures.
 */
export async function requiredSigners(
  reader: Reader,
  workspaceId: string,
  edits: PersonEdit[],
): Promise<RequiredSigners> {
  const edited = new Set(edits.map(([before]) => before.id));
  const untouched = (await allPeople(reader)).filter(({ id }) => !edited.has(id));
  const everyone = [...untouched, ...edits.map(([, after]) => after)];
  if (!everyone.some(isOwner)) {
    throw new Refusal(
      "last_owner",
      "That would leave the plane with no owner who can sign. Add another owner first.",
    );
  }

  const needs = new Set<Authority>(["people:write"]);
  const safety: SafetyNote[] = [];
  for (const [before, after] of edits) {
    const [had, has] = [before.access.heldAt(workspaceId), after.access.heldAt(workspaceId)];
    const [gained, lost] = [without(has, had), without(had, has)];
    if (isOwner(after) && !isOwner(before)) {
      safety.push(loosens(`${after.name} becomes an owner, and so an admin of every workspace`));
    }
    const reach = gained.every((each) => after.access.holds(each, PLANE_LEVEL)) ? "on the whole plane, " : "";
    if (gained.length > 0) safety.push(loosens(`${reach}${after.name} gains ${gained.join(", ")}`));
    if (lost.length > 0) safety.push(tightens(`${after.name} loses ${lost.join(", ")}`));
    // Nobody hands out what they do not hold. An owner stands for the plane's own authorities.
    for (const authority of gained.filter(isAuthority))
      if (!isPlaneAuthority(authority)) needs.add(authority);
    if (affectsOtherWorkspaces(workspaceId, before, after, lost)) needs.add("plane:admin");
  }

  const grows = edits.filter(
    ([before, after]) => without(liftingKeys(after), liftingKeys(before)).length > 0,
  );
  const quorum = await liftQuorum(reader);
  const [lifters, liftersAfter] = [(await currentLifters(reader)).length, everyone.filter(canLift).length];
  for (const [before, { name }] of grows) {
    safety.unshift(
      loosens(
        canLift(before)
          ? `another key can vote to lift freezes as ${name}`
          : `${name} can vote to lift freezes`,
      ),
    );
  }
  if (quorumAfter(quorum, lifters, liftersAfter) > quorum) {
    safety.push(tightens("the lift quorum rises from 1 to 2, as there will be a second lifter"));
  }
  if (liftersAfter < lifters && liftersAfter < quorum) {
    const left = plural(liftersAfter, "lifter");
    safety.push(
      notes(
        `WARNING: this leaves ${left} for a quorum of ${quorum}: no freeze can be lifted until \`outturn plane recover\` enrols more`,
      ),
    );
  } else if (liftersAfter < lifters && (await activeFreezes(reader)).size > 0) {
    safety.push(notes("a freeze is active, and only those who could lift when it was set may vote on it"));
  }

  const [keyed, quorumThen] = [liftersWithSecurityKeys(everyone), quorumAfter(quorum, lifters, liftersAfter)];
  if (keyed < quorumThen && (await liftNeedsSecurityKey(reader))) {
    safety.push(
      notes(
        `lifting needs security keys, and this leaves ${plural(keyed, "lifter")} with one for a quorum of ${quorumThen}: only \`outturn plane recover\` could mend that`,
      ),
    );
  }

  const holding = needs.has("plane:admin") ? (["plane:admin"] as const) : [...needs];
  return {
    safety,
    admin: oneSignerWith(...holding),
    lifters: grows.length > 0 ? [quorumOfLifters(quorum)] : [],
  };
}

/** Whether an edit touches what is not this workspace's to decide. */
function affectsOtherWorkspaces(workspaceId: string, before: Person, after: Person, lost: string[]): boolean {
  const elsewhere = (person: Person) =>
    person.access.roles
      .filter(({ level }) => level !== workspaceId)
      .map(({ level, name }) => `${level} ${name}`);
  const differ = (a: string[], b: string[]) => without(a, b).length + without(b, a).length > 0;
  const keysOf = (person: Person) => person.keys.map((key) => key.fingerprint);
  const onPlane = (person: Person) =>
    PLANE_AUTHORITIES.filter((each) => person.access.holds(each, PLANE_LEVEL));
  return (
    differ(elsewhere(before), elsewhere(after)) ||
    differ(onPlane(before), onPlane(after)) ||
    (elsewhere(before).length > 0 && differ(keysOf(before), keysOf(after))) ||
    lost.some((authority) => before.access.holds(authority, PLANE_LEVEL))
  );
}

const quorumAfter = (quorum: number, lifters: number, liftersAfter: number): number =>
  lifters < 2 && liftersAfter >= 2 ? Math.max(quorum, 2) : quorum;

/** The usual outcome: an administrator, and the quorum where it is needed. */
export async function deriveWithSigners(reader: Reader, workspaceId: string, edits: PersonEdit[]) {
  const { safety, admin, lifters } = await requiredSigners(reader, workspaceId, edits);
  return { safety, signers: [[admin, ...lifters]] };
}

/** Makes a change to people, and raises the quorum if it brings a second lifter. */
export async function applyPeopleChange<T>(tx: Tx, change: () => Promise<T>): Promise<T> {
  const [quorum, lifters] = [await liftQuorum(tx), (await currentLifters(tx)).length];
  const result = await change();
  const raised = quorumAfter(quorum, lifters, (await currentLifters(tx)).length);
  if (raised > quorum) await storeSetting(tx, "lift_quorum", String(raised));
  return result;
}
