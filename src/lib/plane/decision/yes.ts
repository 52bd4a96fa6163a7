import { Refusal } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import type { Yes } from "../../protocol/api/approvals.ts";
import { shortId, workspaceFlag } from "../../protocol/model/names.ts";
import type { AllowanceRow, IntentRow } from "../../store/tables/approvals.ts";
import type { SkillRow } from "../../store/tables/skills.ts";
import { RefusalThatCommits, type Tx } from "../../store/transaction.ts";
import { findAllowance, spendAllowance, unitKey } from "../features/approvals/allowances.ts";
import { echoFor, invalidEcho, objectionToChat } from "../features/approvals/chat.ts";
import { askPeople } from "../features/approvals/give.ts";
import { isHeadlessToken, spendToken } from "../features/approvals/headless.ts";
import {
  type Asker,
  closeIntents,
  draftIntent,
  fingerprintOf,
  insertIntent,
  openIntent,
  updateIntent,
} from "../features/approvals/intents.ts";
import { passByPolicy, recordTrials } from "../features/policies/passing.ts";
import type { Write } from "../gates/write.ts";
import type { Plane } from "../plane.ts";

/** How long a denial applies to the same call: retries raise no new request, but it can soon be made again. */
const DENIAL_STANDS_MS = MINUTE;

/** A write that needs an approval, and the open approval request for the identical call, if there is one. */
interface Asking {
  asker: Asker;
  skill: SkillRow;
  write: Write;
  fingerprint: string;
  open: IntentRow | undefined;
}

const refOf = (id: string): string => id.replaceAll("-", "").slice(-16);

/**
 * The last step of a write's decision: uses an approval, or else requests one and refuses. Its writes are
 * committed either way, since a request must be stored and a misused token must stay spent.
 */
export async function requireYes(
  plane: Plane,
  tx: Tx,
  asker: Asker,
  skill: SkillRow,
  write: Write,
  confirmation: string | undefined,
): Promise<Yes> {
  const fingerprint = await fingerprintOf(tx, asker, write);
  const asking = { asker, skill, write, fingerprint, open: await openIntent(tx, fingerprint) };
  try {
    if (asking.open?.outcome === "denied") throw await denial(tx, asking.open);
    if (confirmation)
      return await (isHeadlessToken(confirmation) ? byToken : byChat)(tx, asking, confirmation);
    const yes = (await byWatcher(tx, asking)) ?? (await byPolicy(tx, asking));
    if (yes) return yes;
    throw await request(plane, tx, asking);
  } catch (error) {
    throw error instanceof Refusal && error.code !== "unavailable" ? new RefusalThatCommits(error) : error;
  }
}

async function denial(tx: Tx, { id, answered_by, reason, open_until }: IntentRow): Promise<Refusal> {
  const until = tx.now + DENIAL_STANDS_MS;
  if (until < open_until) await updateIntent(tx, id, { open_until: until });
  const why = reason === null ? "and gave no reason." : `and said: ${reason}`;
  return new Refusal("approval_denied", `${answered_by} denied this call, ${why}`, { approval: id, reason });
}

async function request(
  plane: Plane,
  tx: Tx,
  { asker, skill, write, fingerprint, open }: Asking,
): Promise<Refusal> {
  const intent = open ?? draftIntent(asker, write, fingerprint, tx.now);
  const { id } = intent;
  if (!open) {
    await askPeople(plane, tx, asker, write.call, intent);
    await recordTrials(tx, asker, write.call, intent);
  } else if (open.session_id !== asker.session.id)
    await updateIntent(tx, id, { session_id: asker.session.id });
  const echo = (await objectionToChat(tx, asker, skill, write)) ? undefined : echoFor(id);
  const command = `outturn approvals approve ${shortId(id)}${workspaceFlag(asker.workspace.name)}`;
  const orChat = echo
    ? ` Or describe it to the person you are talking to, and if they agree, repeat it with Outturn-Confirmation: ${echo}.`
    : "";
  return new Refusal(
    "approval_required",
    `This write needs a person's approval, and nothing was done. Once someone has run \`${command}\`, repeat the identical call.${orChat}`,
    { approval: id, ...(echo && { chat_echo: echo }) },
  );
}

async function byWatcher(tx: Tx, asking: Asking): Promise<Yes | undefined> {
  const { write, asker, fingerprint } = asking;
  const { call, units } = write;
  const own = await findAllowance(tx, fingerprint);
  const allowance =
    own ??
    (units.length > 0
      ? await findAllowance(tx, unitKey(call, { units, session: asker.session.id }))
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
  if (Number(signed.numUpdatedRows) === 0) await notePassage(tx, asking, "watcher", allowance.given_by);
  return yesFrom("watcher", allowance);
}

async function byToken(tx: Tx, asking: Asking, token: string): Promise<Yes> {
  const allowance = await spendToken(tx, asking.asker, asking.write, token);
  await notePassage(tx, asking, "token", allowance.given_by);
  return yesFrom("token", allowance);
}

async function byChat(tx: Tx, asking: Asking, echo: string): Promise<Yes> {
  const { asker, skill, write, open } = asking;
  const objection = await objectionToChat(tx, asker, skill, write);
  if (objection) throw invalidEcho(objection);
  if (!open || echo !== echoFor(open.id))
    throw invalidEcho("That is not the echo of a waiting request for this very call.");
  await notePassage(tx, asking, "chat", null);
  return { way: "chat", ref: refOf(open.id) };
}

async function byPolicy(tx: Tx, asking: Asking): Promise<Yes | undefined> {
  const { asker, write, fingerprint } = asking;
  const policy = await passByPolicy(tx, asker, write.call, draftIntent(asker, write, fingerprint, tx.now));
  if (!policy) return undefined;
  await notePassage(tx, asking, "policy", null);
  return { way: "policy", ref: refOf(policy.id), policy: policy.name };
}

const yesFrom = (way: Yes["way"], { id, given_by }: AllowanceRow): Yes => ({
  way,
  ref: refOf(id),
  by: given_by,
});

/** Adds a call that passed with no card of its own to the history. Its request is closed, or it could run twice. */
async function notePassage(
  tx: Tx,
  asking: Asking,
  outcome: Yes["way"],
  answered_by: string | null,
): Promise<void> {
  const { asker, write, fingerprint, open } = asking;
  const passed = { outcome, answered_by, used_at: tx.now, session_id: asker.session.id };
  if (!open) return insertIntent(tx, { ...draftIntent(asker, write, fingerprint, tx.now), ...passed });
  await closeIntents(tx, { id: open.id });
  await updateIntent(tx, open.id, passed);
}
