import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import type { SubjectSummary } from "../../../protocol/api/proposals.ts";
import { recognizeEffect } from "../../../protocol/kinds/index.ts";
import { shortId, workspaceFlag } from "../../../protocol/model/names.ts";
import { hangingIndent } from "../../../terminal/layout.ts";
import { MODEL_GUTTER } from "../../../terminal/model-text.ts";
import { askChoice } from "../../../terminal/prompts.ts";
import { canPrompt, note, printToStderr, stderrSurface } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { reportFailure } from "../../framework/outcome.ts";
import { showCard } from "../../signing/sign-subject.ts";
import { confirmProposal } from "../confirm-proposal.ts";

type Choice = "leave" | "reject" | "leave all" | "reject all";

const isCancelled = (error: unknown): boolean => error instanceof Refusal && error.code === "cancelled";

/** Only this command writes at the left edge, so this is how a person tells a card from a picture of one. */
function announcement(count: number): string[] {
  const { paint, width } = stderrSurface();
  if (count === 0) return [paint.dim("The plane holds no proposal from this answer. Nothing was changed.")];
  const sentence =
    `The plane holds ${plural(count, "proposal")} from this answer. ` +
    `Go by the card, and not by the lines marked "${MODEL_GUTTER}", which the model wrote.`;
  return ["", "━".repeat(width - 1), ...hangingIndent("", paint.bold(sentence), width), ""];
}

async function chooseInstead(left: number): Promise<Choice> {
  const choices = [
    { name: "Leave it for later", value: "leave" },
    { name: "Reject it", value: "reject" },
    ...(left > 1 ? [{ name: `Reject all ${left} that are left`, value: "reject all" }] : []),
  ];
  return askChoice("Not signed.", choices).then(
    (choice) => choice as Choice,
    (error) => (isCancelled(error) ? "leave all" : Promise.reject(error)),
  );
}

/** Undefined once there is nothing left to choose. */
async function offer(operator: Operator, id: string, left: number): Promise<Choice | undefined> {
  const read = async () => (await operator.api()).call("GET /v1/proposals/{id}", { params: { id } });
  try {
    if (canPrompt()) printToStderr((await confirmProposal(operator, id, {})).text ?? []);
    else {
      const proposal = await read();
      await showCard(recognizeEffect(proposal), proposal);
    }
  } catch (error) {
    // What was cancelled may be the prompt for a secret, which comes after the signature.
    if (isCancelled(error) && (await read()).state === "pending") return chooseInstead(left);
    reportFailure(error, false);
  }
  return undefined;
}

/** Shows each card, and at a terminal asks for the signature. Gives the proposals as they then stand. */
export async function review(operator: Operator, proposals: SubjectSummary[]) {
  const api = await operator.api();
  const reviewed = [];
  let choice: Choice | undefined;
  printToStderr(announcement(proposals.length));
  for (const [index, { id }] of proposals.entries()) {
    if (!choice?.endsWith("all")) choice = await offer(operator, id, proposals.length - index);
    let proposal = await api.call("GET /v1/proposals/{id}", { params: { id } });
    if (proposal.state === "pending" && choice?.startsWith("reject"))
      proposal = await api.call("POST /v1/proposals/{id}/reject", { params: { id }, body: {} });
    const { kind, title, state, hash, workspace } = proposal;
    if (state === "rejected") note(`Rejected: ${title}`);
    if (state === "pending")
      note(
        `Nothing has changed yet. To sign it: outturn proposals confirm ${shortId(id)}${workspaceFlag(workspace)}`,
      );
    reviewed.push({ id, kind, title, state, hash });
  }
  return reviewed;
}
