import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import type { ApprovalSummary } from "../../protocol/api/approvals.ts";
import {
  approvalGive,
  DEFAULT_EXTENSION_TIMES,
  MAX_EXTENSION_TIMES,
} from "../../protocol/kinds/approvals.ts";
import { egressApprove } from "../../protocol/kinds/egress.ts";
import { type KnownEffect, recognizeEffect } from "../../protocol/kinds/index.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const EXTEND_FLAGS = {
  extend: Flags.boolean({
    description: "Extend the approval to this act on the unit that its gate covers, for this turn",
  }),
  times: Flags.integer({
    description: `How often the extended approval may be used (default ${DEFAULT_EXTENSION_TIMES}, or ${MAX_EXTENSION_TIMES} if it lasts for a session)`,
    dependsOn: ["extend"],
    min: 2,
    max: MAX_EXTENSION_TIMES,
    helpValue: "N",
  }),
};

export const defaultTimesFor = ({ covers_session }: ApprovalSummary): number =>
  covers_session ? MAX_EXTENSION_TIMES : DEFAULT_EXTENSION_TIMES;

/** How many uses the flags ask for, if they ask for an extended approval. The default depends on the request. */
export async function extensionOf(
  operator: Operator,
  id: string | undefined,
  { extend, times }: { extend: boolean; times: number | undefined },
): Promise<number | undefined> {
  if (!extend) return undefined;
  if (times !== undefined || id === undefined) return times ?? DEFAULT_EXTENSION_TIMES;
  const api = await operator.api();
  return defaultTimesFor(await api.call("GET /v1/approvals/{id}", { params: { id } }));
}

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
