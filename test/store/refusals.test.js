import { join } from "node:path";
import Database from "better-sqlite3";
import { sql } from "kysely";
import { expect, test, vi } from "vitest";
import { atEnd, eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked } from "../support/gates.js";
import { codeOf, startPlane } from "../support/plane.js";
import { agentProposes, expectAllowed, expectRefused, skillFiles } from "../support/refusals.js";

async function scene() {
  const plane = await startPlane({ database: null });
  const agent = await plane.addAgent("mail");
  const turn = await plane.startManagementTurn();
  const proposal = await agentProposes(plane, turn, skillFiles("books"));
  const file = new Database(join(plane.data, "outturn.db"));
  atEnd(() => file.close());
  // The plane logs each of the faults that these tests cause.
  const logged = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  atEnd(() => logged.mockRestore());
  const allows = [
    () => plane.manage(turn, "skills"),
    () => plane.startTurn(agent),
    () => plane.ops.confirm(proposal),
  ];
  return { plane, ops: plane.ops, file, allows };
}

test("F8 with the freeze state unreadable, nothing is allowed, whatever was cached", async () => {
  const { plane, file, allows } = await scene();
  await expectAllowed(allows[0]());
  file.exec("alter table freezes rename to lost");
  for (const attempt of allows) await expectRefused(plane, "unavailable", attempt);
  file.exec("alter table lost rename to freezes");
  for (const attempt of allows) await expectAllowed(attempt());
});

test("F8 with the audit entry unwritable, nothing is applied or let through", async () => {
  const { plane, ops, file, allows } = await scene();
  file.exec("create trigger jam before insert on audit begin select raise(abort, 'jammed'); end");
  for (const attempt of allows) await expectRefused(plane, "unavailable", attempt);
  expect(await ops.run(["agents", "suspend", "mail", "--json"])).toMatchObject({ status: 5 });
  file.exec("drop trigger jam");
  for (const attempt of allows) await expectAllowed(attempt());
});

test("F8 on a full disk the error names the cause, a freeze never reports success, and work resumes", async () => {
  const { plane, ops } = await scene();
  const files = skillFiles("large");
  const proposal = await ops.propose("skill.publish", {
    files: { ...files, "SKILL.md": files["SKILL.md"] + "prose\n".repeat(9000) },
  });
  const limit = (pages) =>
    plane.store.write((tx) => sql.raw(`pragma max_page_count = ${pages}`).execute(tx.db));
  await limit(1);

  await expectRefused(plane, "unavailable", () => ops.confirm(proposal));
  await expect(ops.confirm(proposal)).rejects.toThrow("the disk is full");
  const freeze = await ops.run(["freeze", "--all", "--reason", "é ü ".repeat(500)]);
  expect(freeze).toMatchObject({
    status: 5,
    stdout: "",
    stderr: expect.stringContaining("the disk is full"),
  });

  // A limit belongs to a connection, so a restart lifts it.
  await plane.stop();
  await plane.start();
  expect(await ops.confirm(proposal)).toMatchObject({ state: "confirmed" });
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("F8 on a full disk an approved call is not let through, and its yes is still good afterwards", async () => {
  const plane = await startEgressPlane({}, { database: null });
  const books = await addGatedService(plane);
  const charge = { customer: "cus_1", amount: 5 };
  const calls = [() => books.post("/charges", charge), () => books.tool("charge", { ...charge, amount: 6 })];
  for (const call of calls) await approve(plane.ops, await asked(call()));
  const logged = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  atEnd(() => logged.mockRestore());

  await plane.store.write((tx) => sql`pragma max_page_count = 1`.execute(tx.db));
  // Reads use up the room that is left in pages that the file already has.
  while ((await codeOf(books.tool("search"))) === "allowed");
  for (const call of [...calls, () => books.tool("charge", { ...charge, amount: 7 })]) {
    expect((await call()).json).toMatchObject({
      code: "unavailable",
      detail: expect.stringContaining("the disk is full"),
    });
  }
  expect(books.upstream.calls).toEqual([]);

  await plane.stop();
  await plane.start();
  for (const call of calls) await expectAllowed(call());
  expect(books.upstream.calls).toHaveLength(1);
  expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("a short lock on the database is waited out, and a long one is called busy", async () => {
  const { plane, ops, file } = await scene();
  file.exec("begin immediate");
  const waiting = codeOf(ops.call("POST /v1/freezes/check"));
  await expectAllowed(ops.call("GET /v1/agents"));
  await new Promise((resolve) => setTimeout(resolve, 300));
  file.exec("commit");
  expect(await waiting).toBe("allowed");

  file.exec("begin immediate");
  let refusal;
  ops.call("POST /v1/freezes/check").catch((error) => (refusal = error));
  vi.useFakeTimers({ toFake: ["Date"] });
  await eventually(() => {
    vi.setSystemTime(Date.now() + 1000);
    expect(refusal).toMatchObject({ code: "unavailable", message: expect.stringContaining("is busy") });
  }).finally(() => vi.useRealTimers());
  file.exec("commit");
  await expectAllowed(plane.api("/readyz"));
});
