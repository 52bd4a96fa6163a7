import { inert } from "../../../base/inert-text.ts";
import type { WebhookTerms } from "../../../protocol/kinds/webhooks.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import { shortId, workspaceFlag } from "../../../protocol/model/names.ts";

/** An audit entry, or a test in the shape of one. */
export interface News extends Record<string, unknown> {
  type: string;
  at: string;
}

/** What leaves the plane. An entry's effect and signatures do not. */
const SENT = ["seq", "summary", "subject", "agent", "person", "token", "session", "scope", "reason", "bound"];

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
const LONGEST_SPAN = 180;
const MOST_FIELDS = 5;

/**
 * Text as a span of code that it cannot close. Chats find mentions and links even there, and some
 * ignore a request not to, so whatever could start one is spelled another way.
 */
function span(text: string): string {
  const harmless = inert(text)
    .replace(/[`<>&@#]/g, (mark) => `\\x${mark.charCodeAt(0).toString(16)}`)
    .replace(/:(?=\/\/)|[.。．｡](?=\p{L})/gu, "[$&]");
  const cut =
    harmless.length > LONGEST_SPAN ? `${harmless.slice(0, LONGEST_SPAN).toWellFormed()}…` : harmless;
  return `\`${cut || " "}\``;
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

function chatText(news: News, workspace: string): string {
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
    ...fields.slice(0, MOST_FIELDS).map(([name, value]) => `• ${span(`${name} = ${textOf(value)}`)}`),
    fields.length > MOST_FIELDS && `• and ${fields.length - MOST_FIELDS} more`,
    noun &&
      `At your terminal: \`outturn ${noun} show ${shortId(String(news.subject))}${workspaceFlag(workspace)}\``,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The exact bytes of a message, which stay the same on every attempt. */
export function bodyOf(news: News, { format }: WebhookTerms, workspace: string): string {
  if (format === "slack")
    return JSON.stringify({ text: chatText(news, workspace), unfurl_links: false, unfurl_media: false });
  const data = { workspace, ...Object.fromEntries(SENT.map((field) => [field, news[field]])) };
  return JSON.stringify({ type: news.type, timestamp: news.at, data }, (_key, value) =>
    typeof value === "string" ? inert(value) : value,
  );
}
