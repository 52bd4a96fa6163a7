import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { closeBackend, inTransaction } from "../../src/lib/store/backend.ts";
import { migrate } from "../../src/lib/store/migrate.ts";
import { MIGRATIONS } from "../../src/lib/store/migrations/index.ts";
import { openSqlite } from "../../src/lib/store/sqlite.ts";
import { eventually, scratchFolder } from "../support/command.js";
import { Person } from "../support/person.js";
import { startPlane } from "../support/plane.js";

const NUMBERS = MIGRATIONS.map(({ number }) => number);
const six = (make) => Array.from({ length: 6 }, make);

function query(data, sql) {
  const file = new Database(join(data, "outturn.db"), { readonly: true });
  try {
    return file.prepare(sql).pluck().all();
  } finally {
    file.close();
  }
}

test("of six processes that found a plane in one folder, one does and the rest say why not", async () => {
  const data = join(scratchFolder(), "plane");
  const people = await Promise.all(six((_, index) => Person.create(`founder-${index}`)));
  const init = `init --data ${data} --port 0 --gateway-port 0 --no-start --no-keychain --json --passphrase-file passphrase.txt`;
  const results = await Promise.all(
    people.map((person) => person.run([...init.split(" "), "--name", person.name])),
  );

  const [made, ...refused] = results.toSorted((a, b) => a.status - b.status);
  expect(made.json).toMatchObject({
    url: expect.any(String),
    gateway_url: expect.any(String),
    plane_fingerprint: expect.stringMatching(/^SHA256:/),
    recovery_code: expect.any(String),
  });
  for (const { json } of refused)
    expect(json.error.message).toMatch(/already (holds a plane|exists)|is not empty/);
  expect(query(data, "select name from people")).toEqual([made.json.person]);
  expect(query(data, "select number from migrations order by number")).toEqual(
    NUMBERS.toSorted((a, b) => a - b),
  );
});

test("six processes that start on a database a migration behind apply it once", async () => {
  const { data, ops, stop, url } = await startPlane({ database: null });
  await stop();
  for (const file of readdirSync(data).filter((name) => name.startsWith("outturn.db")))
    rmSync(join(data, file));
  const backend = await openSqlite(join(data, "outturn.db"));
  await Promise.all([backend.writers.init(), backend.readers.init()]);
  await inTransaction(backend, (connection) => migrate(backend, connection, NUMBERS.slice(0, -1)));
  await closeBackend(backend);

  const losers = [];
  const servers = six(() => ops.start(["plane", "serve", "--data", data]));
  for (const { finished } of servers) finished.then((result) => losers.push(result));
  await eventually(() => expect(losers).toHaveLength(5), 80_000);
  for (const { stderr } of losers) expect(stderr).toMatch(/already running/);
  await eventually(async () => expect((await fetch(`${url}/healthz`)).status).toBe(200));
  expect(query(data, "select count(*) from migrations")).toEqual([NUMBERS.length]);
});
