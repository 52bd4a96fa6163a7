import { rmSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually } from "../../../support/command.js";
import { startEgressPlane } from "../../../support/egress.js";
import { addGatedService, asked, deny, showRequest } from "../../../support/gates.js";
import {
  asFile,
  exported,
  isInstalled,
  offlinePerson,
  onStick,
  signedIn,
  signOffline,
} from "../../../support/offline.js";
import { PASSPHRASE } from "../../../support/person.js";
import { addPolicedService, allowRisk } from "../../../support/policies.js";
import { confirmingAgent, emptyHome, sshKey } from "../../../support/ssh.js";

let plane, ops, books;

beforeAll(async () => {
  plane = await startEgressPlane();
  ops = plane.ops;
  books = await addGatedService(plane);
});

const charge = (customer, amount = 5) => books.post("/charges", { customer, amount });
const stateOf = async (id) => (await showRequest(ops, id)).state;

test("a call approved offline runs once and unaltered, and a denial overtakes a decision on its way", async () => {
  const vault = await offlinePerson(plane, "vault", ["approver"]);
  const customer = "acme\u202e\x1b[2K";
  const [id, denied] = [await asked(charge(customer)), await asked(charge("other"))];
  const bundle = await exported(ops, [id]);
  const { stdout } = await vault.run(["offline", "show", bundle]);
  for (const seen of ["MEDIUM RISK", "Warning:", "acme\\u202e\\x1b[2K"]) expect(stdout).toContain(seen);

  const decision = await signOffline(vault, bundle, (await showRequest(ops, id)).hash);
  expect(await asked(charge(customer))).toBe(id);
  await ops.json(["offline", "submit", decision]);
  expect(await showRequest(ops, id)).toMatchObject({ state: "approved", answered_by: "vault" });
  expect((await charge(customer, 50)).status).toBe(428);
  expect((await charge(customer)).status).toBe(200);

  const overtaken = await signOffline(
    vault,
    await exported(ops, [denied]),
    (await showRequest(ops, denied)).hash,
  );
  await deny(ops, denied);
  for (const file of [decision, overtaken]) {
    expect((await ops.run(["offline", "submit", file, "--json"])).json.error.code).toBe("already_decided");
  }
  expect((await charge(customer)).status).toBe(428);
  expect(books.upstream.calls).toHaveLength(1);
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("a wider yes is carried offline, and a carrier can make it neither wider nor narrower", async () => {
  const safe = await offlinePerson(plane, "safe", ["approver"]);
  const refund = (order, amount) => books.post(`/orders/${order}/refunds`, { amount });
  const [id, bundle] = [await asked(refund("o1", 1)), onStick()];
  const narrow = await signOffline(safe, await exported(ops, [id]), (await showRequest(ops, id)).hash);
  expect((await ops.run(["offline", "export", "--extend", "--json"])).json.error.code).toBe("invalid_input");
  await ops.json(["offline", "export", id, "--extend", "--times", "2", "--out", bundle]);
  expect((await safe.run(["offline", "show", bundle])).stdout).toContain("may run 2 times");
  const decision = await signOffline(safe, bundle, (await showRequest(ops, id, { extend: 2 })).hash);

  const [carried] = signedIn("decision", decision);
  for (const altered of [
    carried.replace("extend 2", "extend 9"),
    carried.replace("extend 2\n", ""),
    `extend 2\n${signedIn("decision", narrow)[0]}`,
  ]) {
    const { json } = await ops.run(["offline", "submit", asFile("decision", altered), "--json"]);
    expect(json.error.code).toBe("effect_changed");
  }
  expect(await showRequest(ops, id)).toMatchObject({ state: "pending", effect: { becomes: null } });

  await ops.json(["offline", "submit", decision]);
  const statuses = [];
  for (const order of ["o2", "o1", "o1", "o1"]) statuses.push((await refund(order, statuses.length)).status);
  expect(statuses).toEqual([428, 200, 200, 428]);
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("a policy's offline card replays history, as its online card does", async () => {
  await allowRisk(plane, "high");
  const { id } = await ops.propose("policy.create", (await addPolicedService(plane)).policy());
  const { context } = await ops.json(["proposals", "show", id]);
  const { items } = await ops.json(["offline", "show", await exported(ops, [id])]);
  expect(context.replay).toContain("Over the last");
  expect(items[0].context).toEqual(context);
});

describe.skipIf(!isInstalled("ssh-keygen"))("the watcher (skipped where OpenSSH is not installed)", () => {
  async function watchWith(file, name, options) {
    const person = emptyHome(name);
    const { public_key } = await person.json(["keys", "use-ssh", file]);
    await ops.change("person.add", { name, key: public_key, roles: ["approver"] });
    await person.signed(
      ["login", plane.url, "--name", name, "--plane", plane.fingerprint, "--no-keychain"],
      options,
    );
    for (const { id } of (await ops.call("GET /v1/approvals")).items) await deny(ops, id);
    return {
      id: await asked(charge(name)),
      terminal: person.terminal(["approvals", "watch"], { ...options, rows: 50 }),
    };
  }

  async function approveAndQuit(terminal, id) {
    await terminal.sees("y approve");
    terminal.type("y");
    await eventually(async () => expect(await stateOf(id)).toBe("approved"));
    await terminal.sees("Nothing to answer");
    terminal.type("q");
    expect(await terminal.exited).toBe(0);
  }

  test("signs with an SSH key file", async () => {
    const { id, terminal } = await watchWith(sshKey("ecdsa").path, "filed");
    await terminal.sees("Passphrase to watch");
    terminal.type(`${PASSPHRASE}\r`);
    await approveAndQuit(terminal, id);
  });

  test("signs through ssh-agent, and goes on when the agent says no", async () => {
    const { path } = sshKey("ed25519", "");
    const { env, answer } = await confirmingAgent(path);
    rmSync(path);
    const { id, terminal } = await watchWith(`${path}.pub`, "agented", { env });
    await terminal.sees("Use your SSH key to watch");
    terminal.type("y\r");
    await terminal.sees("y approve");
    answer(false);
    terminal.type("y");
    await terminal.sees("ssh-keygen did not sign");
    expect(await stateOf(id)).toBe("pending");
    answer(true);
    await approveAndQuit(terminal, id);
  });
});
