import { inert } from "../../../base/inert-text.ts";
import type { WebhookSettings } from "../../../protocol/kinds/webhooks.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import { shortId, workspaceFlag } from "../../../protocol/model/names.ts";

/** An audit entry, or a test in the shape of one. */
export interface WebhookPayload extends Record<string, unknown> {
  type: string;
  at: string;
}

/** What leaves the plane. An entry's effect and signatures do not. */
const SENT_FIELDS = [
  "seq",
  "summary",
  "subject",
  "agent",
  "person",
  "token",
  "session",
  "scope",
  "reason",
  "bound",
];

const HEADINGS: Partial<Record<AuditEvent, string>> = {
  "freeze.set": "Frozen",
  "freeze.lift": "Freeze lifted",
  "plane.restored": "Restored from a backup",
  "plane.recover": "Recovered with the recovery code",
  "approval.requested": "Approval needed",
  "proposal.created": "Proposed",
  "webhook.test": "Test",
};

const NOUNS_TO_SHOW: Partial<Record<AuditEvent, string>> = {
  "freeze.set": "freezes",
  "approval.requested": "approvals",
  "proposal.created": "proposals",
};

/** These keep a message within 2,000 characters, which is all that some chats take. */
const MAX_SPAN_LENGTH = 180;
const MAX_FIELDS = 5;

/**
 * Text as a span of code that it cannot close. Chats find mentions and links even there, and some
 * ignore a request not to, so whatever could start one is spelled another way.
 */
function span(text: string): string {
  const harmless = inert(text)
    .replace(/[`<>&@#]/g, (mark) => `\\x${mark.charCodeAt(0).toString(16)}`)
    .replace(/:(?=\/\/)|[.。．｡](?=\p{L})/gu, "[$&]");
  const cut =
    harmless.length > MAX_SPAN_LENGTH ? `${harmless.slice(0, MAX_SPAN_LENGTH).toWellFormed()}…` : harmless;
  return `\`${cut || " "}\``;
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

function chatText(news: WebhookPayload, workspace: string): string {
  const who = (["agent", "person", "token"] as const).flatMap((role) =>
    news[role] ? `${role} ${span(textOf(news[role]))}` : [],
  );
  const fields = Object.entries(news.bound ?? {});
  const noun = NOUNS_TO_SHOW[news.type as AuditEvent];
  return [
    `Outturn · ${HEADINGS[news.type as AuditEvent] ?? "Revoked"}: ${span(textOf(news.summary ?? news.type))}`,
    [`workspace ${span(workspace)}`, ...who].join(", "),
    news.reason && `Reason given: ${span(textOf(news.reason))}`,
    fields.length > 0 && "The agent wrote:",
    ...fields.slice(0, MAX_FIELDS).map(([name, value]) => `• ${span(`${name} = ${textOf(value)}`)}`),
    fields.length > MAX_FIELDS && `• and ${fields.length - MAX_FIELDS} more`,
    noun &&
      `At your terminal: \`outturn ${noun} show ${shortId(String(news.subject))}${workspaceFlag(workspace)}\``,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The exact bytes of a message, which stay the same on every attempt. */
export function bodyOf(news: WebhookPayload, { format }: WebhookSettings, workspace: string): string {
  if (format === "slack")
    return JSON.stringify({ text: chatText(news, workspace), unfurl_links: false, unfurl_media: false });
  const data = { workspace, ...Object.fromEntries(SENT_FIELDS.map((field) => [field, news[field]])) };
  return JSON.stringify({ type: news.type, timestamp: news.at, data }, (_key, value) =>
    typeof value === "string" ? inert(value) : value,
  );
}
