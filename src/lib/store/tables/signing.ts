import type { SubjectState } from "../../protocol/api/proposals.ts";
import type { DecisionKind } from "../../protocol/formats/statement.ts";
import type { FreezeScope } from "../../protocol/kinds/freezes.ts";

/** Something that waits for signatures, less its request and effect, which can be large. */
export interface SubjectRow {
  id: string;
  decision: DecisionKind;
  kind: string;
  /** A row stays `pending` past its time; readers go by `expires_at`. */
  state: SubjectState;
  /** Where it was asked for, which is where it is derived again. */
  workspace_id: string;
  /** The workspace's id, or `plane` for a change to the whole plane. */
  level: string;
  private_to: string | null;
  person_id: string | null;
  agent_id: string | null;
  session_id: string | null;
  hash: string;
  /** JSON: what a list shows, and who may sign. */
  outline: string;
  created_at: number;
  expires_at: number;
  decided_at: number | null;
}

export interface FreezeRow {
  id: string;
  scope: FreezeScope;
  /** The workspace's or the agent's id, or `plane`. */
  scope_id: string;
  workspace_id: string | null;
  target: string | null;
  generation: number;
  quorum: number;
  /** JSON: the lifters and their keys when it was set. */
  eligible: string;
  created_at: number;
  lifted_at: number | null;
}

export interface DecisionTables {
  subjects: SubjectRow;
  subject_bodies: { subject_id: string; request: string; effect: string };
  signatures: {
    subject_id: string;
    person_id: string;
    fingerprint: string;
    hash: string;
    signed: string;
    signed_at: number;
    expires_at: number;
    /** How far the clock has gone back since. `expires_at` stays as signed, to recognize a repeat. */
    set_back_ms: number;
  };
  freezes: FreezeRow;
  freeze_reasons: {
    freeze_id: string;
    generation: number;
    given_by: string;
    reason: string | null;
    dedupe_key: string | null;
    at: number;
  };
}

export interface SubjectPieceTables {
  /** `json` is a JSON string: a part of one of the long strings of a subject's body. */
  subject_pieces: { subject_id: string; number: number; json: string };
}
