import { sql } from "kysely";
import { SECOND } from "../../../base/time.ts";
import type { ApprovalSummary } from "../../../protocol/api/approvals.ts";
import { changeCount, unindexed } from "../../../store/lookup.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import type { StreamedReply } from "../../routing/route.ts";
import { inState, subjectsVisibleTo } from "../../signing/subject-views.ts";
import { summarizeApproval } from "./views.ts";

const MAX_ITEMS_SENT = 200;
const HEARTBEAT_MS = 10 * SECOND;

export const approvalsVisibleTo = (reader: Reader, caller: Caller) =>
  subjectsVisibleTo(reader, caller, ["approve"]);

/** Changes when a request joins or leaves any queue, and when anyone's authority does. */
async function queueMark(reader: Reader): Promise<[string]> {
  const { total, newest } = await reader.db
    .selectFrom("subjects")
    .select(({ fn }) => [fn.countAll().as("total"), fn.max(unindexed("id")).as("newest")])
    .where("decision", "=", "approve")
    .where("state", "=", sql.lit("pending"))
    .where("expires_at", ">", reader.now)
    .executeTakeFirstOrThrow();
  return [`${total} ${newest} ${await changeCount(reader)}`];
}

/** Streams the whole queue each time that it changes, so a reader that reconnects misses nothing. */
export function followQueue(plane: Plane, reauthenticate: () => Promise<Caller>): StreamedReply {
  return async function* (gone) {
    let [sent, spokeAt] = ["", 0];
    let known = new Map<string, ApprovalSummary>();
    while (!gone.aborted && !plane.closing.aborted) {
      const [mark] = await queueMark(plane.store.reader());
      const [caller, reader] = [await reauthenticate(), plane.store.reader()];
      const waiting = inState(approvalsVisibleTo(reader, caller), "pending", reader.now);
      // By the index of what is pending: that of ids would walk all history.
      const subjects = await waiting.orderBy("expires_at").orderBy("id").limit(MAX_ITEMS_SENT).execute();
      const counting = waiting.clearSelect().select(({ fn }) => fn.countAll<number>().as("total"));
      const total =
        subjects.length < MAX_ITEMS_SENT ? subjects.length : (await counting.executeTakeFirstOrThrow()).total;
      const now = `${total} ${subjects.map(({ id }) => id)}`;
      if (now !== sent) {
        const items: ApprovalSummary[] = [];
        for (const subject of subjects)
          items.push(known.get(subject.id) ?? (await summarizeApproval(reader, subject)));
        known = new Map(items.map((item) => [item.id, item]));
        yield `data: ${JSON.stringify({ items, total })}\n\n`;
        [sent, spokeAt] = [now, reader.now];
      } else if (Math.abs(reader.now - spokeAt) >= HEARTBEAT_MS / 2) {
        yield ":\n\n";
        spokeAt = reader.now;
      }
      await plane.lookout.waitWhile(queueMark, mark, HEARTBEAT_MS, () => gone.aborted);
    }
  };
}
