import { Refusal } from "../../../base/errors.ts";
import { iso, isoOrNull } from "../../../base/time.ts";
import {
  receiverOf,
  type WebhookAttempt,
  type WebhookSettings,
  type WebhookView,
} from "../../../protocol/kinds/webhooks.ts";
import { findById } from "../../../store/lookup.ts";
import type { WebhookRow } from "../../../store/tables/webhooks.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";

export const liveWebhooks = (reader: Reader) =>
  reader.db.selectFrom("webhooks").selectAll().where("removed_at", "is", null);

export const webhooksOf = (reader: Reader, workspaceId: string) =>
  liveWebhooks(reader).where("workspace_id", "=", workspaceId);

export const webhookSettingsOf = (row: WebhookRow): WebhookSettings => JSON.parse(row.terms);

/** By name, by id, or by `HOST[:PORT]` where that names one. */
export async function webhookNamed(reader: Reader, workspace: Workspace, given: string): Promise<WebhookRow> {
  const [all, reference] = [await webhooksOf(reader, workspace.id).execute(), given.toLowerCase()];
  const named =
    all.find(({ name }) => name === reference) ??
    (await findById(webhooksOf(reader, workspace.id), reference));
  if (named) return named;
  const [row, other] = all.filter((each) =>
    [webhookSettingsOf(each).host, receiverOf(webhookSettingsOf(each))].includes(reference),
  );
  // A whole URL is never repeated, as it may be a secret.
  if (!row) throw notFound("webhook", given.includes("/") ? "of that name" : given, workspace, "webhooks");
  if (!other) return row;
  throw new Refusal(
    "invalid_input",
    "More than one webhook goes there. Give an id from `outturn webhooks list`.",
  );
}

export async function updateWebhook(tx: Tx, id: string, changes: Partial<WebhookRow>): Promise<void> {
  await tx.db.updateTable("webhooks").set(changes).where("id", "=", id).execute();
}

export async function emptyOutbox(tx: Tx, id: string): Promise<void> {
  await tx.db.deleteFrom("outbox").where("webhook_id", "=", id).execute();
}

export async function viewWebhook(reader: Reader, row: WebhookRow): Promise<WebhookView> {
  const { waiting } = await reader.db
    .selectFrom("outbox")
    .select(({ fn }) => fn.countAll<number>().as("waiting"))
    .where("webhook_id", "=", row.id)
    .executeTakeFirstOrThrow();
  const last_attempt: WebhookAttempt | null = JSON.parse(row.last_attempt ?? "null");
  const health = row.stopped_at ? "stopped" : last_attempt?.error ? "failing" : "active";
  return {
    id: row.id,
    name: row.name,
    ...webhookSettingsOf(row),
    state: row.removed_at ? "removed" : health,
    waiting,
    delivered_at: isoOrNull(row.delivered_at),
    last_attempt,
    last_test: JSON.parse(row.last_test ?? "null"),
    created_by: row.created_by,
    created_at: iso(row.created_at),
  };
}
