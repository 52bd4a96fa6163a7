import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import type { ActionItem } from "../../../protocol/api/inbox.ts";
import { shortId } from "../../../protocol/model/names.ts";
import { redactForRecord } from "../../../redact/text.ts";
import { findById, type PageRequest, page } from "../../../store/lookup.ts";
import type { ActionItemRow } from "../../../store/tables/admin-agent.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";
import { agentById, preloadAgents } from "../agents/agents.ts";

const MAX_WAITING_ITEMS = 20;

const itemsOf = (reader: Reader, workspaceId: string) =>
  reader.db.selectFrom("action_items").selectAll().where("workspace_id", "=", workspaceId);

export async function viewItem(reader: Reader, row: ActionItemRow): Promise<ActionItem> {
  const { id, title, detail, state, handled_by } = row;
  const agent = (await agentById(reader, row.agent_id)).name;
  return { id, agent, title, detail, state, raised_at: iso(row.raised_at), handled_by };
}

export async function itemFor(
  reader: Reader,
  workspace: Workspace,
  reference: string,
): Promise<ActionItemRow> {
  const item = await findById(itemsOf(reader, workspace.id), reference);
  if (!item) throw notFound("action item", reference, workspace, "inbox");
  return item;
}

export function listItems(
  reader: Reader,
  workspace: Workspace,
  query: PageRequest & { state: ActionItem["state"] | "any" },
) {
  const all = itemsOf(reader, workspace.id);
  const items = query.state === "any" ? all : all.where("state", "=", query.state);
  return page(items, ["id", "desc"], query, (row) => viewItem(reader, row), preloadAgents(reader));
}

export async function raiseItem(
  tx: Tx,
  agent: AgentRow,
  actor: Actor,
  given: { title: string; detail: string },
) {
  const [title, detail] = [redactForRecord(given.title), redactForRecord(given.detail)];
  const waiting = await tx.db
    .selectFrom("action_items")
    .select(["id", "title"])
    .where(({ and }) => and({ agent_id: agent.id, state: "waiting" as const }))
    .execute();
  const same = waiting.find((item) => item.title === title);
  if (same) return { id: same.id, created: false };
  if (waiting.length >= MAX_WAITING_ITEMS) {
    throw new Refusal(
      "too_many",
      `This agent has reached the limit of ${MAX_WAITING_ITEMS} waiting action items. Wait for a person to read them.`,
      { limit: "inbox_items" },
    );
  }
  const { workspace_id } = agent;
  const id = uuid();
  await tx.db
    .insertInto("action_items")
    .values({
      id,
      workspace_id,
      agent_id: agent.id,
      title,
      detail,
      state: "waiting",
      raised_at: tx.now,
      handled_by: null,
    })
    .execute();
  const summary = `raise action item ${shortId(id)}`;
  tx.record("action_item.raised", { visible_to: workspace_id, ...actor, action_item: id, summary });
  return { id, created: true };
}

export async function handleItem(tx: Tx, caller: Caller, item: ActionItemRow, state: "opened" | "dismissed") {
  const handled = { state, handled_by: caller.actor.token ?? caller.person.name };
  if (item.state === state && item.handled_by === handled.handled_by) return viewItem(tx, item);
  await tx.db.updateTable("action_items").set(handled).where("id", "=", item.id).execute();
  const about = { action_item: item.id, summary: `${state} action item ${shortId(item.id)}` };
  tx.record(`action_item.${state}`, { visible_to: item.workspace_id, ...caller.actor, ...about });
  return viewItem(tx, { ...item, ...handled });
}
