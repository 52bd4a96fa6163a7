import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { receiverOf, webhookAdd, webhookRemove } from "../../../protocol/kinds/webhooks.ts";
import { describeHost } from "../../../protocol/model/hosts.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { WebhookRow } from "../../../store/tables/webhooks.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import { headOf } from "../audit/entries.ts";
import { checkSeal } from "../credentials/upload.ts";
import {
  emptyOutbox,
  updateWebhook,
  viewWebhook,
  webhookNamed,
  webhookSettingsOf,
  webhooksOf,
} from "./webhooks.ts";

const MAX_WEBHOOKS = 20;

export const add = implementKind(webhookAdd, {
  authority: "settings:write",
  async derive(tx, request, { workspace }) {
    const { name, host, http, internal, events, plane_events } = request;
    if (http && !internal)
      throw new Refusal("invalid_input", "Plain HTTP is only for a host marked --internal.");
    await checkSeal(tx, request);
    const others = await webhooksOf(tx, workspace.id).execute();
    if (name !== null && others.some((other) => other.name === name))
      throw new Refusal(
        "already_exists",
        `A webhook is named ${name}. Choose another name, or remove it first.`,
      );
    if (others.length >= MAX_WEBHOOKS)
      throw new Refusal("too_many", `This workspace has the limit of ${MAX_WEBHOOKS} webhooks. Remove one.`);
    const of = `workspace ${workspace.name}${plane_events ? " and of the plane itself" : ""}`;
    const safety = [
      loosens(`${describeHost(host)} is told of the ${events.join(", ")} of ${of}`),
      events.includes("approvals") && loosens("a waiting approval comes with the bound fields of its call"),
      internal && loosens("internal: the host may have a private or loopback address"),
      http && loosens("plain HTTP: messages, and the URL's path, cross the network unencrypted"),
      notes(
        "the URL's path is sealed, so only whoever asked for this knows which channel or account it leads to",
      ),
      notes("a webhook only tells: nothing that it answers approves or changes anything"),
    ].filter((note) => note !== false);
    const owner = internal || plane_events ? (["plane:admin"] as const) : [];
    return { safety, signers: [[oneSignerWith("settings:write", "audit:read", ...owner)]] };
  },
  async apply(tx, { name, sealed, key_id, ...terms }, { workspace, lastSigner: last }) {
    const row: WebhookRow = {
      id: uuid(),
      workspace_id: workspace.id,
      name,
      terms: JSON.stringify(terms),
      sealed,
      key_id,
      queued_through: (await headOf(tx)).seq,
      busy_until: 0,
      last_attempt: null,
      last_test: null,
      delivered_at: null,
      created_by: last.person.name,
      created_at: tx.now,
      stopped_at: null,
      removed_at: null,
    };
    await tx.db.insertInto("webhooks").values(row).execute();
    return viewWebhook(tx, row);
  },
});

export const remove = implementKind(webhookRemove, {
  authority: "settings:write",
  async derive(tx, { webhook }, { workspace }) {
    const row = await webhookNamed(tx, workspace, webhook);
    const terms = webhookSettingsOf(row);
    return {
      replaces: { id: row.id, name: row.name, ...terms },
      safety: [
        loosens(`${receiverOf(terms)} is no longer told of ${terms.events.join(", ")}`),
        notes("messages that it has yet to take are dropped"),
      ],
      ...(terms.plane_events && { signers: [[oneSignerWith("settings:write", "plane:admin")]] }),
    };
  },
  async apply(tx, _request, { workspace, effect }) {
    const row = await webhookNamed(tx, workspace, effect.replaces.id);
    const removed = { removed_at: tx.now, sealed: null };
    await updateWebhook(tx, row.id, removed);
    await emptyOutbox(tx, row.id);
    return viewWebhook(tx, { ...row, ...removed });
  },
});
