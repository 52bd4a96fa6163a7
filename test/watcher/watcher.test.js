import { setTimeout as pause } from "node:timers/promises";
import { afterEach, beforeAll, expect, test } from "vitest";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { ReviewQueue } from "../../src/lib/watcher/review-queue.ts";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked, deny, showRequest } from "../support/gates.js";
import { PASSPHRASE } from "../support/person.js";
import { codeOf } from "../support/plane.js";

let plane;
let ops;
let oncall;
const open = [];
beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
  oncall = await plane.addPerson("oncall", ["approver"]);
});
afterEach(async () => {
  for (const watcher of open.splice(0)) {
    watcher.pty.kill();
    await watcher.exited;
  }
  for (const { id } of (await ops.call("GET /v1/approvals")).items) await deny(ops, id);
});

async function watch({ words = [], as = oncall, ...size } = {}) {
  const watcher = as.terminal(["approvals", "watch", ...words], { rows: 30, ...size });
  open.push(watcher);
  await watcher.sees("Passphrase to watch");
  watcher.type(`${PASSPHRASE}\r`);
  await watcher.sees("waiting · key");
  return Object.assign(watcher, {
    /** Waits until this request's card is up and offers that key. */
    offers: (id, key = "y approve") =>
      eventually(() => expect(watcher.text()).toMatch(new RegExp(`Request ${id.slice(-8)}.*${key}`, "s"))),
  });
}

const stateOf = async (id) => (await showRequest(ops, id)).state;
const charge = (books, customer) => asked(books.tool("charge", { customer, amount: 5 }));

test("requests arrive with a bell, and one key approves, skips, denies, extends or freezes", async () => {
  const books = await addGatedService(plane);
  const watcher = await watch();
  await watcher.sees("Nothing to answer");
  expect(watcher.raw()).not.toContain("\x07");
  const waiting = books.post(
    "/charges",
    { customer: "cus_1", amount: 5 },
    { headers: { prefer: "wait=60" } },
  );
  await watcher.sees("y approve");
  expect(watcher.raw()).toContain("\x07");
  expect(watcher.text()).toMatch(/MEDIUM RISK · not reversible\n\n +customer +│ cus_1\n +amount +│ 5\n/);
  watcher.type("y");
  expect(await codeOf(waiting)).toBe("allowed");

  const skipped = await charge(books, "cus_2");
  await watcher.offers(skipped);
  watcher.type("s");
  await watcher.sees("show the 1 skipped");
  watcher.type("\r");
  await watcher.offers(skipped);
  watcher.type("n");
  await watcher.sees("Reason:");
  watcher.type("why quit? Fx\x7fy\r");
  await watcher.sees("Last card: denied");
  expect(await showRequest(ops, skipped)).toMatchObject({ state: "denied", reason: "why quit? Fy" });

  const refund = await asked(books.tool("refund", { order_id: "o1", amount: 1 }));
  await watcher.offers(refund, "e extend to order");
  watcher.type("e");
  await watcher.offers(refund, "LOOSENS SAFETY.*y approve 10 times");
  watcher.type("y");
  await watcher.sees("Last card: approved");
  expect(await codeOf(books.tool("refund", { order_id: "o1", amount: 2 }))).toBe("allowed");

  await watcher.offers(await charge(books, "cus_3"));
  watcher.type("F");
  await watcher.sees(`Frozen: agent ${books.agent.name}`);
  expect(await codeOf(books.tool("search"))).toBe("frozen");
  watcher.type("q");
  expect(await watcher.exited).toBe(0);
  expect(watcher.raw().split("Passphrase")).toHaveLength(2);
  expect(watcher.text()).not.toContain("waiting");
});

test("an answer counts only for the card that it was typed under", async () => {
  const books = await addGatedService(plane);
  const watcher = await watch();
  // A key held down from before the card until well after it.
  const holding = setInterval(() => watcher.type("y"), 30);
  const first = await charge(books, "cus_1");
  await watcher.sees("Keys count once").finally(() => clearInterval(holding));
  await watcher.offers(first);
  for (const keys of ["\r", "y\n\n", "yesterday"]) {
    watcher.type(keys);
    await watcher.sees("Keys count once");
    await watcher.offers(first);
  }
  expect(await stateOf(first)).toBe("pending");

  watcher.type("n");
  await watcher.sees("Reason:");
  watcher.type("not ");
  const [second, third] = [await charge(books, "cus_2"), await charge(books, "cus_3")];
  await watcher.sees("3 waiting");
  watcher.type("this\ry");
  await watcher.offers(second);
  expect(await showRequest(ops, first)).toMatchObject({ state: "denied", reason: "not this" });

  await approve(ops, second);
  await watcher.sees("ops has approved this request");
  watcher.type("y");
  await charge(books, "cus_4");
  await watcher.sees("2 waiting");
  expect(watcher.text()).toContain(`Request ${second.slice(-8)}`);
  watcher.type("\r");
  await watcher.offers(third);
  expect(await stateOf(third)).toBe("pending");
});

test("it outlasts a restart of the plane, and a locked key asks for its passphrase", async () => {
  const books = await addGatedService(plane);
  const before = await charge(books, "cus_1");
  const watcher = await watch({ words: ["--lock-after", "1s"], cols: 120 });
  await watcher.offers(before);
  await plane.stop();
  await watcher.sees("NO CONNECTION");
  await plane.start();
  await charge(books, "cus_2");
  await watcher.sees("2 waiting · key locked");

  watcher.type("y");
  await watcher.sees("Passphrase to approve this");
  expect(await stateOf(before)).toBe("pending");
  watcher.type(`${PASSPHRASE}\r`);
  await watcher.sees("Last card: approved");
  expect(await showRequest(ops, before)).toMatchObject({ state: "approved", answered_by: "oncall" });
  expect(watcher.raw()).not.toContain(PASSPHRASE);
});

test("a long card must be read to its end", async () => {
  const books = await addGatedService(plane);
  const id = await asked(books.tool("note", { text: `${"padding\n".repeat(20)}rm -rf data` }));
  const watcher = await watch({ rows: 24 });
  await watcher.offers(id, "Space read on");
  watcher.type("y");
  await watcher.sees("Read the card to its end");
  expect([await stateOf(id), watcher.text().includes("rm -rf")]).toEqual(["pending", false]);
  watcher.type(" ");
  await watcher.sees("rm -rf data");
  await watcher.sees("y approve");
  watcher.type("y");
  await watcher.sees("Last card: approved");
});

test("a window too narrow for a card shows none, and takes no answer", async () => {
  const id = await charge(await addGatedService(plane), "cus_1");
  const watcher = await watch();
  await watcher.offers(id);
  watcher.pty.resize(20, 30);
  await watcher.sees("Widen this");
  watcher.type("y");
  await pause(500);
  watcher.pty.resize(80, 30);
  await watcher.offers(id);
  expect(await stateOf(id)).toBe("pending");
  watcher.type("y");
  await watcher.sees("Last card: approved");
});

test("a request that a long queue pushes off the list is not said to be over", async () => {
  const id = await charge(await addGatedService(plane), "cus_1");
  const feed = { connected: true, queue: { items: [{ id }] } };
  const desk = new ReviewQueue(new ApiClient({ url: plane.url, token: oncall.token }), feed);
  await desk.refresh();
  feed.queue = { items: [] };
  await desk.refresh();
  expect(desk.card).toMatchObject({ request: { id }, closedReason: undefined });
  await deny(ops, id);
  await desk.refresh();
  expect(desk.card.closedReason).toBe("ops has denied this request.");
});

test("controls and invisible characters show as escapes, with a warning, on every surface", async () => {
  const books = await addGatedService(plane);
  const hostile = "rm x\r\x1b[2Kls\u202e\u200b\u2028\u{e0100}";
  const escaped = "rm x\\r\\x1b[2Kls\\u202e\\u200b\\u2028\\u{e0100}";
  const id = await asked(books.tool(hostile, { [hostile]: hostile }));
  await asked(books.tool(hostile));
  const watcher = await watch({ cols: 120, rows: 40 });
  await watcher.offers(id);
  expect(watcher.text().split(escaped)).toHaveLength(5);
  expect(watcher.text()).toContain("Warning: some text holds control");
  expect(watcher.raw()).not.toMatch(/[\u202e\u200b\u2028]|\u{e0100}/u);
  expect((await showRequest(ops, id)).effect.change.to.tool).toBe(`${books.skill}_${hostile}`);

  await deny(ops, id, hostile);
  for (const words of [
    ["approvals", "show", id],
    ["approvals", "list"],
    ["audit", "list", "--agent", books.agent.name],
  ]) {
    const { stdout } = await ops.run(words, { env: { COLUMNS: "200" } });
    expect(stdout).toContain(escaped);
    expect(stdout).toContain("Warning: some text holds control");
    expect(stdout).not.toMatch(/(?!\n)\p{C}|\u2028|\u{e0100}/u);
  }
});

test("with no terminal it prints each request as a line of JSON, and answers none", async () => {
  const books = await addGatedService(plane);
  const ids = [await charge(books, "cus_1")];
  const { child, finished } = oncall.start(["approvals", "watch", "--json"]);
  let lines = 0;
  child.stdout.on("data", (text) => (lines += `${text}`.split("\n").length - 1));
  child.stdin.end("y\n");
  await eventually(() => expect(lines).toBe(1));
  ids.push(await charge(books, "cus_2"));
  await eventually(() => expect(lines).toBe(2));
  child.kill();
  const { stdout } = await finished;
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ).toEqual(ids);
  expect(await stateOf(ids[0])).toBe("pending");
});

test("a host request fits a small window, and is left to someone who may add rules", async () => {
  const agent = await plane.addAgent("boxed");
  const { turn_token: token } = await plane.startTurn(agent, { sandboxed: true });
  const reply = await plane.gateway("/to/docs.shop.test/", { token, headers: { prefer: "wait=0" } });
  const id = reply.json.approval;
  const approver = await watch();
  await approver.sees(`Skipped ${id.slice(-8)}`);
  expect(approver.text()).toContain("egress:write");

  const admin = await watch({ as: ops, rows: 24 });
  await admin.offers(id);
  admin.type("y");
  await admin.sees(`Last card: approved ${id.slice(-8)}, reach docs.shop.test:443`);
  expect((await plane.gateway("/turn/routes", { token })).json.items).toEqual([
    { host: "docs.shop.test", port: 443, tunnel: false },
  ]);
  await approver.sees("0 waiting");
});
