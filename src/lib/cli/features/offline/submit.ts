import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { redeemOfflineLogin } from "../../../client/offline-login.ts";
import { type Statement, verifyDecision } from "../../../protocol/formats/statement.ts";
import { shortId } from "../../../protocol/model/names.ts";
import type { Operator } from "../../framework/operator.ts";
import { done, EXIT, type Outcome, reportFailure } from "../../framework/outcome.ts";
import { presentResult } from "../../signing/results.ts";
import { noteTokenFile } from "../log-in.ts";
import { splitExtensionLine } from "./extension-line.ts";

interface SubmitResult {
  json: { id: string; state: string };
  text: string[];
}

async function logInWith(operator: Operator, signature: string, statement: Statement): Promise<SubmitResult> {
  const { home, profile } = operator;
  noteTokenFile(operator, await redeemOfflineLogin(profile, signature, statement));
  if (!home.profile().find()) home.use(profile);
  const { url, person } = profile.read();
  const json = { id: statement.subject, state: "confirmed", kind: "login", person, url };
  return { json, text: done(`Logged in to ${url} as ${person}.`) };
}

async function submitOne(operator: Operator, carried: string): Promise<SubmitResult> {
  const { signature, extend } = splitExtensionLine(carried);
  const { statement } = verifyDecision(signature, {});
  if (statement.kind === "login") return logInWith(operator, signature, statement);
  const reply = await (await operator.api()).call("POST /v1/offline/decisions", {
    body: { signature, extend },
  });
  const { id, person, kind = "", title, result, workspace } = reply;
  const what = title ? `${shortId(id)}, ${title}` : shortId(id);
  if (reply.state === "pending") {
    const needed = plural(reply.remaining_approvals, "more signature");
    return { json: reply, text: done(`Signed by ${person}: ${what}. It needs ${needed}.`) };
  }
  const shown =
    result === undefined ? undefined : presentResult(operator, kind, result, workspace ?? undefined);
  const json = { ...reply, result: shown?.json };
  return { json, text: done(`Signed by ${person}, and done: ${what}.`, ...(shown?.text ?? [])) };
}

/** Each decision stands alone: one that is refused neither stops the rest nor hides what they did. */
export async function submitDecisions(operator: Operator, decisions: string[]): Promise<Outcome> {
  const items: object[] = [];
  const text: string[] = [];
  let failure: { exit: number; error: object } | undefined;
  let waiting = false;
  for (const [index, carried] of decisions.entries()) {
    try {
      const handed = await submitOne(operator, carried);
      items.push(handed.json);
      text.push(...handed.text);
      waiting ||= handed.json.state === "pending";
    } catch (thrown) {
      if (decisions.length === 1 || !(thrown instanceof Refusal)) throw thrown;
      const error = {
        code: thrown.code,
        message: `Decision ${index + 1} of ${decisions.length}: ${thrown.message}`,
      };
      const exit = reportFailure(new Refusal(error.code, error.message), false);
      items.push({ error });
      failure ??= { exit, error };
    }
  }
  return {
    json: { items, next: null, error: failure?.error },
    text,
    exit: failure?.exit ?? (waiting ? EXIT.waiting : EXIT.done),
  };
}
