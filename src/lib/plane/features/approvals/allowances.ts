import { hashOf } from "../../../base/canonical.ts";
import type { Extension, GatedCall, Unit } from "../../../protocol/kinds/approvals.ts";
import { isHookUnit, PROJECT_FOLDER } from "../../../skills/skill.ts";
import type { AllowanceRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { ApplyContext } from "../../signing/kind.ts";
import { findPerson } from "../../state/directory.ts";
import { lifetime } from "../../state/settings.ts";

/** The key of an extended approval. The session's id implies the agent and its person. */
export function unitKey({ skill, to }: GatedCall, { units, session }: Omit<Extension, "times">): string {
  if (!("tool" in to)) return hashOf({ skill, units, session, through: [to.host, to.credential] });
  // Any other unit can mean something else in another folder.
  const isWholeProject = units.every(({ field }) => field === PROJECT_FOLDER);
  return hashOf({ skill, units, session, through: isWholeProject ? null : (to.folder ?? null) });
}

/** Whether an extended approval of these units lasts for its session, and not for `approval_ttl`. */
export const lastsForSession = (units: Unit[]): boolean =>
  units.length > 0 && units.every(({ field }) => isHookUnit(field));

/** Turns a signed decision into something that an agent can spend. */
export async function grantAllowance(
  tx: Tx,
  { subject, workspace, lastSigner: last }: Pick<ApplyContext, "subject" | "workspace" | "lastSigner">,
  given: Pick<AllowanceRow, "agent_id" | "opens" | "uses_left" | "terms">,
  expiresAt?: number,
): Promise<AllowanceRow> {
  const allowance = {
    id: subject.id,
    workspace_id: workspace.id,
    given_by: last.person.name,
    expires_at: expiresAt ?? tx.now + (await lifetime(tx, "approval_ttl", workspace.id)),
    ...given,
  };
  await tx.db.insertInto("allowances").values(allowance).execute();
  return allowance;
}

/** An approval is valid only while its signer still has the key and the authority. */
export async function isSignerStillAuthorized(
  reader: Reader,
  { id, workspace_id }: AllowanceRow,
): Promise<boolean> {
  const signature = await reader.db
    .selectFrom("signatures")
    .select(["person_id", "fingerprint"])
    .where("subject_id", "=", id)
    .executeTakeFirst();
  const signer = signature && (await findPerson(reader, signature.person_id));
  if (!signer?.keys.some(({ fingerprint }) => fingerprint === signature?.fingerprint)) return false;
  return signer.access.holds("approvals:answer", workspace_id);
}

/**
 * The usable allowance for this key that expires first. One whose signer has lost the authority is ended,
 * or it would work again if they got their role back.
 */
export async function findAllowance(tx: Tx, opens: string): Promise<AllowanceRow | undefined> {
  const live = await tx.db
    .selectFrom("allowances")
    .selectAll()
    .where("opens", "=", opens)
    .where("expires_at", ">", tx.now)
    .where("uses_left", ">", 0)
    .orderBy("expires_at")
    .execute();
  for (const allowance of live) {
    if (await isSignerStillAuthorized(tx, allowance)) return allowance;
    await endAllowances(tx, { id: allowance.id });
  }
  return undefined;
}

export const allowanceById = (reader: Reader, id: string): Promise<AllowanceRow | undefined> =>
  reader.db.selectFrom("allowances").selectAll().where("id", "=", id).executeTakeFirst();

export const isUsable = (allowance: AllowanceRow | undefined, now: number): boolean =>
  allowance !== undefined && allowance.uses_left > 0 && allowance.expires_at > now;

/** The lock makes this exact, however many callers race. */
export async function spendAllowance(tx: Tx, { id, uses_left }: AllowanceRow): Promise<void> {
  await tx.db
    .updateTable("allowances")
    .set({ uses_left: uses_left - 1 })
    .where("id", "=", id)
    .execute();
}

export async function endAllowances(
  tx: Tx,
  which: Partial<Pick<AllowanceRow, "id" | "workspace_id" | "agent_id">>,
): Promise<void> {
  await tx.db
    .updateTable("allowances")
    .set({ expires_at: tx.now, uses_left: 0 })
    .where("expires_at", ">", tx.now)
    .where("uses_left", ">", 0)
    .where(({ and }) => and(which))
    .execute();
}
