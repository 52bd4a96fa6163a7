export interface CredentialRow {
  id: string;
  /** Where it is listed and revoked. Its binding says where it may be used. */
  workspace_id: string;
  name: string;
  /** Base64 of the exact bytes that were sealed with it. */
  binding: string;
  /** Base64. Null once it is revoked: the row stays, so that its id is never used again. */
  sealed: string | null;
  key_id: string;
  created_by: string;
  created_at: number;
  revoked_at: number | null;
  /** Of the seal as it was made. It outlives a revocation and a change of seal key. */
  fingerprint: string;
  /** What an import compares, since it cannot compare secrets. */
  revision: string | null;
  /** JSON: the prefix or Basic user that the secret was sealed with. Null where the plane was not told. */
  form: string | null;
  rotated_by: string | null;
  rotated_at: number | null;
  /** To the minute. */
  last_used_at: number | null;
}

export interface CredentialTables {
  seal_keys: { key_id: string; public_key: string; created_at: number };
  credentials: CredentialRow;
}

export interface EgressRuleRow {
  id: string;
  workspace_id: string;
  agent_id: string;
  /** One host, or a wildcard such as `*.example.com`. */
  host: string;
  port: number;
  /** `tcp` is a tunnel. */
  scheme: "https" | "http" | "tcp";
  reach: "public" | "internal";
  /** JSON: the ids of one static credential, of an OAuth client's two, or of none. */
  credential_ids: string;
  /** Whether credential headers of the agent's own are sent on. */
  own_auth: "refused" | "passed";
  oauth_scope: string | null;
  /** How long a gated call is held for its answer when the client does not say, as a duration. */
  wait: string | null;
  created_by: string;
  created_at: number;
  /** The row stays, because a freeze must know which credentials its agents held. */
  removed_at: number | null;
}

/** A sandboxed agent's request for a host. Its id is its subject's, which has its state. */
export interface HostRequestRow {
  id: string;
  agent_id: string;
  host: string;
  port: number;
  answered_by: string | null;
  reason: string | null;
  asked_at: number;
}

export interface EgressTables {
  host_requests: HostRequestRow;
  egress_rules: EgressRuleRow;
  /** The turn that an agent key is served in when it is sent straight to the gateway. */
  key_turns: { token_id: string; session_id: string };
}
