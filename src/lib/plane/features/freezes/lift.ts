import { Refusal } from "../../../base/errors.ts";
import { freezeLift } from "../../../protocol/kinds/freezes.ts";
import { describeScope, shortId } from "../../../protocol/model/names.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { implementKind, quorumOfLifters } from "../../signing/kind.ts";
import { eligibleKeys } from "./eligibility.ts";
import { freezeById, overlapping, reasonsFor } from "./freezes.ts";

/** Lifting is a subject like any other. It has its freeze's id, and waits as long as the freeze does. */
export const lift = implementKind(freezeLift, {
  authority: "freezes:lift",
  internal: true,
  async derive(tx, request) {
    const freeze = await freezeById(tx, request.freeze);
    const { scope, target, generation } = freeze;
    const who = {
      global: "every agent",
      workspace: `every agent in ${describeScope(freeze)}`,
      agent: `agent ${target}`,
    }[scope];
    const reasons = (await reasonsFor(tx, freeze)).map(
      ({ at, by, reason }) =>
        `${at.slice(0, 16).replace("T", " ")} UTC, by ${by}: ${reason ?? "no reason given"}`,
    );
    return {
      replaces: { scope, ...(target !== null && { target }), generation, reasons },
      safety: [
        loosens(`${who} can act again, with its keys and grants`),
        notes("the turns, approvals and proposals that the freeze ended stay ended"),
      ],
      signers: [[quorumOfLifters(freeze.quorum)]],
      planeWide: scope === "global",
    };
  },
  async apply(tx, request) {
    await tx.db.updateTable("freezes").set({ lifted_at: tx.now }).where("id", "=", request.freeze).execute();
    return {};
  },
  async refuseSigner(reader, subject, person, fingerprint) {
    const keys = await eligibleKeys(reader, await freezeById(reader, subject.id), person);
    if (fingerprint === undefined ? keys.length > 0 : keys.includes(fingerprint)) return undefined;
    return new Refusal(
      "not_eligible",
      `Only the lifters and keys of when this freeze was set can vote on it, and ${person.name}'s key is not one. ` +
        `\`outturn freezes show ${shortId(subject.id)}\` tells who can.`,
    );
  },
  async context(reader, subject) {
    const freeze = await freezeById(reader, subject.id);
    // Every workspace reads a freeze on everything, so its card names no workspace's own.
    const others = freeze.workspace_id === null ? [] : await overlapping(reader, freeze, freeze.workspace_id);
    return { still_frozen_by: others.map((other) => `${shortId(other.id)} (${describeScope(other)})`) };
  },
});
