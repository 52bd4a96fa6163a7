import { Refusal } from "../../../base/errors.ts";
import { keyAdd, keyRevoke } from "../../../protocol/kinds/people.ts";
import type { Requirement } from "../../../protocol/model/effect.ts";
import { loosens, notes, tightens } from "../../../protocol/model/safety.ts";
import { implement, quorumOfLifters } from "../../signing/kind.ts";
import type { Person } from "../../state/directory.ts";
import { liftQuorum } from "../../state/settings.ts";
import { changingPeople, judge } from "./judge.ts";
import { insertKey, memberNamed, personKey, requireUnusedKey, viewPerson } from "./people.ts";

const themselves = ({ name }: Person): Requirement => ({ count: 1, holding: [], person: name });

const presentKeys = ({ id, keys }: Person) => ({ id, keys: keys.map((key) => key.fingerprint) });

const add = implement(keyAdd, {
  authority: "people:write",
  isOwnAffair: ({ name }, person) => name === person,
  async derive(tx, request, { workspace }) {
    const person = await memberNamed(tx, workspace, request.name);
    const key = personKey(request.key);
    if (presentKeys(person).keys.includes(key.fingerprint))
      return { unchanged: viewPerson(person, workspace) };
    await requireUnusedKey(tx, key);
    const { safety, admin, lifters } = await judge(tx, workspace.id, [
      [person, { ...person, keys: [...person.keys, key] }],
    ]);
    return {
      replaces: presentKeys(person),
      becomes: { fingerprint: key.fingerprint },
      safety: [loosens(`whoever holds the new key can sign as ${person.name}`), ...safety],
      // Without the person's own signature it takes the quorum, so that no admin can sign as a colleague.
      signers: [
        [themselves(person), ...lifters],
        [admin, quorumOfLifters(await liftQuorum(tx))],
      ],
    };
  },
  apply: (tx, { name, key }, { workspace, effect, signers }) =>
    changingPeople(tx, async () => {
      const own = signers.find(({ person }) => person.id === effect.replaces.id);
      await insertKey(tx, effect.replaces.id, key, own?.fingerprint);
      return viewPerson(await memberNamed(tx, workspace, name), workspace);
    }),
});

const revoke = implement(keyRevoke, {
  authority: "people:write",
  isOwnAffair: ({ name }, person) => name === person,
  async derive(tx, { name, fingerprint }, { workspace }) {
    const person = await memberNamed(tx, workspace, name);
    const keys = person.keys.filter((key) => key.fingerprint !== fingerprint);
    if (keys.length === person.keys.length) {
      throw new Refusal(
        "not_found",
        `${name} has no such key. \`outturn people show ${name}\` lists their keys.`,
      );
    }
    const { safety, admin } = await judge(tx, workspace.id, [[person, { ...person, keys }]]);
    safety.unshift(
      tightens("the key stops counting, and so do its logins and its signatures on what is pending"),
    );
    if (keys.length === 0) safety.push(notes(`${name} will have no key, and a new one takes the quorum`));
    return { replaces: presentKeys(person), safety, signers: [[themselves(person)], [admin]] };
  },
  async apply(tx, { name, fingerprint }, { workspace }) {
    await tx.db
      .updateTable("keys")
      .set({ revoked_at: tx.now })
      .where("fingerprint", "=", fingerprint)
      .execute();
    return viewPerson(await memberNamed(tx, workspace, name), workspace);
  },
});

export const keyKinds = [add, revoke];
