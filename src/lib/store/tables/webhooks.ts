export interface WebhookRow {
  id: string;
  workspace_id: string;
  name: string | null;
  /** JSON: where it goes and what it is told. The seal opens only beside these. */
  terms: string;
  /** Base64: the URL's path and the signing secret. Null once it is removed. */
  sealed: string | null;
  key_id: string;
  /** The last audit entry that has been put in its outbox. */
  queued_through: number;
  /** An instance is calling it, or its receiver has asked for a pause. */
  busy_until: number;
  /** JSON: the last attempt, and the last one that was a test. */
  last_attempt: string | null;
  last_test: string | null;
  delivered_at: number | null;
  created_by: string;
  created_at: number;
  /** Its receiver answered 410. */
  stopped_at: number | null;
  removed_at: number | null;
}

/** A message that its receiver has yet to take. */
export interface MessageRow {
  id: string;
  webhook_id: string;
  /** The audit entry that it reports; null for a test. */
  seq: number | null;
  /** Lower goes first. */
  urgency: number;
  body: string;
  attempts: number;
  due_at: number;
  created_at: number;
}

export interface WebhookTables {
  webhooks: WebhookRow;
  outbox: MessageRow;
  /** See `store/entry-names.ts`. */
  entry_names: {
    entry: number;
    agent_name: string | null;
    person_name: string | null;
    short_session: string | null;
  };
}
