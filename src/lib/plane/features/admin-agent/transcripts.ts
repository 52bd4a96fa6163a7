import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { iso } from "../../../base/time.ts";
import type { Message, TranscriptSummary } from "../../../protocol/api/admin-agent.ts";
import { shortId } from "../../../protocol/model/names.ts";
import type { Reasoning } from "../../../protocol/model/reasoning.ts";
import { redactStrictly } from "../../../redact/text.ts";
import { redactTree } from "../../../redact/value.ts";
import { findById } from "../../../store/lookup.ts";
import type { TranscriptRow } from "../../../store/tables/admin-agent.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import { privateSessionOwner, visibleTo } from "../../auth/visibility.ts";

const MAX_TITLE_LENGTH = 100;

/** Every look-up starts here, so that a transcript is its owner's alone. */
export const transcriptsOf = (reader: Reader, caller: Caller) =>
  reader.db
    .selectFrom("transcripts")
    .selectAll()
    .where("workspace_id", "=", caller.workspace.id)
    .where("person_id", "=", privateSessionOwner(caller));

export async function transcriptFor(
  reader: Reader,
  caller: Caller,
  reference: string,
): Promise<TranscriptRow> {
  const own = transcriptsOf(reader, caller);
  const row = await (reference === "last"
    ? own.orderBy("updated_at", "desc").orderBy("id", "desc").limit(1).executeTakeFirst()
    : findById(own, reference));
  if (!row)
    throw notFound(
      "transcript",
      reference === "last" ? "of yours" : reference,
      caller.workspace,
      "transcripts",
    );
  return row;
}

export const summarizeTranscript = ({
  id,
  title,
  started_at,
  updated_at,
}: TranscriptRow): TranscriptSummary => ({
  id,
  title,
  started_at: iso(started_at),
  updated_at: iso(updated_at),
});

export async function messagesOf(reader: Reader, { id }: TranscriptRow): Promise<Message[]> {
  const parts = await reader.db
    .selectFrom("transcript_parts")
    .select("messages")
    .where("transcript_id", "=", id)
    .orderBy("number")
    .execute();
  return parts.flatMap(({ messages }) => JSON.parse(messages));
}

const redacted = (message: Message): Message => ({
  ...message,
  content: redactStrictly(message.content),
  ...(message.role === "assistant" && {
    calls: message.calls.map((call) => ({ ...call, arguments: redactStrictly(call.arguments) })),
    ...(message.reasoning && { reasoning: redactTree(message.reasoning, redactStrictly) as Reasoning }),
  }),
});

/** The audit log says that there is a transcript, and never what it holds. */
const record = (
  tx: Tx,
  verb: "remove" | "start",
  { id, workspace_id, person_id }: TranscriptRow,
  { actor }: Caller,
) =>
  tx.record(`transcript.${verb}`, {
    visible_to: visibleTo(workspace_id, person_id),
    ...actor,
    subject: id,
    summary: `${verb} transcript ${shortId(id)}`,
  });

export async function startTranscript(tx: Tx, caller: Caller, messages: Message[]): Promise<TranscriptRow> {
  if (caller.use !== "login")
    throw new Refusal("forbidden", "The admin agent runs only for a person who is logged in.");
  const opening = redactStrictly(messages[0]?.content ?? "").replace(/[\s\0]+/g, " ");
  const row: TranscriptRow = {
    id: uuid(),
    workspace_id: caller.workspace.id,
    person_id: caller.person.id,
    title: opening.trim().slice(0, MAX_TITLE_LENGTH).toWellFormed(),
    parts: 0,
    bytes: 0,
    started_at: tx.now,
    updated_at: tx.now,
  };
  await tx.db.insertInto("transcripts").values(row).execute();
  record(tx, "start", row, caller);
  return addMessages(tx, row, messages);
}

export async function addMessages(tx: Tx, row: TranscriptRow, added: Message[]): Promise<TranscriptRow> {
  if (tx.isLowOnDisk)
    throw new Refusal("unavailable", "The plane is nearly out of disk space. An owner must free some.");
  const messages = JSON.stringify(added.map(redacted));
  const changes = {
    parts: row.parts + 1,
    bytes: row.bytes + Buffer.byteLength(messages),
    updated_at: tx.now,
  };
  if (changes.bytes > LIMITS.transcriptBytes) {
    throw new Refusal(
      "too_large",
      `This conversation has reached the limit of ${formatBytes(LIMITS.transcriptBytes)}. Start a new one.`,
    );
  }
  await tx.db
    .insertInto("transcript_parts")
    .values({ transcript_id: row.id, number: changes.parts, messages })
    .execute();
  await tx.db.updateTable("transcripts").set(changes).where("id", "=", row.id).execute();
  return { ...row, ...changes };
}

export async function removeTranscript(tx: Tx, row: TranscriptRow, caller: Caller): Promise<void> {
  await tx.db.deleteFrom("transcript_parts").where("transcript_id", "=", row.id).execute();
  await tx.db.deleteFrom("transcripts").where("id", "=", row.id).execute();
  record(tx, "remove", row, caller);
}
