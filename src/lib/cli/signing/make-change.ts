import { sameJson } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import type { ReplyOf } from "../../protocol/api/index.ts";
import type { SubjectView } from "../../protocol/api/proposals.ts";
import { type KnownEffect, recognizeEffect } from "../../protocol/kinds/index.ts";
import type { KindSpec } from "../../protocol/model/effect.ts";
import { validate } from "../../protocol/model/fields.ts";
import { shortId, workspaceFlag } from "../../protocol/model/names.ts";
import { inert } from "../../terminal/safe-text.ts";
import type { Operator } from "../framework/operator.ts";
import { done, EXIT, type Outcome } from "../framework/outcome.ts";
import { presentResult } from "./results.ts";
import { requirePins, type SigningFlags, showAndSign, showCard } from "./sign-subject.ts";
import { requireAbleToSign } from "./signing-key.ts";

export interface ChangeFlags extends Omit<SigningFlags, "hash"> {
  "dry-run"?: boolean;
  propose?: boolean;
}

const reference = ({ id, state, hash }: SubjectView) => ({ id, state, hash });

const howToConfirm = ({ id, workspace }: SubjectView) =>
  `  outturn proposals confirm ${shortId(id)}${workspaceFlag(workspace)}`;

function requireRequestedChange(
  operator: Operator,
  { effect }: KnownEffect,
  spec: KindSpec,
  request: unknown,
): void {
  const { workspace } = operator;
  const samePlace = !workspace || !effect.workspace || Object.values(effect.workspace).includes(workspace);
  if (effect.kind === spec.kind && samePlace && sameJson(effect.change, spec.state(request))) return;
  throw new Refusal(
    "hash_mismatch",
    "The plane answered with a different change from the one asked for, so nothing was signed. Tell the plane's owner.",
  );
}

/** An operator's own change is a proposal that the same command confirms. */
export async function makeChange(
  operator: Operator,
  spec: KindSpec,
  input: unknown,
  flags: ChangeFlags,
): Promise<Outcome> {
  const request = validate(spec.request, input);
  spec.state(request);
  const api = await operator.api();
  const signs = !flags["dry-run"] && !flags.propose;
  const signingError = signs ? whyCannotSign(operator, flags) : undefined;
  // If signing is impossible, a dry run still shows whether there is anything to change.
  const dry_run = flags["dry-run"] === true || signingError !== undefined;
  const reply = await api.call("POST /v1/proposals", { body: { kind: spec.kind, request, dry_run } });
  if (reply.proposal === null) {
    const { json } = presentResult(operator, spec.kind, reply.result, operator.workspace);
    return {
      json: { ...json, changed: false, proposal: null },
      text: done("That is already the case, so nothing was changed."),
    };
  }
  if (signingError) throw signingError;

  const { proposal } = reply;
  const params = { id: proposal.id };
  try {
    const known = recognizeEffect(proposal);
    requireRequestedChange(operator, known, spec, request);
    if (!signs) {
      await showCard(known, dry_run ? { context: proposal.context } : proposal);
      return dry_run
        ? dryRunOutcome(known)
        : pendingOutcome(proposal, "Proposed. Someone with the authority can now run:");
    }
    const body = await showAndSign(operator, proposal, known, flags);
    return confirmedOutcome(operator, await api.call("POST /v1/proposals/{id}/confirm", { params, body }));
  } catch (error) {
    // A proposal that its author declined to sign is withdrawn, so that no colleague confirms it.
    if (!dry_run)
      await api
        .call("POST /v1/proposals/{id}/reject", { params, body: { reason: "withdrawn" } })
        .catch(() => {});
    throw error;
  }
}

function whyCannotSign(operator: Operator, flags: ChangeFlags): unknown {
  try {
    requirePins(operator);
    requireAbleToSign(operator.home, flags["passphrase-file"]);
    return undefined;
  } catch (error) {
    return error;
  }
}

const dryRunOutcome = ({ effect, hash }: KnownEffect): Outcome => ({
  json: { changed: false, dry_run: true, effect, proposal: { id: null, state: "dry_run", hash } },
  text: ["This was a dry run. Nothing was changed."],
});

const pendingOutcome = (proposal: SubjectView, sentence: string): Outcome => ({
  json: { changed: false, proposal: reference(proposal), remaining_approvals: proposal.remaining_approvals },
  text: [sentence, inert(howToConfirm(proposal))],
});

/** The outcome of a signature: the change and its result, or that it waits for more signatures. */
export function confirmedOutcome(
  operator: Operator,
  reply: ReplyOf<"POST /v1/proposals/{id}/confirm">,
): Outcome {
  if (reply.state === "pending") {
    const sentence = `Signed. It needs ${plural(reply.remaining_approvals, "more signature")}. Ask a colleague to run:`;
    return { ...pendingOutcome(reply, sentence), exit: EXIT.waiting };
  }
  const { json, text } = presentResult(operator, reply.kind, reply.result, reply.workspace ?? undefined);
  return {
    json: { ...json, changed: true, proposal: reference(reply) },
    text: done(`Confirmed: ${reply.title}`, ...text),
  };
}
