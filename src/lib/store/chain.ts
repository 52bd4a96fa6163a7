import { randomUUID } from "node:crypto";
import type { CompiledQuery, DatabaseConnection } from "kysely";
import { canonical } from "../base/canonical.ts";
import { iso } from "../base/time.ts";
import { bodyDigest, linkHash } from "../protocol/formats/audit-chain.ts";
import type { Db } from "./backend.ts";
import { withParameters } from "./by-id.ts";
import type { AuditRow, AuditTables } from "./tables/audit.ts";

export type Head = AuditTables["head"];

/** An exported entry has these fields beside those of its body, so a body that used one would fail verification. */
type ChainField = "seq" | "at" | "type" | "salt" | "digest" | "hash" | "checkpoint";

/** An entry's body. Every value must be JSON, and none a secret or a token. */
export interface EntryFields extends Partial<Record<ChainField, never>> {
  /** Who may read the body; see `plane/auth/visibility.ts`. */
  visible_to: string;
  agent?: string | undefined;
  person?: string | undefined;
  session?: string | undefined;
  [field: string]: unknown;
}

export type UnlinkedRow = Omit<AuditRow, "seq" | "hash">;

export const unlinkedRow = (at: number, type: string, fields: EntryFields): UnlinkedRow => ({
  at,
  type,
  visible_to: fields.visible_to,
  agent: fields.agent ?? null,
  person: fields.person ?? null,
  session: fields.session ?? null,
  salt: randomUUID(),
  body: canonical(fields),
});

const COLUMNS = [
  "seq",
  "at",
  "type",
  "visible_to",
  "agent",
  "person",
  "session",
  "salt",
  "body",
  "hash",
] as const;
const ROWS_PER_INSERT = 256;

/** The queries that every transaction makes, each compiled once. */
export class Chain {
  readonly #db: Db;
  readonly #readHead: CompiledQuery;
  readonly #writeHead: CompiledQuery;
  readonly #takeUnchained: CompiledQuery;
  readonly #inserts = new Map<number, CompiledQuery>();

  constructor(db: Db) {
    this.#db = db;
    this.#readHead = db.selectFrom("head").selectAll().compile();
    this.#takeUnchained = db.deleteFrom("unchained").returningAll().compile();
    this.#writeHead = db.updateTable("head").set({ seq: 0, hash: "", changes: 0 }).compile();
  }

  async head(connection: DatabaseConnection): Promise<Head> {
    const [head] = (await connection.executeQuery<Head>(this.#readHead)).rows;
    if (!head) throw new Error("the head of the audit log is missing");
    return head;
  }

  /** Removes the entries that wait, oldest first. The caller must append them in the same transaction. */
  async takeUnchained(connection: DatabaseConnection): Promise<UnlinkedRow[]> {
    const { rows } = await connection.executeQuery<AuditTables["unchained"]>(this.#takeUnchained);
    return rows
      .sort((one, other) => (one.id < other.id ? -1 : 1))
      .flatMap(({ entries }) => JSON.parse(entries));
  }

  /** Links `rows` after `head`, and gives the new head. The caller holds the write lock. */
  async append(connection: DatabaseConnection, head: Head, rows: UnlinkedRow[]): Promise<Head> {
    let { seq, hash } = head;
    for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
      const part = rows.slice(start, start + ROWS_PER_INSERT);
      const parameters: unknown[] = [];
      for (const { at, type, visible_to, agent, person, session, salt, body } of part) {
        seq += 1;
        hash = linkHash(hash, { seq, at: iso(at), type }, bodyDigest(salt, body));
        parameters.push(seq, at, type, visible_to, agent, person, session, salt, body, hash);
      }
      await connection.executeQuery(withParameters(this.#insertOf(part.length), parameters));
    }
    await connection.executeQuery(withParameters(this.#writeHead, [seq, hash, head.changes]));
    return { ...head, seq, hash };
  }

  #insertOf(count: number): CompiledQuery {
    let insert = this.#inserts.get(count);
    if (!insert) {
      const blank = Object.fromEntries(COLUMNS.map((column) => [column, 0]));
      insert = this.#db.insertInto("audit").values(Array(count).fill(blank)).compile();
      this.#inserts.set(count, insert);
    }
    return insert;
  }
}
