/** Something that an agent thinks a person should look at. It is text, and allows nothing. */
export interface ActionItemRow {
  id: string;
  workspace_id: string;
  agent_id: string;
  title: string;
  detail: string;
  state: "waiting" | "opened" | "dismissed";
  raised_at: number;
  handled_by: string | null;
}

export interface ActionItemTables {
  action_items: ActionItemRow;
}

export interface ModelRow {
  workspace_id: string;
  /** The server's base URL, with no final slash. */
  url: string;
  model: string;
  reach: "public" | "internal";
  credential_id: string | null;
  set_by: string;
  set_at: number;
}

export interface TranscriptRow {
  id: string;
  workspace_id: string;
  person_id: string;
  title: string;
  parts: number;
  bytes: number;
  started_at: number;
  updated_at: number;
}

export interface AdminAgentTables {
  models: ModelRow;
  transcripts: TranscriptRow;
  /** `messages` is JSON: those that were added together. */
  transcript_parts: { transcript_id: string; number: number; messages: string };
  /** Management sessions that serve an MCP client. */
  mcp_sessions: { session_id: string };
}
