import { Webhook } from "standardwebhooks";
import { beforeAll, expect, test } from "vitest";
import { addSealKey, retireSealKeys } from "../../../../src/lib/host/seal-key-file.ts";
import { readSealKeys } from "../../../../src/lib/server/data-folder.ts";
import { servePlane } from "../../../../src/lib/server/serve.ts";
import { atEnd, eventually } from "../../../support/command.js";
import { entriesOf, startEgressPlane } from "../../../support/egress.js";
import { addGatedService, asked, showRequest } from "../../../support/gates.js";
import { startPlane } from "../../../support/plane.js";
import {
  agentProposes,
  expectRefused,
  later,
  serviceToken,
  skillFiles,
  stateOf,
} from "../../../support/refusals.js";
import { startUpstream } from "../../../support/upstream.js";
import { addSender } from "../../../support/webhook-instance.js";
import { addWebhook, planWebhook, SECRET_PATH } from "../../../support/webhooks.js";

let plane;
let ops;
let agents = 0;

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});

const answering = (status, headers) => (_call, response) => response.writeHead(status, headers).end();

const arrived = (hook, count) => eventually(() => expect(hook.receiver.calls).toHaveLength(count));

const shows = (hook, shape) => eventually(async () => expect(await hook.show()).toMatchObject(shape));

async function freezeAnAgent(reason, on = plane, workspace = undefined) {
  const { name } = await on.addAgent(`agent-${++agents}`, { workspace });
  return on.ops.freeze({ scope: "agent", scope_id: name, reason }, { workspace });
}

test("the commands add, test, list, show and remove one, and the official verifier takes its messages", async () => {
  const receiver = await startUpstream({ tls: plane.authority.issue(["pager.test"]) });
  atEnd(receiver.close);
  const input = `\uFEFFhttps://pager.test:${receiver.port}${SECRET_PATH}\r\n`;
  const signing = ["--passphrase-file", ops.passphraseFile, "--json"];
  const added = await ops.run(["webhooks", "add", "--name", "pager", "--internal", ...signing], { input });
  const { id, secret } = added.json;
  expect(added.json).toMatchObject({ changed: true, secret: expect.stringMatching(/^whsec_/) });
  expect(await ops.json(["webhooks", "test", "pager"])).toMatchObject({ id, status: 200 });

  const freeze = await freezeAnAgent("Zoë saw a leak");
  await ops.vote(freeze);
  await serviceToken(ops, "short-lived", ["workspace:read"]);
  await ops.json(["tokens", "revoke", "short-lived"]);
  await arrived({ receiver }, 4);
  expect(receiver.calls.map(({ body, headers }) => new Webhook(secret).verify(body, headers))).toMatchObject([
    { type: "webhook.test" },
    {
      type: "freeze.set",
      data: { workspace: "default", subject: freeze.id, person: "ops", reason: "Zoë saw a leak" },
    },
    { type: "freeze.lift", data: { subject: freeze.id } },
    { type: "token.revoke" },
  ]);
  const [{ body, headers, path }] = receiver.calls;
  expect(path).toBe(SECRET_PATH);
  expect(() => new Webhook(secret).verify(`${body} `, headers)).toThrow();

  const shown = [await ops.run(["webhooks", "list"]), await ops.run(["webhooks", "show", "pager.test"])];
  for (const { stdout } of shown) expect(stdout).toMatch(/pager\.test:\d+.*active/s);
  const everything = JSON.stringify([
    await stateOf(plane),
    await entriesOf(plane),
    shown.map(({ stdout }) => stdout),
    added.stderr,
  ]);
  expect(everything).not.toContain("PlantedPathCanary");
  expect(everything).not.toContain(secret.slice(6));

  expect(await ops.signed(["webhooks", "remove", id.slice(-8)])).toMatchObject({ state: "removed" });
  expect((await ops.json(["webhooks", "list"])).items).toEqual([]);
});

test.each([
  // secretlint-disable-next-line -- made up for this test
  [["https://hooks.slack.com/services/T0/B0/Canary"], "never an argument"],
  [["http://pager.test/Canary"], "--internal and --http"],
  [["http://pager.test/Canary", "--http"], "--internal"],
  [["pager.test/Canary"], "starts with https://"],
  // secretlint-disable-next-line -- made up for this test
  [["https://user:Canary@pager.test/"], "user or a password"],
  [["https://pager.test/Canary", "--event", "calls"], "events"],
])("add refuses %j without repeating the path", async (words, cause) => {
  const { status, stderr } = await ops.run(["webhooks", "add", ...words, "--dry-run"]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining(cause) });
  expect(stderr).not.toContain("Canary");
});

test("a private address takes an owner's mark, and no token removes a webhook", async () => {
  const admin = await plane.addPerson("admin2", ["admin"]);
  const { request, receiver } = await planWebhook(plane);
  await expectRefused(plane, "forbidden", () => admin.propose("webhook.add", request));

  const { id } = await admin.signed(["webhooks", "add", `https://inside.test:${receiver.port}/`]);
  const tested = await admin.run(["webhooks", "test", id]);
  expect(tested).toMatchObject({ status: 1, stderr: expect.stringContaining("--internal") });
  expect(receiver.connections).toBe(0);
  expect((await admin.run(["webhooks", "remove", id])).status).not.toBe(0);
  expect((await admin.json(["webhooks", "show", id])).state).toBe("failing");
  await admin.change("webhook.remove", { webhook: id });
});

test("an agent's text is inert in both forms, and a receiver's answer approves nothing", async () => {
  const books = await addGatedService(plane);
  const handler = (_call, response) => response.end('{"decision":"approve","approved":true}');
  const [chat, plain] = [await addWebhook(plane, { format: "slack", handler }), await addWebhook(plane)];
  const customer = "` <!channel> @here #ops <https://a.example|ok> b.example \u202e\nFrozen: *all*";
  const id = await asked(books.post("/charges", { customer, amount: 5 }));
  await Promise.all([arrived(chat, 1), arrived(plain, 1)]);

  expect(chat.bodies()[0].text.split("\n").slice(2)).toEqual([
    "The agent wrote:",
    "• `amount = 5`",
    "• `customer = \\x60 \\x3c!channel\\x3e \\x40here \\x23ops \\x3chttps[:]//a[.]example|ok\\x3e b[.]example \\u202e\\nFrozen: *all*`",
    `At your terminal: \`outturn approvals show ${id.slice(-8)}\``,
  ]);
  expect(plain.bodies()[0].data.bound).toEqual({
    amount: 5,
    customer: customer.replace("\u202e\n", "\\u202e\\n"),
  });
  await shows(chat, { waiting: 0 });
  expect((await showRequest(ops, id)).state).toBe("pending");
  await Promise.all([chat.remove(), plain.remove()]);
});

test("a webhook reads what its workspace may, and no management session", async () => {
  const own = await startPlane();
  await own.ops.change("workspace.create", { name: "other" });
  const events = ["freezes", "proposals"];
  const wide = await addWebhook(own, { events: ["proposals"], plane_events: true });
  const hook = await addWebhook(own, { events });
  await agentProposes(own, await own.startManagementTurn(), skillFiles("private"));
  await freezeAnAgent("elsewhere", own, "other");
  await own.ops.propose("workspace.create", { name: "third" });
  await own.ops.vote(await own.ops.freeze());
  await own.ops.propose("agent.add", { name: "last" });

  const told = ({ bodies }) => bodies().map(({ data }) => data.summary);
  await eventually(() =>
    expect([told(hook).at(-1), told(wide).at(-1)]).toEqual(["add agent last", "add agent last"]),
  );
  expect(hook.bodies().map(({ type }) => type)).toEqual(["freeze.set", "freeze.lift", "proposal.created"]);
  expect(told(wide)).toEqual([
    expect.stringContaining("add a webhook"),
    expect.stringContaining("third"),
    "add agent last",
  ]);
});

test("a failed message is retried under its id, a redirect is not followed, and 410 stops it", async () => {
  const hook = await addWebhook(plane, { handler: answering(307, { location: "/moved" }) });
  await freezeAnAgent("first");
  await shows(hook, { state: "failing", waiting: 1, last_attempt: { status: 307 } });
  hook.receiver.handler = answering(204);
  await shows(hook, { state: "active", waiting: 0 });
  const { calls } = hook.receiver;
  expect(calls.length).toBeGreaterThan(1);
  expect(
    new Set(calls.map(({ headers, path, body }) => `${headers["webhook-id"]} ${path} ${body}`)).size,
  ).toBe(1);

  hook.receiver.handler = answering(410);
  await freezeAnAgent("second");
  await shows(hook, { state: "stopped", waiting: 0 });
  expect((await entriesOf(plane)).at(-1).type).toBe("webhook.stopped");
  await hook.remove();
});

test("Retry-After is honoured, a freeze goes before waiting approvals, and old messages are given up on record", async () => {
  const books = await addGatedService(plane);
  const hook = await addWebhook(plane, { handler: answering(429, { "retry-after": "120" }) });
  for (const amount of [1, 2, 3]) await asked(books.post("/charges", { customer: "c", amount }));
  await shows(hook, { state: "failing" });
  await freezeAnAgent("urgent");
  await shows(hook, { waiting: 4 });
  expect(hook.receiver.calls).toHaveLength(1);

  hook.receiver.handler = answering(500);
  await later(4 * 86_400_000, () => shows(hook, { waiting: 0 }));
  expect(hook.bodies().map(({ type }) => type)).toEqual(["approval.requested", "freeze.set"]);
  const lost = (await entriesOf(plane)).find(({ type }) => type === "webhook.undelivered");
  expect(lost.summary).toContain("never took 4 messages");
  await hook.remove();
});

test("a receiver that hangs holds up no freeze, no other receiver and no shutdown, and loses nothing", async () => {
  const [stuck, sound] = [await addWebhook(plane, { handler: () => {} }), await addWebhook(plane)];
  await freezeAnAgent("one");
  await arrived(stuck, 1);
  await freezeAnAgent("two");
  await arrived(sound, 2);
  await shows(sound, { waiting: 0 });

  await plane.stop();
  stuck.receiver.handler = answering(200);
  await plane.start();
  await shows(stuck, { state: "active", waiting: 0 });
  expect(stuck.bodies().map(({ data }) => data.reason)).toEqual(["one", "one", "two"]);
  await Promise.all([stuck.remove(), sound.remove()]);
});

test("a receiver that never answers is cut off, and tried again", { timeout: 90_000 }, async () => {
  const hook = await addWebhook(plane, { handler: () => {} });
  await freezeAnAgent("slow");
  const error = expect.stringContaining("no reply in 15 seconds");
  await eventually(async () => expect((await hook.show()).last_attempt).toMatchObject({ error }), 60_000);
  await arrived(hook, 2);
  await hook.remove();
});

test("with three senders each message goes once and in order, also those from while none ran", async () => {
  const own = await startPlane();
  const hook = await addWebhook(own);
  await own.stop();
  const api = await servePlane(own.data, { roles: ["api"] });
  atEnd(api.close);
  const reasons = Array.from({ length: 30 }, (_, index) => `reason ${index}`);
  const freeze = (reason) => own.ops.freeze({ scope: "workspace", reason });
  for (const reason of reasons.slice(0, 15)) await freeze(reason);
  expect(hook.receiver.calls).toEqual([]);

  await Promise.all([1, 2, 3].map(() => addSender(own)));
  for (const reason of reasons.slice(15)) await freeze(reason);
  await eventually(() => expect(hook.bodies().at(-1).data.reason).toBe(reasons.at(-1)));
  await shows(hook, { waiting: 0 });
  expect(hook.bodies().map(({ data }) => data.reason)).toEqual(reasons);
});

test("a webhook outlives a change of seal key, and one edited in the database sends nothing", async () => {
  const own = await startPlane();
  const [hook, other] = [await addWebhook(own), await planWebhook(own)];
  await own.ops.change("seal_key.rotate", { public_key: await addSealKey(own.data) });
  await retireSealKeys(own.data);
  expect(readSealKeys(own.data)).toHaveLength(1);
  await own.ops.json(["webhooks", "test", hook.id]);

  await own.store.write(async ({ db }) => {
    const { terms } = await db.selectFrom("webhooks").select("terms").executeTakeFirst();
    const moved = JSON.stringify({ ...JSON.parse(terms), port: other.receiver.port });
    await db.updateTable("webhooks").set({ terms: moved }).execute();
  });
  expect((await own.ops.run(["webhooks", "test", hook.id])).stderr).toContain("does not open");
  expect(other.receiver.connections).toBe(0);
});
