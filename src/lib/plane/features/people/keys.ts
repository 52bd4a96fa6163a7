import { Refusal } from "../../../base/errors.ts";
import { keyAdd, keyRevoke } from "../../../protocol/kinds/people.ts";
import type { Requirement } from "../../../protocol/model/effect.ts";
import { loosens, notes, tightens } from "../../../protocol/model/safety.ts";
import { implementKind, quorumOfLifters } from "../../signing/kind.ts";
import type { Person } from "../../state/directory.ts";
import { liftQuorum } from "../../state/settings.ts";
import { insertKey, memberNamed, personKey, requireUnusedKey, viewPerson } from "./people.ts";
import { applyPeopleChange, requiredSigners } from "./required-signers.ts";

const ownSignature = ({ name }: Person): Requirement => ({ count: 1, holding: [], person: name });

const currentKeys = ({ id, keys }: Person) => ({ id, keys: keys.map((key) => key.fingerprint) });

const add = implementKind(keyAdd, {
  authority: "people:write",
  isSelfService: ({ name }, person) => name === person,
  async derive(tx, request, { workspace }) {
    const person = await memberNamed(tx, workspace, request.name);
    const key = personKey(request.key);
    if (currentKeys(person).keys.includes(key.fingerprint))
      return { unchanged: viewPerson(person, workspace) };
    await requireUnusedKey(tx, key);
    const { safety, admin, lifters } = await requiredSigners(tx, workspace.id, [
      [person, { ...person, keys: [...person.keys, key] }],
    ]);
    return {
      replaces: currentKeys(person),
      becomes: { fingerprint: key.fingerprint },
      safety: [loosens(`whoever holds the new key can sign as ${person.name}`), ...safety],
      // Without the person's own signature it takes the quorum, so that no admin can sign as a colleague.
      signers: [
        [ownSignature(person), ...lifters],
        [admin, quorumOfLifters(await liftQuorum(tx))],
      ],
    };
  },
  apply: (tx, { name, key }, { workspace, effect, signers }) =>
    applyPeopleChange(tx, async () => {
      const own = signers.find(({ person }) => person.id === effect.replaces.id);
      await insertKey(tx, effect.replaces.id, key, own?.fingerprint);
      return viewPerson(await memberNamed(tx, workspace, name), workspace);
    }),
});

const revoke = implementKind(keyRevoke, {
  authority: "people:write",
  isSelfService: ({ name }, person) => name === person,
  async derive(tx, { name, fingerprint }, { workspace }) {
    const person = await memberNamed(tx, workspace, name);
    const keys = person.keys.filter((key) => key.fingerprint !== fingerprint);
    if (keys.length === person.keys.length) {
      throw new Refusal(
        "not_found",
        `${name} has no such key. \`outturn people show ${name}\` lists their keys.`,
      );
    }
    const { safety, admin } = await requiredSigners(tx, workspace.id, [[person, { ...person, keys }]]);
    safety.unshift(
      tightens("the key stops counting, and so do its logins and its signatures on what is pending"),
    );
    if (keys.length === 0) safety.push(notes(`${name} will have no key, and a new one takes the quorum`));
    return { replaces: currentKeys(person), safety, signers: [[ownSignature(person)], [admin]] };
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
