import { sql } from "kysely";
import { credentialRotate } from "../../../protocol/kinds/credentials.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Tx } from "../../../store/transaction.ts";
import { expireSubjects } from "../../signing/subjects.ts";

/** Drops the copies of seals that proposals hold, so that a credential's row has the only one. */
export async function forgetProposedSeals(tx: Tx, credential: CredentialRow): Promise<void> {
  const holders = await tx.db
    .selectFrom("subjects")
    .innerJoin("subject_bodies", "subject_bodies.subject_id", "subjects.id")
    .select("subjects.id")
    .where("subjects.level", "=", credential.workspace_id)
    .where("subjects.kind", "=", sql.lit(credentialRotate.kind))
    .where("subject_bodies.request", "like", `%${credential.id}%`)
    .execute();
  for (const { id } of holders) {
    await forgetRequest(tx, id);
    await expireSubjects(tx).where("id", "=", id).execute();
  }
}

export const forgetRequest = (tx: Tx, subjectId: string) =>
  tx.db.updateTable("subject_bodies").set({ request: "null" }).where("subject_id", "=", subjectId).execute();
