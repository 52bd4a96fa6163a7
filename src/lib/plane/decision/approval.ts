import { Refusal } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import type { Approval } from "../../protocol/api/approvals.ts";
import { shortId, workspaceFlag } from "../../protocol/model/names.ts";
import type { AllowanceRow, ApprovalRequestRow } from "../../store/tables/approvals.ts";
import type { SkillRow } from "../../store/tables/skills.ts";
import { RefusalThatCommits, type Tx } from "../../store/transaction.ts";
import { findAllowance, spendAllowance, unitKey } from "../features/approvals/allowances.ts";
import { createApprovalRequest } from "../features/approvals/approve.ts";
import { echoFor, invalidEcho, whyChatCannotConfirm } from "../features/approvals/chat.ts";
import { isHeadlessToken, spendHeadlessToken } from "../features/approvals/headless.ts";
import {
  closeRequests,
  draftRequest,
  findOpenRequest,
  fingerprintOf,
  insertRequest,
  type Requester,
  updateRequest,
} from "../features/approvals/requests.ts";
import { passByPolicy, recordTrials } from "../features/policies/passing.ts";
import type { Write } from "../gates/write.ts";
import type { Plane } from "../plane.ts";

/** How long a denial applies to the same call: retries raise no new request, but it can soon be made again. */
const DENIAL_TTL_MS = MINUTE;

/** A write that needs an approval, and the open approval request for the identical call, if there is one. */
interface PendingWrite {
  requester: Requester;
  skill: SkillRow | null;
  write: Write;
  fingerprint: string;
  open: ApprovalRequestRow | undefined;
}

const refOf = (id: string): string => id.replaceAll("-", "").slice(-16);

/**
 * The last step of a write's decision: uses an approval, or else requests one and refuses. Its writes are
 * committed either way, since a request must be stored and a misused token must stay spent.
 */
export async function requireApproval(
  plane: Plane,
  tx: Tx,
  requester: Requester,
  skill: SkillRow | null,
  write: Write,
  confirmation: string | undefined,
): Promise<Approval> {
  const fingerprint = await fingerprintOf(tx, requester, write);
  const pending = { requester, skill, write, fingerprint, open: await findOpenRequest(tx, fingerprint) };
  try {
    if (pending.open?.outcome === "denied") throw await denial(tx, pending.open);
    if (confirmation)
      return await (isHeadlessToken(confirmation) ? byToken : byChat)(tx, pending, confirmation);
    const approval = (await byAllowance(tx, pending)) ?? (await byPolicy(tx, pending));
    if (approval) return approval;
    throw await requestApproval(plane, tx, pending);
  } catch (error) {
    throw error instanceof Refusal && error.code !== "unavailable" ? new RefusalThatCommits(error) : error;
  }
}

async function denial(tx: Tx, { id, answered_by, reason, open_until }: ApprovalRequestRow): Promise<Refusal> {
  const until = tx.now + DENIAL_TTL_MS;
  if (until < open_until) await updateRequest(tx, id, { open_until: until });
  const why = reason === null ? "and gave no reason." : `and said: ${reason}`;
  return new Refusal("approval_denied", `${answered_by} denied this call, ${why}`, { approval: id, reason });
}

async function requestApproval(
  plane: Plane,
  tx: Tx,
  { requester, skill, write, fingerprint, open }: PendingWrite,
): Promise<Refusal> {
  const requestRow = open ?? draftRequest(requester, write, fingerprint, tx.now);
  const { id } = requestRow;
  if (!open) {
    await createApprovalRequest(plane, tx, requester, write.call, requestRow);
    await recordTrials(tx, requester, write.call, requestRow);
  } else if (open.session_id !== requester.session.id)
    await updateRequest(tx, id, { session_id: requester.session.id });
  const echo = (await whyChatCannotConfirm(tx, requester, skill, write)) ? undefined : echoFor(id);
  const command = `outturn approvals approve ${shortId(id)}${workspaceFlag(requester.workspace.name)}`;
  const orChat = echo
    ? ` Or describe it to the person you are talking to, and if they agree, repeat it with Outturn-Confirmation: ${echo}.`
    : "";
  return new Refusal(
    "approval_required",
    `This write needs a person's approval, and nothing was done. Once someone has run \`${command}\`, repeat the identical call.${orChat}`,
    { approval: id, ...(echo && { chat_echo: echo }) },
  );
}

async function byAllowance(tx: Tx, pending: PendingWrite): Promise<Approval | undefined> {
  const { write, requester, fingerprint } = pending;
  const { call, units } = write;
  const own = await findAllowance(tx, fingerprint);
  const allowance =
    own ??
    (units.length > 0
      ? await findAllowance(tx, unitKey(call, { units, session: requester.session.id }))
      : undefined);
  if (!allowance) return undefined;
  await spendAllowance(tx, allowance);
  // The signed request's row is the history of its own call. Other calls under the approval get a new row.
  const signed = await tx.db
    .updateTable("intents")
    .set({ used_at: tx.now })
    .where(({ and }) => and({ id: allowance.id, fingerprint }))
    .where("used_at", "is", null)
    .executeTakeFirst();
  if (Number(signed.numUpdatedRows) === 0) await addToHistory(tx, pending, "watcher", allowance.given_by);
  return approvalFrom("watcher", allowance);
}

async function byToken(tx: Tx, pending: PendingWrite, token: string): Promise<Approval> {
  const allowance = await spendHeadlessToken(tx, pending.requester, pending.write, token);
  await addToHistory(tx, pending, "token", allowance.given_by);
  return approvalFrom("token", allowance);
}

async function byChat(tx: Tx, pending: PendingWrite, echo: string): Promise<Approval> {
  const { requester, skill, write, open } = pending;
  const refusal = await whyChatCannotConfirm(tx, requester, skill, write);
  if (refusal) throw invalidEcho(refusal);
  if (!open || echo !== echoFor(open.id))
    throw invalidEcho("That is not the echo of a waiting request for this very call.");
  await addToHistory(tx, pending, "chat", null);
  return { way: "chat", ref: refOf(open.id) };
}

async function byPolicy(tx: Tx, pending: PendingWrite): Promise<Approval | undefined> {
  const { requester, write, fingerprint } = pending;
  const policy = await passByPolicy(
    tx,
    requester,
    write.call,
    draftRequest(requester, write, fingerprint, tx.now),
  );
  if (!policy) return undefined;
  await addToHistory(tx, pending, "policy", null);
  return { way: "policy", ref: refOf(policy.id), policy: policy.name };
}

const approvalFrom = (way: Approval["way"], { id, given_by }: AllowanceRow): Approval => ({
  way,
  ref: refOf(id),
  by: given_by,
});

/** Adds a call that passed with no card of its own to the history. Its request is closed, or it could run twice. */
async function addToHistory(
  tx: Tx,
  pending: PendingWrite,
  outcome: Approval["way"],
  answered_by: string | null,
): Promise<void> {
  const { requester, write, fingerprint, open } = pending;
  const passed = { outcome, answered_by, used_at: tx.now, session_id: requester.session.id };
  if (!open) return insertRequest(tx, { ...draftRequest(requester, write, fingerprint, tx.now), ...passed });
  await closeRequests(tx, { id: open.id });
  await updateRequest(tx, open.id, passed);
}
