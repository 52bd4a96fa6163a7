import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { verifyLog } from "../../../../src/lib/client/verify-log.ts";
import { insertKey } from "../../../../src/lib/plane/features/people/people.ts";
import { digestOf, GENESIS, linkHash } from "../../../../src/lib/protocol/formats/audit-chain.ts";
import { outturn, scratchFolder } from "../../../support/command.js";
import { newKey } from "../../../support/person.js";
import { startPlane } from "../../../support/plane.js";

async function scene() {
  const plane = await startPlane();
  await plane.addPerson("oncall", ["lifter"]);
  await plane.addAgent("mail");
  await plane.ops.freeze();
  const { ops } = plane;
  const { seq: end } = await ops.call("GET /v1/audit/checkpoint");
  return { plane, ops, end, tamper: (work) => plane.store.write((tx) => work(tx.db, tx)) };
}

async function expectBroken(running, entry) {
  expect(await running).toMatchObject({
    status: 1,
    json: { ok: false, first_bad_entry: entry, error: { code: "audit_broken" } },
  });
}

describe("in the database", () => {
  const verify = (ops) => ops.run(["audit", "verify", "--json"]);

  test("L1 an entry's body or a column edited, or an entry dropped", async () => {
    const { ops, tamper } = await scene();
    await tamper((db) =>
      db.updateTable("audit").set({ body: '{"visible_to":"plane"}' }).where("seq", "=", 6).execute(),
    );
    await expectBroken(verify(ops), 6);
    await tamper((db) => db.updateTable("audit").set({ person: "oncall" }).where("seq", "=", 3).execute());
    await expectBroken(verify(ops), 3);
    await tamper((db) => db.deleteFrom("audit").where("seq", "=", 2).execute());
    await expectBroken(verify(ops), 2);
  });

  test("L1 each column edited, even to what could pass for its neighbours, and put back", async () => {
    const { ops, tamper } = await scene();
    const entry = ops.plane.store.reader().db.selectFrom("audit").selectAll().where("seq", "=", 6);
    const row = await entry.executeTakeFirst();
    const set = (changes) =>
      tamper((db) => db.updateTable("audit").set(changes).where("seq", "=", 6).execute());
    const edits = [
      { agent: "" },
      { visible_to: "everyone else" },
      { session: ["", row.salt, row.body, row.hash].join("\x1f") },
      { body: `{"person":"oncall",${row.body.slice(1)}`, person: "oncall" },
      { body: `[${row.body.slice(1, -1)}]` },
      { body: `{"type":"${row.type}",${row.body.slice(1)}`, type: "login" },
      { body: `{"at":"${new Date(row.at).toJSON()}",${row.body.slice(1)}`, at: 0 },
    ];
    for (const changes of edits) {
      await set({ ...row, ...changes });
      await expectBroken(verify(ops), 6);
    }
    await set(row);
    await tamper(async (_, tx) =>
      tx.record("call.read", { visible_to: "everyone", agent: "a\x1fb", person: "" }),
    );
    expect((await verify(ops)).json.ok).toBe(true);
  });

  test("L1 text that an edited body hides behind a repeated key is in no export", async () => {
    const { ops, tamper } = await scene();
    const body = sql`'{"visible_to":"forged",' || substr(body, 2)`;
    await tamper((db) => db.updateTable("audit").set({ body }).execute());
    const { stdout } = await ops.run(["audit", "export"]);
    expect(stdout).toContain("plane.founded");
    expect(stdout).not.toContain("forged");
  });

  test("L1 a column turned into bytes that read the same, which SQLite allows and no filter matches", async () => {
    const plane = await startPlane({ database: null });
    const fields = { visible_to: "everyone", agent: "mail", person: "ops", session: "one" };
    await plane.store.write(async (tx) => tx.record("call.write", fields));
    const cast = (column, type) =>
      plane.store.write(({ db }) =>
        db
          .updateTable("audit")
          .set({ [column]: sql.raw(`cast(${column} as ${type})`) })
          .where("body", "like", '%"session":"one"%')
          .execute(),
      );
    for (const column of ["at", "type", ...Object.keys(fields)]) {
      await cast(column, "blob");
      expect((await verify(plane.ops)).status, column).toBe(1);
      await cast(column, "text");
    }
    expect((await verify(plane.ops)).json.ok).toBe(true);
  });

  test("L1 the tail cut or all deleted, against a checkpoint that the command saw", async () => {
    const { ops, end, tamper } = await scene();
    await ops.json(["status"]);
    await tamper(async (db) => {
      await db
        .deleteFrom("audit")
        .where("seq", ">", end - 2)
        .execute();
    });
    const { db } = ops.plane.store.reader();
    const head = await db
      .selectFrom("audit")
      .select(["seq", "hash"])
      .where("seq", "=", end - 2)
      .executeTakeFirst();
    await tamper((_, tx) => tx.db.updateTable("head").set(head).execute());
    await expectBroken(verify(ops), end - 1);

    // New entries fill the gap, and the plane signs for them, yet they are not the ones seen.
    for (let drills = 0; drills < 3; drills += 1) await ops.call("POST /v1/freezes/check");
    await expectBroken(verify(ops), end);
    await tamper((all) => all.deleteFrom("audit").execute());
    await expectBroken(verify(ops), 1);
  });

  test("L1 a key inserted, before and after it signs", async () => {
    const { plane, ops, end, tamper } = await scene();
    const planted = newKey();
    const { id } = await ops.call("GET /v1/people/{name}", { params: { name: "ops" } });
    await tamper((_, tx) => insertKey(tx, id, planted.line));
    expect((await verify(ops)).json.error.message).toContain(planted.fingerprint);

    const proposal = await ops.propose("role.set", { name: "planted" });
    const body = await ops.decision(proposal, "confirm", {}, planted);
    await ops.call("POST /v1/proposals/{id}/confirm", { params: proposal, body });
    await tamper((db, tx) =>
      db
        .updateTable("keys")
        .set({ revoked_at: tx.now })
        .where("fingerprint", "=", planted.fingerprint)
        .execute(),
    );
    await expectBroken(verify(plane.ops), end + 2);
  });
});

describe("in an export", () => {
  let plane;
  let text;
  let entries;

  beforeAll(async () => {
    ({ plane } = await scene());
    ({ text } = await plane.api("/v1/audit/export", { token: plane.ops.token }));
    entries = text.trim().split("\n").map(JSON.parse);
  });

  const firstBad = (log) =>
    verifyLog(Readable.from(log.map((entry) => `${JSON.stringify(entry)}\n`)), { checkpoints: [] }).then(
      () => "verifies",
      (error) => error.details.first_bad_entry,
    );

  const relinked = (log) => {
    let hash = GENESIS;
    return log.map((entry) => {
      hash = linkHash(hash, entry, digestOf(entry));
      return { ...entry, hash };
    });
  };

  function verifyFile(content, ...more) {
    const home = scratchFolder();
    writeFileSync(join(home, "audit.jsonl"), content);
    return outturn(["audit", "verify", "--file", "audit.jsonl", ...more], {
      cwd: home,
      env: { OUTTURN_HOME: home },
    });
  }

  test("L1 any field of any entry edited, any entry dropped, any two swapped, any tail cut", async () => {
    expect(await firstBad(entries)).toBe("verifies");
    for (const [index, entry] of entries.entries()) {
      for (const field of [...Object.keys(entry), "added"]) {
        expect(await firstBad(entries.with(index, { ...entry, [field]: "x" })), field).toBe(entry.seq);
      }
      expect(await firstBad(entries.toSpliced(index, 1))).toBe(entry.seq);
      expect(await firstBad(entries.slice(0, index))).toBe(entry.seq);
      if (index > 0)
        expect(await firstBad(entries.toSpliced(index - 1, 2, entry, entries[index - 1]))).toBe(index);
    }
  });

  test("L1 an edit with every later hash made again", async () => {
    const index = entries.findIndex(({ type }) => type === "agent.add");
    const entry = entries[index];
    const effect = { ...entry.effect, change: { name: "mail", scopes: ["billing:write"] } };
    expect(await firstBad(relinked(entries.with(index, { ...entry, effect })))).toBe(entry.seq);
    expect(await firstBad(relinked(entries.with(index, { ...entry, summary: "nothing" })))).toBe(
      entries.length,
    );
  });

  test("L1 a file cut mid-line, or older than a saved checkpoint", async () => {
    await expectBroken(verifyFile(text.slice(0, -40), "--json"), entries.length);
    await plane.ops.call("POST /v1/freezes/check");
    const saved = join(scratchFolder(), "checkpoint.txt");
    writeFileSync(saved, (await plane.ops.run(["audit", "checkpoint"])).stdout);
    await expectBroken(verifyFile(text, "--checkpoint", saved, "--json"), entries.length + 1);
  });

  test("an empty checkpoint or --plane, as a failed script leaves, does not turn its check off", async () => {
    const empty = join(scratchFolder(), "checkpoint.txt");
    writeFileSync(empty, "\n");
    for (const [words, cause] of [
      [["--checkpoint", empty], "holds no checkpoint"],
      [["--checkpoint", ""], "--checkpoint is empty"],
      [["--plane", ""], "--plane is empty"],
      [["--plane", " "], "whole fingerprint"],
    ]) {
      expect(await verifyFile(text, ...words)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(cause),
      });
    }
  });

  test("a file as people save it verifies, and with no checkpoint its end is called unproven", async () => {
    const saved = await verifyFile(`\ufeff${text.replaceAll("\n", "\r\n\r\n")}`);
    expect(saved).toMatchObject({ status: 0, stdout: expect.stringContaining("unproven") });
    const marked = Buffer.from(`\ufeff${text}`, "utf16le");
    for (const file of [marked, Buffer.from(marked).swap16(), text.replaceAll("\n", "\r")])
      expect(await verifyFile(file)).toMatchObject({ status: 0 });
    const wide = await verifyFile(Buffer.from(text, "utf16le"));
    expect(wide).toMatchObject({ status: 2, stderr: expect.stringContaining("UTF-16") });
  });

  test("a file of another kind is called that, and one that never ends is not read to its end", async () => {
    const refused = { status: 2, stderr: expect.stringContaining("not an export of the audit log") };
    for (const junk of ["name,amount\n", '{"type":"module"}', "[1]\n", "null\n"])
      expect(await verifyFile(junk)).toMatchObject(refused);
    expect(await plane.ops.run(["audit", "verify", "--file", "/dev/zero"])).toMatchObject({ status: 2 });
  });

  test("a reader verifies the entries whose bodies they may not see", async () => {
    await plane.ops.change("workspace.create", { name: "other" });
    const viewer = await plane.addPerson("viewer", ["viewer"], { workspace: "other" });
    const { hidden, ok } = await viewer.json(["audit", "verify"]);
    expect({ ok, someHidden: hidden > 3 }).toEqual({ ok: true, someHidden: true });
  });

  test("a secret pasted into a reason stays out of the record", async () => {
    const { ops } = plane;
    const reason = `this leaked: ${ops.token}`;
    await ops.freeze({ scope: "global", reason });
    const proposal = await ops.propose("role.set", { name: "x" });
    await ops.call("POST /v1/proposals/{id}/reject", { params: proposal, body: { reason } });
    const record = (await plane.api("/v1/audit/export", { token: ops.token })).text;
    expect(record.match(/this leaked: «redacted»/g)).toHaveLength(2);
    expect(record).not.toContain(ops.token.split(".")[2]);
  });
});
