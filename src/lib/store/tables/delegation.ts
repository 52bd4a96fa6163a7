export interface ClientKeyRow {
  agent_id: string;
  thumbprint: string;
  /** The public JWK. */
  jwk: string;
  created_at: number;
  revoked_at: number | null;
}

export interface GrantRow {
  /** The id of the consent that made it, so that one consent makes one grant. */
  id: string;
  workspace_id: string;
  person_id: string;
  agent_id: string;
  /** JSON lists. */
  scopes: string;
  audiences: string;
  purpose: string;
  created_at: number;
  expires_at: number;
  last_used_at: number | null;
  revoked_at: number | null;
}

export interface GrantTables {
  client_keys: ClientKeyRow;
  /** What an agent said about itself. `asked_scopes` is a JSON list, and gives it nothing. */
  registrations: { agent_id: string; client_name: string; asked_scopes: string; created_at: number };
  grants: GrantRow;
}

export interface SigningKeyRow {
  /** Its thumbprint, which is the `kid`. */
  id: string;
  /** The private JWK, in a JWE that only the plane's identity key opens. */
  wrapped: string;
  created_at: number;
  /** Null for the key that signs now. */
  trusted_until: number | null;
}

export interface ReceiptRow {
  id: string;
  workspace_id: string;
  person_id: string;
  agent_id: string;
  /** The delegated token's `jti`. */
  token_id: string;
  statement_digest: string;
  receipt: string;
}

export interface OAuthTables {
  signing_keys: SigningKeyRow;
  /** Client assertions that were used and tokens that were revoked, kept until they would fail anyway. */
  spent: { id: string; keep_until: number };
  receipts: ReceiptRow;
}
