import type { AgentState } from "../../protocol/kinds/agents.ts";

export interface AgentRow {
  id: string;
  workspace_id: string;
  name: string;
  state: AgentState;
  /** Its ceiling, as a JSON list. */
  scopes: string;
  created_at: number;
  state_since: number;
}

/** The terms of a token. The token itself is never stored. */
export interface TokenRow {
  id: string;
  type: "login" | "service" | "agent";
  /** Who logged in, or who signed for it. */
  person_id: string;
  workspace_id: string | null;
  agent_id: string | null;
  name: string | null;
  /** JSON, by type. */
  terms: string;
  created_at: number;
  expires_at: number | null;
  last_used_at: number;
  revoked_at: number | null;
}

export interface SessionRow {
  id: string;
  workspace_id: string;
  agent_id: string;
  /** Null for a trigger, which runs for nobody. */
  person_id: string | null;
  /** The login or agent key that started it, which alone may extend the lease. */
  token_id: string;
  private_to: string | null;
  started_at: number;
  leased_until: number;
  ends_at: number;
  ended_at: number | null;
  /** 1 if the holder of the agent key said that the session runs in a sandbox. */
  sandboxed: 0 | 1;
  /** Set when it was ended on purpose, and not by a freeze or by its age. */
  stopped_at: number | null;
}

export interface AgentTables {
  agents: AgentRow;
  tokens: TokenRow;
  sessions: SessionRow;
}

/** The turn that stands for one run of a hook's harness, a proxy or a program. */
export interface NamedTurnRow {
  /** The hash of the agent key's id and the name that its holder gave the run. */
  id: string;
  session_id: string;
  /** Set when the session was ended on purpose. A freeze or the turn's age does not set it. */
  stopped_at: number | null;
}

/** An approval that the hook has used, kept for the proxy that the same call is about to reach. */
export interface HandoverRow {
  id: string;
  fingerprint: string;
  /** The hook's turn, which it does not outlive. */
  session_id: string;
  /** JSON: how it was approved. */
  yes: string;
  expires_at: number;
}

export interface ToolTurnTables {
  named_turns: NamedTurnRow;
  handovers: HandoverRow;
}
