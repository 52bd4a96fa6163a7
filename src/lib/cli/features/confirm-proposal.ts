import { credentialBind } from "../../protocol/kinds/bindings.ts";
import type { Operator } from "../framework/operator.ts";
import type { Outcome } from "../framework/outcome.ts";
import { confirmedOutcome } from "../signing/make-change.ts";
import { reviewAndSign, type SigningFlags } from "../signing/sign-subject.ts";
import { sealBinding } from "./credentials/seal-binding.ts";

/** Shows a proposal's card, signs it, and does any follow-up on this machine, such as sealing a secret. */
export async function confirmProposal(operator: Operator, id: string, flags: SigningFlags): Promise<Outcome> {
  const api = await operator.api();
  const proposal = await api.call("GET /v1/proposals/{id}", { params: { id }, query: { to_sign: true } });
  const body = await reviewAndSign(operator, proposal, flags);
  const reply = await api.call("POST /v1/proposals/{id}/confirm", { params: { id: proposal.id }, body });
  const { json, text = [], ...outcome } = confirmedOutcome(operator, reply);

  // The secret is bound to the effect that was signed, whatever the reply says.
  const { kind, becomes, workspace } = proposal.effect;
  const sealing =
    kind === credentialBind.kind && workspace && reply.state === "confirmed"
      ? await sealBinding(operator, credentialBind.becomes.parse(becomes).credentials, workspace)
      : undefined;
  return {
    ...outcome,
    json: { ...(json as object), ...reply, ...sealing?.json },
    text: [...text, ...(sealing?.text ?? [])],
  };
}
