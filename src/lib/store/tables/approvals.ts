import type { PolicyState } from "../../protocol/kinds/policies.ts";

/** An approval request, or a write that passed without one. A request has the same id as its subject. */
export interface ApprovalRequestRow {
  id: string;
  workspace_id: string;
  agent_id: string;
  /** The turn that asked last. */
  session_id: string;
  /** The hash of all that makes two calls identical. */
  fingerprint: string;
  skill: string;
  skill_version: number;
  /** JSON: the operation, act and risk of each gate that matched. */
  gates: string;
  /** JSON: the bound fields that were sent, each as its JSON text. */
  bound: string;
  /**
   * JSON: some names of what else the call holds that its gates do not list as free, and `{query: NAME}` for
   * each bound field that is in the query and not in the body.
   */
  unlisted: string;
  /** JSON: the units that an approval can be extended to. */
  units: string;
  gist: string;
  /** How it was approved, or that it was denied or is unanswered. */
  outcome: "unanswered" | "denied" | "watcher" | "token" | "chat" | "policy";
  answered_by: string | null;
  reason: string | null;
  /** Until then the identical call joins this request, or is told of its denial. */
  open_until: number;
  asked_at: number;
  used_at: number | null;
}

/** A signed approval that an agent can still use. It has the id of the subject that was signed. */
export interface AllowanceRow {
  id: string;
  workspace_id: string;
  agent_id: string;
  /** The hash of what it is for: one call, a unit in a turn, or a headless token. */
  opens: string;
  /** JSON: what a headless token was issued for. */
  terms: string | null;
  given_by: string;
  uses_left: number;
  expires_at: number;
}

export interface ApprovalTables {
  intents: ApprovalRequestRow;
  allowances: AllowanceRow;
}

export interface PolicyRow {
  id: string;
  workspace_id: string;
  name: string;
  /** JSON. */
  rule: string;
  state: PolicyState;
  /** JSON: the gates that it was turned on for and that have not changed since, each with its digest. */
  signed_gates: string;
  created_by: string;
  /** When it got its present rule, and so when its trial began. */
  created_at: number;
  trial_ended_at: number | null;
  enabled_by: string | null;
}

/** A call that a policy passed. The totals are cumulative, so any period's use is the difference of two rows. */
export interface PolicyUseRow {
  policy_id: string;
  number: number;
  at: number;
  session_id: string;
  number_in_turn: number;
  /** Exact decimals as `readDecimal` gives them, which no column type of both databases can hold. */
  sum_before: string;
  sum_after: string;
}

export interface PolicyTables {
  policies: PolicyRow;
  policy_uses: PolicyUseRow;
}
