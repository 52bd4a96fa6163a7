import * as z from "zod";
import { canonical, sha256Hex } from "../../base/canonical.ts";
import { WEBHOOK_EVENTS } from "../model/audit-events.ts";
import { defineKind } from "../model/effect.ts";
import { hash, host, id, name, setOf, time } from "../model/fields.ts";
import { authorityOf } from "../model/host-and-port.ts";

export const DEFAULT_WEBHOOK_EVENTS = ["approvals", "freezes", "revocations"] as const;

export const WEBHOOK_FORMATS = ["standard", "slack"] as const;

/** The parts of a webhook that are not secret. */
export const webhookSettings = z.strictObject({
  host,
  port: z.number().int().min(1).max(65535),
  http: z.boolean().default(false),
  internal: z.boolean().default(false),
  format: z.enum(WEBHOOK_FORMATS).default("standard"),
  events: setOf(z.enum(WEBHOOK_EVENTS))
    .min(1)
    .default([...DEFAULT_WEBHOOK_EVENTS]),
  plane_events: z.boolean().default(false),
});

export type WebhookSettings = z.output<typeof webhookSettings>;

export const receiverOf = ({ host, port, http }: WebhookSettings): string =>
  authorityOf({ host, port, scheme: http ? "http" : "https" });

/** HPKE's `info`. Under it is the JSON of a `WebhookSecrets`. */
export const WEBHOOK_LABEL = "outturn seal v1 webhook";

export interface WebhookSecrets {
  /** With its query. For a chat, it is all that it takes to post there. */
  path: string;
  secret: string;
}

export const SECRET_PREFIX = "whsec_";

/** So that a webhook edited in the database sends its path nowhere else. */
export const webhookBinding = (workspace: string, terms: WebhookSettings): Buffer =>
  Buffer.from(canonical({ workspace, ...terms }));

const attempt = z.object({
  message: z.string().describe("Its webhook-id"),
  at: time,
  status: z.number().nullable(),
  error: z.string().nullable().describe("Null if the receiver took it"),
});

export type WebhookAttempt = z.output<typeof attempt>;

export const webhookView = z.object({
  id,
  name: name.nullable(),
  ...webhookSettings.shape,
  state: z.enum(["active", "failing", "stopped", "removed"]),
  waiting: z.number().describe("Messages in its outbox"),
  delivered_at: time.nullable(),
  last_attempt: attempt.nullable(),
  last_test: attempt.nullable(),
  created_by: name,
  created_at: time,
});

export type WebhookView = z.output<typeof webhookView>;

const named = webhookSettings.extend({ name: name.nullable().default(null) });

export const webhookAdd = defineKind({
  kind: "webhook.add",
  request: named.extend({ sealed: z.base64().max(16_384), key_id: z.string().regex(/^[0-9a-f]{16}$/) }),
  change: named.extend({ sealed_sha256: hash }),
  state: ({ sealed, key_id: _, ...terms }) => ({ ...terms, sealed_sha256: sha256Hex(sealed) }),
  result: webhookView,
  title: ({ change }) => `add a webhook to ${receiverOf(change)}`,
});

export const webhookRemove = defineKind({
  kind: "webhook.remove",
  request: z.strictObject({ webhook: z.string().trim().toLowerCase().min(1).max(300) }),
  replaces: named.extend({ id }),
  result: webhookView,
  title: ({ replaces }) => `remove the webhook to ${receiverOf(replaces)}`,
});

export const webhookKinds = [webhookAdd, webhookRemove];
