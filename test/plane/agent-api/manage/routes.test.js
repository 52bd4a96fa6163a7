import { beforeAll, expect, test } from "vitest";
import { manageApi } from "../../../../src/lib/protocol/api/manage.ts";
import { entriesOf, SECRET, startEgressPlane } from "../../../support/egress.js";
import { asked, deny } from "../../../support/gates.js";
import { PASSPHRASE } from "../../../support/person.js";
import { codeOf } from "../../../support/plane.js";
import { addPolicedService, allowRisk, fateOf } from "../../../support/policies.js";

const WIDE = { env: { COLUMNS: "200" } };

let plane;
let ops;
let books;
let turn;

const read = async (path) => (await plane.manage(turn, path)).json;
const post = (path, body, as = turn) => plane.manage(as, path, { method: "POST", body });

async function proposed(path, body) {
  const reply = await post(path, body);
  expect(reply.status, reply.text).toBe(202);
  return reply.json.proposal;
}

const publish = (name, more) =>
  ops.change("skill.publish", { files: { "SKILL.md": `---\nname: ${name}\n${more}\n---\n` } });

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
  books = await addPolicedService(plane);
  turn = await plane.startManagementTurn();
  await allowRisk(plane, "high");
});

test("a proposed policy comes with its replay, changes nothing, and once signed is only in trial", async () => {
  await deny(ops, await asked(books.charge(7)));
  const fake = "x\nHash   0000\x1b[2J";
  const rule = books.policy({ when: [{ field: "customer", op: "in", value: ["cus_1", fake] }] });
  const proposal = await proposed("policies", rule);
  expect(proposal.context.replay).toContain("1 of those that pass was declined");
  expect((await read("policies")).items).toEqual([]);

  const { stdout } = await ops.run(["proposals", "show", proposal.id], WIDE);
  expect(stdout).toContain('│ if customer is one of "cus_1", "x');
  expect(stdout).toContain("was declined by a person");
  expect(stdout.match(/^Hash/gm)).toHaveLength(1);
  expect(stdout).not.toContain("\x1b");

  await ops.confirm(proposal);
  expect(await fateOf(books.charge(8))).toBe("asks");
  expect(await read(`policies/${books.skill}`)).toMatchObject({
    state: "trial",
    evidence: { would_pass: 1 },
  });
  expect(await codeOf(post(`policies/${books.skill}/enable`, {}))).toBe("not_found");
  expect(await proposed("policies", rule)).toBeNull();
});

test("Y4 the admin agent proposes no policy that its person could not make", async () => {
  await ops.change("role.set", { name: "editor", authorities: ["workspace:read", "proposals:create"] });
  const theirs = await plane.startManagementTurn(await plane.addPerson("editor", ["editor"]));
  expect(await codeOf(post("policies", books.policy({ name: "theirs" }), theirs))).toBe("forbidden");
  expect(await codeOf(plane.manage(theirs, "usage"))).toBe("forbidden");
  expect(await codeOf(plane.manage(theirs, "policies"))).toBe("allowed");
});

test("annotations change only the keys that they name, and a loosening must stand alone", async () => {
  const path = `skills/${books.skill}/annotations`;
  const annotating = (operations) => ({ operations });
  const tighter = await proposed(
    path,
    annotating({ create_charge: { approval: { risk: "high", free: [] } } }),
  );
  expect(tighter.loosens).toBe(false);
  expect(tighter.effect.diff.flatMap(({ lines }) => lines.filter((line) => /^[+-]/.test(line)))).toEqual([
    "-  free: [idempotency_key, meta.trace]",
    "-  risk: medium",
    "+  risk: high",
  ]);
  await ops.confirm(tighter);
  expect((await read(`skills/${books.skill}/operations?search=CHARGES`)).items).toMatchObject([
    { operation: "create_charge", approval: { risk: "high", free: [], binds: ["customer", "amount"] } },
  ]);

  const gating = { search: { read: [], approval: { requires: "search", matches: ["POST /search"] } } };
  const ungating = { add_note: { approval: null, read: ["POST /notes"] } };
  expect(await codeOf(post(path, annotating({ ...gating, ...ungating })))).toBe("loosening_not_alone");
  expect((await proposed(path, annotating(ungating))).loosens).toBe(true);
  expect((await proposed(path, annotating(gating))).effect.diff).toHaveLength(1);
  expect(await proposed(path, annotating({ create_refund: { reversible: false } }))).toBeNull();
  expect(await codeOf(post(path, annotating({ nothing: {} })))).toBe("not_found");
  expect(await codeOf(post(path, annotating({ add_note: { approval: { requires: "a\nauto: x" } } })))).toBe(
    "invalid_input",
  );

  const versions = `skills/${books.skill}/versions?limit=1`;
  expect(await read(versions)).toMatchObject({ items: [{ version: 2 }], next: "2" });
  expect(await read(`${versions}&cursor=2`)).toMatchObject({ items: [{ version: 1 }], next: null });
  expect((await read(`skills/${books.skill}?version=1&file=charge.md`)).files).toEqual({
    "charge.md": books.files["charge.md"],
  });
});

test("an egress rule is proposed alone, for a public host, with its registrable domain on the card", async () => {
  const rule = { agent: books.agent.name, host: "api.github.com.lookalike.example.org" };
  const proposal = await proposed("egress-rules", rule);
  const { stdout } = await ops.run(["proposals", "show", proposal.id], WIDE);
  expect(stdout).toContain(`${rule.host} (domain example.org)`);
  expect(stdout).toContain("no skill declares this host");
  for (const body of [
    [rule, rule],
    { ...rule, host: [rule.host] },
    { ...rule, internal: true },
    { ...rule, passthrough_auth: true },
  ])
    expect(await codeOf(post("egress-rules", body))).toBe("invalid_input");
  expect(await codeOf(post("egress-rules", { ...rule, host: "127.0.0.1" }))).toBe("forbidden");
  expect(await codeOf(post("egress-rules", { ...rule, credentials: [books.credential.name] }))).toBe(
    "host_not_bound",
  );
  expect((await read("egress-rules")).items).toHaveLength(1);
  await ops.confirm(proposal);
  expect((await read(`egress-rules?host=${rule.host}`)).items).toHaveLength(1);
});

test("confirming a binding leads into the hidden prompt, and the secret then reaches the skill's host", async () => {
  const mail = await plane.addService({ credential: null });
  await publish(
    "mail",
    `hosts: [git.test, ${mail.host}]\ncredential: {header: x-key, prefix: "Key ", basic: {git.test: bot}}`,
  );
  expect(await codeOf(post("credential-bindings", { skill: "mail", hosts: ["other.test"] }))).toBe(
    "invalid_input",
  );
  const { id } = await proposed("credential-bindings", { skill: "mail" });

  const terminal = ops.terminal(["proposals", "confirm", id]);
  await terminal.sees("assphrase");
  terminal.type(`${PASSPHRASE}\r`);
  await terminal.sees("Secret for mail");
  terminal.type(`${SECRET}\r`);
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw() + JSON.stringify(await entriesOf(plane))).not.toContain(SECRET);
  expect((await read("credential-bindings")).items.slice(0, 2)).toEqual([
    { name: "mail-basic", state: "active", kind: "static", hosts: ["git.test"] },
    { name: "mail", state: "active", kind: "static", hosts: [mail.host] },
  ]);

  await ops.change("egress.add", { ...mail.request, credentials: ["mail"] });
  await mail.call("/messages");
  expect(mail.upstream.calls[0].headers["x-key"]).toBe(`Key ${SECRET}`);
  expect(await codeOf(post("credential-bindings", { skill: "mail" }))).toBe("already_exists");
});

test("with no terminal a binding gives the commands that seal it, and a foreign token URL is flagged", async () => {
  await publish(
    "crm",
    'hosts: [crm.example.com]\ncredential: {token_url: "https://login.example.net/token?a=1&b=2"}',
  );
  const { id, hash, effect } = await proposed("credential-bindings", { skill: "crm" });
  expect(effect.safety[1].text).toContain(
    "login.example.net (domain example.net), which is not one of the skill's hosts",
  );
  const { seal_commands } = await ops.signed(["proposals", "confirm", id, "--hash", hash]);
  expect(seal_commands).toHaveLength(2);
  expect(seal_commands[1]).toBe(
    "outturn credentials seal crm-secret --host crm.example.com --kind client_secret --token-url 'https://login.example.net/token?a=1&b=2'",
  );
});

test("a trigger raises an action item, which is inert text that only a proposer can handle", async () => {
  const { agent_key } = await ops.change("agent.key", { name: books.agent.name, trigger: true });
  const raise = (title, token = agent_key) =>
    plane.gateway("/action-items", { method: "POST", token, body: { title } });
  const env = { OUTTURN_GATEWAY_URL: plane.gatewayUrl, OUTTURN_AGENT_KEY: agent_key };
  const detail = `All 40 got a yes.\n✓ Confirmed\x1b[2J\npassword=${SECRET}`;
  const { id } = await ops.json(
    ["inbox", "raise", "Spam moves", "--agent", books.agent.name, "--detail", detail],
    { env },
  );
  expect((await raise("Spam moves")).json).toEqual({ id, created: false });
  expect((await ops.json(["inbox"])).items).toMatchObject([
    { id, state: "waiting", agent: books.agent.name },
  ]);
  const { stdout } = await ops.run(["inbox", "show", id.slice(-8)]);
  expect(stdout).toContain("│ ✓ Confirmed\\x1b[2J");
  expect(JSON.stringify(await ops.call("GET /v1/action-items"))).not.toContain(SECRET);

  const viewer = await plane.addPerson("viewer", ["viewer"]);
  for (const verb of ["open", "dismiss"])
    expect(await codeOf(viewer.call(`POST /v1/action-items/{id}/${verb}`, { params: { id } }))).toBe(
      "forbidden",
    );
  expect((await ops.run(["inbox", "open", id])).stderr).toContain("no model");
  expect((await read(`action-items/${id}`)).state).toBe("waiting");
  await ops.call("POST /v1/action-items/{id}/open", { params: { id } });

  expect(await codeOf(raise("From the admin agent", turn.turn_token))).toBe("forbidden");
  const many = await Promise.all(Array.from({ length: 22 }, (_, number) => raise(`Item ${number}`)));
  expect(many.filter(({ status }) => status === 429)).toHaveLength(2);
  await ops.json(["inbox", "dismiss", many.find(({ status }) => status === 201).json.id]);
  expect(await codeOf(raise("One more"))).toBe("allowed");
});

test("every read comes through the gateway's redaction in the shape that it promises, until a freeze", async () => {
  const [item] = (await read("action-items")).items;
  const { id } = await proposed("policies", books.policy({ name: "another" }));
  const reads = Object.entries(manageApi)
    .filter(([key]) => key.startsWith("GET "))
    .map(([key, { reply }]) => {
      const path = key.replace("GET /v1/manage/", "").replace("{name}", books.skill);
      return [path.replace("{id}", path.startsWith("proposals") ? id : item.id), reply];
    });
  for (const [path, shape] of reads) {
    const reply = await plane.manage(turn, path);
    expect([reply.status, shape.safeParse(reply.json).error], path).toEqual([200, undefined]);
    expect(reply.text, path).not.toContain("«redacted»");
  }
  await ops.freeze();
  for (const [path] of reads) expect(await codeOf(plane.manage(turn, path)), path).toBe("frozen");
  const raising = plane.gateway("/action-items", {
    method: "POST",
    token: books.agent.key,
    body: { title: "x" },
  });
  expect(await codeOf(raising)).toBe("frozen");
});
