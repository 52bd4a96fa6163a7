import { sql } from "kysely";
import { wildcardsOver } from "../../../protocol/model/wildcards.ts";
import type { EgressRuleRow, HostRequestRow } from "../../../store/tables/credentials.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { expireSubjects } from "../../signing/subjects.ts";

export type Target = Pick<HostRequestRow, "agent_id" | "host" | "port">;

const hostRequests = ({ db }: Reader) => db.selectFrom("host_requests").selectAll("host_requests");

export const hostRequestById = (reader: Reader, id: string): Promise<HostRequestRow> =>
  hostRequests(reader).where("id", "=", id).executeTakeFirstOrThrow();

export const latestHostRequest = (reader: Reader, target: Target): Promise<HostRequestRow | undefined> =>
  hostRequests(reader)
    .where(({ and }) => and(target))
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();

export const hostRequestsSince = (
  reader: Reader,
  agentId: string,
  since: number,
): Promise<HostRequestRow[]> =>
  hostRequests(reader).where("agent_id", "=", agentId).where("asked_at", ">", since).execute();

export const waitingHostRequests = (reader: Reader, agentId: string): Promise<HostRequestRow[]> =>
  hostRequests(reader)
    .innerJoin("subjects", "subjects.id", "host_requests.id")
    .where("host_requests.agent_id", "=", agentId)
    .where("state", "=", sql.lit("pending"))
    .where("expires_at", ">", reader.now)
    .execute();

export async function answerHostRequest(
  tx: Tx,
  id: string,
  answer: Pick<HostRequestRow, "answered_by" | "reason">,
): Promise<void> {
  await tx.db.updateTable("host_requests").set(answer).where("id", "=", id).execute();
}

/** Takes the requests that a new rule answers out of the queue, which also wakes the calls that wait on them. */
export async function closeHostRequests(tx: Tx, rule: EgressRuleRow): Promise<void> {
  for (const { id, host, port } of await waitingHostRequests(tx, rule.agent_id)) {
    if (port === rule.port && [host, ...wildcardsOver(host)].includes(rule.host))
      await expireSubjects(tx).where("id", "=", id).execute();
  }
}
