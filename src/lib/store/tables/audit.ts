export interface AuditRow {
  seq: number;
  at: number;
  type: string;
  visible_to: string;
  agent: string | null;
  person: string | null;
  session: string | null;
  salt: string;
  body: string;
  hash: string;
}

export interface AuditTables {
  /** One row: where the chain ends, the change counter that invalidates caches, and a recent time. */
  head: { seq: number; hash: string; changes: number; seen_at: number };
  /** Each time that an instance saw its clock go back. */
  clock_steps: { reached: number; back_to: number };
  audit: AuditRow;
  /** Entries that are stored and not yet in the chain, as the JSON of one commit's list. Ids rise with time. */
  unchained: { id: string; entries: string };
}

/** What stays of a run of archived entries: enough to compute their hashes again. */
export interface ArchivedLinksRow {
  first_seq: number;
  last_seq: number;
  /** The hash of the entry before the first. */
  previous: string;
  /** Base64 of deflated JSON: the time, type and digest of each. */
  links: string;
}

export interface ArchiveTables {
  archived_links: ArchivedLinksRow;
}

/** One row for each full block of audit entries; see `store/audit-blocks.ts`. */
export interface AuditBlockTables {
  stretches: { number: number; earliest: number; latest: number };
  /** How many of an agent's calls were allowed in a block. */
  stretch_calls: { visible_to: string; stretch: number; agent: string; reads: number; writes: number };
}
