import { beforeAll, expect, test } from "vitest";
import { entriesOf } from "../support/egress.js";
import { approve, asked, deny } from "../support/gates.js";
import { calls, says, startPlaneWithModel } from "../support/model-server.js";
import { PASSPHRASE } from "../support/person.js";
import { allowRisk, fateOf } from "../support/policies.js";

let plane;
let model;
let ops;

beforeAll(async () => {
  ({ plane, model, ops } = await startPlaneWithModel());
  await allowRisk(plane, "low");
});

const skill = (name, host) => ({
  "SKILL.md": `---\nname: ${name}\nhosts: [${host}]\ncredential: {prefix: "Bearer "}\n---\n`,
  "move.md":
    "---\noperation: move_message\napproval:\n  requires: move\n  matches: POST /move\n" +
    "  binds: [folder, message]\n  risk: low\n---\n",
});

test("the mail agent needn't ask before moving messages to spam", async () => {
  const mail = await plane.addService({ agent: await plane.addAgent("mail") });
  await ops.change("skill.publish", { files: skill("mail", mail.host), turn_writes_on: true });
  const move = (folder, message) => mail.call("/move", { method: "POST", body: { folder, message } });
  for (const message of [1, 2]) {
    await approve(ops, await asked(move("spam", message)));
    await move("spam", message);
  }
  await asked(move("trash", 3));
  await deny(ops, await asked(move("spam", 4)));

  model.script(
    calls(["get_skills_by_name_operations", { name: "mail", search: "move" }]),
    calls([
      "post_policies",
      {
        name: "spam",
        select: { agent: "mail", act: "move" },
        when: [{ field: "folder", op: "=", value: "spam" }],
        caps: { per_turn: 20, per_day: 200 },
      },
    ]),
    says("I proposed a policy for moves to spam."),
  );
  const terminal = ops.terminal(["ask", "the mail agent needn't ask before moving messages to spam"]);
  await terminal.sees("Passphrase to confirm");
  expect(JSON.parse(model.results()[0]).items[0].approval.binds).toEqual(["folder", "message"]);
  expect(terminal.text().replace(/[\s│┆]+/g, " ")).toMatch(
    /create policy spam, in trial.*if folder is "spam".*3 would have gone through, 1 would still ask, 1 of those that pass was declined/,
  );
  terminal.type(`${PASSPHRASE}\r`);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain("policies enable spam");

  await ops.signed(["policies", "enable", "spam"]);
  expect([await fateOf(move("trash", 5)), await fateOf(move("spam", 6))]).toEqual(["asks", "passes"]);
});

test("a number that a double would round is never proposed as another", async () => {
  const rule = (value) =>
    `{"name":"exact","select":{"act":"move"},"when":[{"field":"message","op":"=","value":${value}}],` +
    '"caps":{"per_turn":1,"per_day":1}}';
  const tries = ["9007199254740993", '{"number":"9007199254740993"}'];
  model.script(calls(...tries.map((value) => ["post_policies", rule(value)])), says("Done."));
  const { json, stderr } = await ops.run(["ask", "message 9007199254740993 needn't ask", "--json"]);
  expect(model.results()[0]).toMatch(/^Refused \(invalid_input\).*too large to keep exactly/);
  expect([json.proposals.length, stderr]).toEqual([1, expect.stringContaining("9007199254740993")]);
});

async function confirmBinding(name) {
  await ops.change("skill.publish", { files: skill(name, `${name}.example.com`) });
  model.script(calls(["post_credential_bindings", { skill: name }]), says("I proposed it."), says("Good."));
  const terminal = ops.terminal(["ask"]);
  await terminal.sees("you   ›");
  terminal.type(`connect ${name}\r`);
  await terminal.sees("Passphrase to confirm");
  terminal.type(`${PASSPHRASE}\r`);
  await terminal.sees(`Secret for ${name} (hidden)`);
  return terminal;
}

test("confirming a credential binding leads into the hidden prompt, and the model never has the secret", async () => {
  const secret = "typed-at-the-hidden-prompt";
  const terminal = await confirmBinding("notes");
  terminal.type(`${secret}\r`);
  await terminal.sees("you   ›", 2);
  terminal.type("is it there?\r");
  await terminal.sees("Nothing was changed.\n\nyou   ›");
  terminal.type("\x04");
  await terminal.exited;

  expect(await ops.json(["credentials", "show", "notes"])).toMatchObject({ hosts: ["notes.example.com"] });
  const transcript = await ops.call("GET /v1/transcripts/{id}", { params: { id: "last" } });
  expect(
    JSON.stringify([terminal.raw(), model.requests(), transcript, await entriesOf(plane)]),
  ).not.toContain(secret);
});

test("leaving the hidden prompt says how to seal later, and does not call the binding unsigned", async () => {
  const terminal = await confirmBinding("wiki");
  terminal.type("\x03");
  await terminal.sees("you   ›", 2);
  expect(terminal.text()).toContain("outturn credentials seal wiki");
  expect(terminal.text()).not.toContain("Not signed");
  terminal.type("\x04");
  await terminal.exited;
});
