import { Refusal } from "../../../base/errors.ts";
import { shortId, workspaceFlag } from "../../../protocol/model/names.ts";
import { askLine } from "../../../terminal/line-prompt.ts";
import { note, printToStderr, stderrSurface } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { type Outcome, reportFailure } from "../../framework/outcome.ts";
import { Conversation } from "./conversation.ts";
import { review } from "./review.ts";
import { drawMessages, PROMPT } from "./transcript-text.ts";

/** A missing model is reported before anyone types a question. */
export async function openConversation(operator: Operator, transcript: string | undefined) {
  const api = await operator.api();
  const { model } = await api.call("GET /v1/model");
  if (model) return { model, conversation: await Conversation.open(api, transcript) };
  throw new Refusal(
    "not_found",
    "This workspace has no model for the admin agent. An owner can set one with `outturn model set URL --model NAME`.",
  );
}

type Opened = Awaited<ReturnType<typeof openConversation>>;

async function exchange(operator: Operator, conversation: Conversation, question: string, quietly: boolean) {
  const { failure, ...answer } = await conversation.ask(question, { quietly });
  const proposals = failure && answer.proposals.length === 0 ? [] : await review(operator, answer.proposals);
  const notes = proposals.map(({ id, title, state }) => ({
    role: "note" as const,
    content: `Proposal ${shortId(id)}, to ${title}, is ${state}.`,
  }));
  if (notes.length > 0) await conversation.add(...notes);
  const result = { transcript: conversation.id, ...answer, proposals };
  if (failure instanceof Refusal) throw new Refusal(failure.code, failure.message, result);
  if (failure) throw failure;
  return result;
}

export async function askOnce(
  operator: Operator,
  opened: Opened,
  question: string,
  asJson: boolean,
): Promise<Outcome> {
  return { json: await exchange(operator, opened.conversation, question, asJson) };
}

/** Asks until the person leaves. A question that fails does not end it. */
export async function converse(operator: Operator, { model, conversation }: Opened): Promise<Outcome> {
  const { messages } = conversation;
  const history = messages.flatMap(({ role, content }) =>
    role === "user" && /^[^\p{C}]+$/u.test(content) ? content : [],
  );
  history.reverse();
  note(
    `The admin agent, using ${model.model} at ${new URL(model.url).host}.\nIt reads and proposes, and only you confirm. Ctrl-D leaves.\n`,
  );
  printToStderr(drawMessages(messages, stderrSurface()));
  for (;;) {
    const question = await askLine(PROMPT, history);
    if (question === undefined || /^\/?(exit|quit)$/i.test(question)) break;
    if (question === "") continue;
    await exchange(operator, conversation, question, false).catch((error) => reportFailure(error, false));
    printToStderr([""]);
  }
  if (conversation.id !== undefined)
    note(
      `To go on: outturn ask --resume ${shortId(conversation.id)}${workspaceFlag(operator.workspace ?? null)}`,
    );
  return {};
}
