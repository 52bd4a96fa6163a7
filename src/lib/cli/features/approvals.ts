import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import type { ApprovalSummary } from "../../protocol/api/approvals.ts";
import { approvalGive, DEFAULT_EXTENSION_TIMES } from "../../protocol/kinds/approvals.ts";
import { egressApprove } from "../../protocol/kinds/egress.ts";
import { type KnownEffect, recognizeEffect } from "../../protocol/kinds/index.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const EXTEND_FLAGS = {
  extend: Flags.boolean({
    description: "Extend the approval to this act on the unit that its gate covers, for this turn",
  }),
  times: Flags.integer({
    description: `How often the extended approval may be used (default ${DEFAULT_EXTENSION_TIMES})`,
    dependsOn: ["extend"],
    min: 2,
    max: 100,
    helpValue: "N",
  }),
};

export const extensionOf = ({ extend, times }: { extend: boolean; times: number | undefined }) =>
  extend ? (times ?? DEFAULT_EXTENSION_TIMES) : undefined;

export const describeRequest = ({ origin, title, gist }: ApprovalSummary): string =>
  `${origin.agent}: ${title} · ${gist}`;

export const pickRequest = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "request",
    async () => (await operator.api()).call("GET /v1/approvals"),
    describeRequest,
  );

/** Refuses a reply that is anything but a host request, or an approval request with the requested extension. */
export function recognizeRequest(
  reply: { effect: unknown; hash: string },
  extend: number | undefined,
): KnownEffect {
  const known = recognizeEffect(reply);
  if (known.spec === egressApprove && extend === undefined) return known;
  if (known.spec === approvalGive && approvalGive.becomes.parse(known.effect.becomes)?.times === extend)
    return known;
  throw new Refusal(
    "hash_mismatch",
    "The plane answered with a different approval from the one requested, so nothing was signed. Tell the plane's owner.",
  );
}
