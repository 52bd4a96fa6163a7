import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { v7 as uuid } from "uuid";
import { canonical } from "../../src/lib/base/canonical.ts";
import { bodyDigest, linkHash } from "../../src/lib/protocol/formats/audit-chain.ts";
import { stretches } from "../../src/lib/store/migrations/022-stretches.ts";
import { connectTo } from "../../test/support/postgres.js";

const LARGE = {
  entries: 1_000_000,
  grants: 100_000,
  requests: 100_000,
  agents: 10_000,
  policies: 1000,
};

export const sizeFor = ({ quick }) =>
  Object.fromEntries(Object.entries(LARGE).map(([key, count]) => [key, quick ? count / 20 : count]));

const DAY = 86_400_000;
const ROWS_AT_ONCE = 5000;

async function openDatabase({ database, home }) {
  if (database) {
    const client = await connectTo(database);
    const from = (table) => `insert into ${table} select * from json_populate_recordset(null::${table}, $1)`;
    return {
      query: async (sql) => (await client.query(sql)).rows,
      insert: (table, rows) => client.query(from(table), [JSON.stringify(rows)]),
      // What autovacuum would have done by now.
      close: () => client.query("vacuum analyze").finally(() => client.end()),
    };
  }
  const file = readdirSync(join(home, "plane")).find((name) => /\.(db|sqlite)$/.test(name));
  const sqlite = new Database(join(home, "plane", file));
  sqlite.pragma("cache_size = -500000");
  return {
    query: async (sql) => (/^select/.test(sql) ? sqlite.prepare(sql).all() : sqlite.exec(sql)),
    async insert(table, rows) {
      const names = Object.keys(rows[0]).map((name) => `@${name}`);
      const statement = sqlite.prepare(`insert into ${table} values (${names})`);
      for (const row of rows) statement.run(row);
    },
    close: async () => sqlite.close(),
  };
}

/**
 * Fills the last 29 days of a `furnishedPlane` with altered copies of its real rows, which would take
 * hours to make by signing. The entries are linked as the plane links them, so the record verifies.
 */
export async function grow(plane, size) {
  await plane.json(["plane", "stop"]);
  const database = await openDatabase(plane);
  const now = Date.now();

  /** `alter` gets a copy's number, its time and the real row. */
  async function copy(table, where, count, alter) {
    const [real] = await database.query(`select * from ${table} where ${where} limit 1`);
    const ids = [];
    for (let start = 0; start < count; start += ROWS_AT_ONCE) {
      const rows = Array.from({ length: Math.min(ROWS_AT_ONCE, count - start) }, (_, offset) => {
        const at = Math.floor(now - DAY / 24 - 29 * DAY * (1 - (start + offset) / count));
        return { ...real, ...(real.id && { id: uuid({ msecs: at }) }), ...alter(start + offset, at, real) };
      });
      await database.insert(table, rows);
      if (real.id) ids.push(...rows.map(({ id }) => id));
    }
    return (number) => ids[number % count];
  }

  await database.query("begin");
  const agent = await copy("agents", "name = 'clerk'", size.agents, (n) => ({ name: `agent-${n}` }));
  const key = await copy("tokens", "type = 'agent'", size.agents, (n) => ({ agent_id: agent(n) }));
  await copy("egress_rules", "true", size.agents, (n) => ({ agent_id: agent(n) }));
  await copy("credentials", "true", size.agents, (n) => ({ name: `secret-${n}` }));
  await copy("action_items", "true", size.agents, (n) => ({ agent_id: agent(n), state: "dismissed" }));
  await copy("policies", "true", size.policies, (n, _, { rule }) => ({
    name: `policy-${n}`,
    rule: JSON.stringify({ ...JSON.parse(rule), name: `policy-${n}` }),
  }));
  await copy("grants", "true", size.grants, (n, at) => ({
    agent_id: agent(n),
    created_at: at,
    expires_at: at + (n % 10 === 0 ? DAY : 60 * DAY),
    last_used_at: now,
    revoked_at: n % 10 === 1 ? at : null,
  }));
  await copy("subjects", "decision = 'consent'", size.grants, (_, at) => ({
    created_at: at,
    expires_at: at + 1,
    decided_at: at + 1,
  }));
  const session = await copy("sessions", "true", size.requests, (n, at) => ({
    ...{ agent_id: agent(n), token_id: key(n), started_at: at },
    ...{ leased_until: at, ends_at: at, ended_at: n % 2 === 0 ? at : null },
  }));
  const asker = (n) => ({ agent_id: agent(n), session_id: session(n) });
  const request = await copy("subjects", "decision = 'approve'", size.requests, (n, at) => ({
    ...{ ...asker(n), created_at: at, expires_at: at + 1, decided_at: at + 1 },
    state: n % 50 === 0 ? "rejected" : n % 50 === 1 ? "pending" : "confirmed",
  }));
  await copy("intents", "true", size.requests, (n, at) => ({
    ...{ ...asker(n), id: request(n), asked_at: at, open_until: 0, answered_by: "ops" },
    fingerprint: String(n).padStart(64, "0"),
    bound: JSON.stringify({ customer: `"cus_${n % 997}"`, amount: String((n * 7919) % 8000) }),
    outcome: n % 50 === 0 ? "denied" : n % 50 === 1 ? "unanswered" : "watcher",
  }));

  let [{ seq, hash }] = await database.query("select seq, hash from head");
  await copy("audit", "type = 'tool.read'", size.entries, (n, at, { type, body: real }) => {
    const turn = Math.floor((n * size.requests) / size.entries);
    const who = { agent: `agent-${turn % size.agents}`, session: session(turn) };
    const [salt, body] = [randomUUID(), canonical({ ...JSON.parse(real), ...who })];
    seq = Number(seq) + 1;
    hash = linkHash(hash, { seq, at: new Date(at).toISOString(), type }, bodyDigest(salt, body));
    return { ...who, seq, at, salt, body, hash };
  });
  await database.query("insert into entry_names select seq, agent, person, substr(session, 29) from audit");
  // The migration that sums up an old record does so for this one.
  for (const table of ["stretches", "stretch_calls"]) await database.query(`delete from ${table}`);
  for (const statement of stretches.statements({}).filter((text) => text.startsWith("insert")))
    await database.query(statement);
  await database.query(`update head set seq = ${seq}, hash = '${hash}'`);
  await database.query("commit");
  await database.close();
  await plane.json(["plane", "start"]);
}
