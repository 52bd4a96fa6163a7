export interface PeopleTables {
  workspaces: { id: string; name: string; created_at: number; removed_at: number | null };
  people: { id: string; name: string; created_at: number; removed_at: number | null };
  keys: {
    fingerprint: string;
    person_id: string;
    public_key: string;
    /** The same person's key that signed for this one, if one did. */
    vouched_by: string | null;
    created_at: number;
    revoked_at: number | null;
  };
  /** The public half of the recovery code. */
  recovery_keys: { public_key: string; created_at: number };
  roles: { workspace_id: string; name: string; authorities: string; deny: string };
  /** `level` is a workspace's id, or `plane`. */
  role_holders: { person_id: string; level: string; role: string };
  settings: { level: string; key: string; value: string };
}
