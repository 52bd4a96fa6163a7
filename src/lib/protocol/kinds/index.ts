import { hashOf, sameJson } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import { type Effect, effectSchema, type KindSpec } from "../model/effect.ts";
import { agentKinds } from "./agents.ts";
import { approvalKinds } from "./approvals.ts";
import { credentialBind } from "./bindings.ts";
import { configKinds } from "./config.ts";
import { credentialKinds } from "./credentials.ts";
import { delegationKinds } from "./delegation.ts";
import { egressKinds } from "./egress.ts";
import { freezeKinds } from "./freezes.ts";
import { modelKinds } from "./model.ts";
import { offlineKinds, peopleKinds, recoveryKinds } from "./people.ts";
import { policyKinds } from "./policies.ts";
import { skillKinds } from "./skills.ts";
import { tokenKinds } from "./tokens.ts";
import { webhookKinds } from "./webhooks.ts";
import { workspaceKinds } from "./workspaces.ts";

const SPECS: KindSpec[] = [
  ...agentKinds,
  ...approvalKinds,
  credentialBind,
  ...configKinds,
  ...credentialKinds,
  ...delegationKinds,
  ...egressKinds,
  ...freezeKinds,
  ...modelKinds,
  ...offlineKinds,
  ...peopleKinds,
  ...policyKinds,
  ...recoveryKinds,
  ...skillKinds,
  ...tokenKinds,
  ...webhookKinds,
  ...workspaceKinds,
];

/** An effect that this version can draw whole, with the hash that it computed itself. */
export interface KnownEffect {
  spec: KindSpec;
  effect: Effect;
  hash: string;
}

/** The only way from a plane's reply to something that can be drawn or signed. */
export function recognizeEffect(reply: { effect: unknown; hash: string }): KnownEffect {
  const frame = effectSchema.safeParse(reply.effect);
  const spec = SPECS.find(({ kind }) => kind === frame.data?.kind);
  const parsed =
    spec &&
    effectSchema
      .extend({ change: spec.change, replaces: spec.replaces, becomes: spec.becomes })
      .safeParse(reply.effect);
  // Parsing may tidy a value, and then the card would not show what the hash covers.
  if (!spec || !parsed?.success || !sameJson(parsed.data, reply.effect)) {
    throw new Refusal(
      "unknown_effect",
      "This version of outturn cannot show all of that change, so it will not sign it. " +
        "Upgrade outturn to the plane's version.",
    );
  }
  const hash = hashOf(parsed.data);
  if (hash !== reply.hash) {
    throw new Refusal(
      "hash_mismatch",
      "The plane's hash is not the hash of the change that it sent, so nothing was signed. Tell the plane's owner.",
    );
  }
  return { spec, effect: parsed.data, hash };
}
