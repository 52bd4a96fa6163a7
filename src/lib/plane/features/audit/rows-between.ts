import { sql } from "kysely";
import type { AuditRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";

const SEPARATOR = "\x1f";

/** The sign keeps an empty name apart from none. */
const NAMES = ["agent", "person", "session"].map((column) => `coalesce('=' || ${column}, '')`);
const PARTS = ["seq", "at", "type", "visible_to", ...NAMES, "salt", "body", "hash"];

/** SQLite lets a column hold bytes that no filter matches, and joining would make them look right. */
const TEXTS = ["type", "visible_to", "agent", "person", "session"];
const MISTYPED = ["at <> at + 0", ...TEXTS.map((column) => `${column} <> ${column} || ''`)].join(" or ");

const JOINED = sql.raw<string>(
  `case when ${MISTYPED} then '' else ${PARTS.join(` || '${SEPARATOR}' || `)} end`,
);

const nameIn = (part = ""): string | null => (part === "" ? null : part.slice(1));

function rowOf(parts: string[]): AuditRow {
  const [seq, at, type = "", visible_to = "", agent, person, session, salt = "", body = "", hash = ""] =
    parts;
  return {
    seq: Number(seq),
    at: Number(at),
    type,
    visible_to,
    agent: nameIn(agent),
    person: nameIn(person),
    session: nameIn(session),
    salt,
    body,
    hash,
  };
}

/** Entries in order. Both drivers are slow for each cell, so each row's columns are joined into one. */
export async function rowsBetween(reader: Reader, first: number, last: number): Promise<AuditRow[]> {
  const rows = reader.db
    .selectFrom("audit")
    .where("seq", ">=", first)
    .where("seq", "<=", last)
    .orderBy("seq");
  const split = (await rows.select(JOINED.as("joined")).execute()).map(({ joined }) =>
    joined.split(SEPARATOR),
  );
  // A mistyped row, or a column that holds the separator and could pass for its neighbours, is read as it is.
  return split.every(({ length }) => length === PARTS.length) ? split.map(rowOf) : rows.selectAll().execute();
}
