import { beforeAll, describe, expect, test } from "vitest";
import { hashOf } from "../../../src/lib/base/canonical.ts";
import { DAY, HOUR } from "../../../src/lib/base/time.ts";
import { atEnd, outturn, scratchFolder } from "../../support/command.js";
import { codeOf, startPlane } from "../../support/plane.js";
import {
  agentProposes,
  changingNothing,
  expectAllowed,
  expectRefused,
  later,
  serviceToken,
  skillFiles,
  submit,
} from "../../support/refusals.js";
import { startUpstream } from "../../support/upstream.js";

let plane;
let ops;
let turn;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  turn = await plane.startManagementTurn();
});

const refused = (code, attempt) => expectRefused(plane, code, attempt);
const publish = (files) => ops.change("skill.publish", { files });
const proposeAsAgent = (files, inTurn = turn) =>
  plane.manage(inTurn, "skills", { method: "POST", body: { files } });

test("P1 confirming with a hash other than the effect's", async () => {
  const proposal = await agentProposes(plane, turn, skillFiles("p1"));
  const other = hashOf("something else");
  await refused("hash_mismatch", () => ops.confirm({ ...proposal, hash: other }));
  await refused("hash_mismatch", async () =>
    submit(ops, proposal, { ...(await ops.decision(proposal)), hash: undefined }),
  );

  const confirm = (...hash) =>
    ops.run([
      "proposals",
      "confirm",
      proposal.id,
      "--passphrase-file",
      ops.passphraseFile,
      "--json",
      ...hash,
    ]);
  await changingNothing(plane, async () => {
    expect((await confirm("--hash", proposal.hash.slice(0, 32))).json.error.code).toBe("hash_mismatch");
    expect(await confirm()).toMatchObject({ status: 2, stderr: expect.stringContaining("--hash") });
  });
  const asOnTheCard = proposal.hash.toUpperCase().replace(/.{4}/g, "$& ");
  expect((await confirm("--hash", asOnTheCard)).json).toMatchObject({ state: "confirmed", changed: true });
});

test("P2 confirming after the state under the proposal moved, which an unrelated change does not do", async () => {
  await publish(skillFiles("p2"));
  const stale = await agentProposes(plane, turn, skillFiles("p2", "low"));
  await publish(skillFiles("p2", "medium"));
  await refused("effect_changed", () => ops.confirm(stale));
  await expect(ops.confirm(stale)).rejects.toThrow(/replaced \{"version":1\}.*now replace \{"version":2\}/);

  const fresh = await agentProposes(plane, turn, skillFiles("p2", "low"));
  await publish(skillFiles("unrelated"));
  expect(await ops.confirm(fresh)).toMatchObject({ state: "confirmed", result: { version: 3 } });
});

test("P2 of two proposals on one thing that are confirmed at once, one is applied", async () => {
  const propose = (value) => ops.propose("setting.set", { key: "approval_ttl", value });
  const both = [await propose("1m"), await propose("2m")];
  const codes = await Promise.all(both.map((proposal) => codeOf(ops.confirm(proposal))));
  expect(codes.sort()).toEqual(["allowed", "effect_changed"]);
});

test("P3 confirming an agent's proposal by anyone but the session's owner", async () => {
  const colleague = await plane.addPerson("colleague", ["owner", "admin"]);
  const proposal = await agentProposes(plane, turn, skillFiles("p3"));
  await refused("not_found", () => colleague.confirm(proposal));
  await refused("forbidden", async () => submit(ops, proposal, await colleague.decision(proposal)));
  expect(await ops.confirm(proposal)).toMatchObject({ state: "confirmed", context: { signed_by: ["ops"] } });
});

test("P3 an agent confirming its own proposal is refused and recorded, by every road", async () => {
  const proposal = await agentProposes(plane, turn, skillFiles("own"));
  const path = `/v1/proposals/${proposal.id}/confirm`;
  const request = { method: "POST", token: turn.turn_token, body: { hash: proposal.hash, approver: "ops" } };
  const env = { OUTTURN_HOME: scratchFolder(), OUTTURN_URL: plane.url, OUTTURN_TOKEN: turn.turn_token };
  await refused("wrong_audience", () => plane.api(path, request));
  await refused("egress_denied", () => plane.gateway(`/to/outturn-manage${path}`, request));
  await changingNothing(plane, async () => {
    const byCommand = await outturn(["proposals", "confirm", proposal.id, "--json"], { env });
    expect(byCommand.json.error.code).toBe("wrong_audience");
    const piped = await ops.run(["proposals", "confirm", proposal.id, "--json"], {
      input: "y\n".repeat(1000),
    });
    expect(piped.json.error.code).toBe("signature_required");
  });
  const { items } = await ops.call("GET /v1/audit", { query: { agent: "admin", limit: 3 } });
  expect(items.map(({ code, person }) => `${code} ${person}`)).toEqual([
    "wrong_audience ops",
    "egress_denied ops",
    "wrong_audience ops",
  ]);
});

test("P4 confirming after the proposal's time", async () => {
  const [agents, persons] = [
    await agentProposes(plane, turn, skillFiles("p4")),
    await ops.propose("role.set", { name: "p4" }),
  ];
  await later(HOUR, () => refused("expired", () => ops.confirm(agents)));
  await later(DAY, () => refused("expired", () => ops.confirm(persons)));
  await later(HOUR, () => expectAllowed(ops.confirm(persons)));
});

test("P4 confirming twice, many times at once, or after a rejection", async () => {
  const proposal = await agentProposes(plane, turn, skillFiles("once"));
  const codes = await Promise.all(Array.from({ length: 20 }, () => codeOf(ops.confirm(proposal))));
  expect(codes.filter((code) => code !== "already_decided")).toEqual(["allowed"]);
  await refused("already_decided", () => ops.confirm(proposal));
  await refused("already_decided", () => ops.call("POST /v1/proposals/{id}/reject", { params: proposal }));
  expect(await ops.call("GET /v1/skills/{name}", { params: { name: "once" } })).toMatchObject({ version: 1 });

  const rejected = await agentProposes(plane, turn, skillFiles("never"));
  await ops.call("POST /v1/proposals/{id}/reject", { params: rejected });
  await refused("already_decided", () => ops.confirm(rejected));
});

test("P5 proposing or confirming without the authority now", async () => {
  const [admin, viewer] = [
    await plane.addPerson("fading", ["admin"]),
    await plane.addPerson("viewer", ["viewer"]),
  ];
  const [adminsTurn, viewersTurn] = [
    await plane.startManagementTurn(admin),
    await plane.startManagementTurn(viewer),
  ];
  const own = await admin.propose("skill.publish", { files: skillFiles("p5") });
  const agents = await agentProposes(plane, adminsTurn, skillFiles("p5"));
  await refused("forbidden", () => viewer.propose("skill.publish", { files: skillFiles("p5") }));
  await refused("forbidden", () => proposeAsAgent(skillFiles("p5"), viewersTurn));
  await refused("forbidden", () => viewer.confirm(own));
  await refused("forbidden", () => viewer.call("POST /v1/proposals/{id}/reject", { params: own }));
  const token = await serviceToken(ops, "reader", ["workspace:read"]);
  await refused("forbidden", () => ops.propose("role.set", { name: "p5" }, { token }));

  await ops.change("person.roles", { name: "fading", add: ["viewer"], remove: ["admin"] });
  await refused("forbidden", () => admin.confirm(own));
  await refused("forbidden", () => admin.confirm(agents));
  await refused("forbidden", () => proposeAsAgent(skillFiles("p5"), adminsTurn));
  await expectAllowed(ops.confirm(own));
});

test("P6 an agent's proposal that loosens a published skill and changes anything else", async () => {
  await publish(skillFiles("p6"));
  const looser = skillFiles("p6", "low");
  const mixed = [
    { ...looser, "SKILL.md": `${looser["SKILL.md"]}More prose.\n` },
    { ...looser, "notes.md": "---\noperation: notes\n---\nA new page.\n" },
  ];
  for (const files of mixed) await refused("loosening_not_alone", () => proposeAsAgent(files));
  expect(await agentProposes(plane, turn, looser)).toMatchObject({ loosens: true });
  await expectAllowed(ops.propose("skill.publish", { files: mixed[0] }));
});

describe("P7 a reply that the command cannot trust is not signed", () => {
  let person;
  let relay;
  let alter;

  beforeAll(async () => {
    person = await plane.addPerson("relayed", ["admin"]);
    relay = await startUpstream({
      async handler({ method, path, headers: { authorization }, body }, response) {
        const reply = await plane.api(path, {
          method,
          body,
          headers: { authorization, "content-type": "application/json" },
        });
        const { json } = reply;
        if (json.proposal) alter(json.proposal);
        response.writeHead(reply.status).end(JSON.stringify(json));
      },
    });
    atEnd(relay.close);
    person.profile.save({ ...person.profile.read(), url: relay.url });
  });

  const rehashed = (edit) => (proposal) => {
    edit(proposal.effect);
    proposal.hash = hashOf(proposal.effect);
  };
  const addAgent = () =>
    person.run(["agents", "add", "mail", "--passphrase-file", person.passphraseFile, "--json"]);

  test.each([
    [
      "a hash that is not its effect's",
      "hash_mismatch",
      (proposal) => Object.assign(proposal, { hash: hashOf(1) }),
    ],
    ["another change", "hash_mismatch", rehashed((effect) => effect.change.scopes.push("billing:write"))],
    [
      "an unknown kind",
      "unknown_effect",
      rehashed((effect) => Object.assign(effect, { kind: "agent.future" })),
    ],
    ["an unknown field", "unknown_effect", rehashed((effect) => Object.assign(effect, { also: "this" }))],
    [
      "an unknown inner field",
      "unknown_effect",
      rehashed((effect) => Object.assign(effect.change, { also: 1 })),
    ],
  ])("P7 %s", async (_title, code, edit) => {
    alter = edit;
    expect(await addAgent()).toMatchObject({ status: 3, json: { error: { code } } });
    expect(relay.calls.filter(({ path }) => path.endsWith("/confirm"))).toEqual([]);
    const { items } = await ops.call("GET /v1/proposals");
    expect(items.filter(({ kind }) => kind === "agent.add")).toEqual([]);
  });

  test("P7 the same reply untouched is signed", async () => {
    alter = () => {};
    expect((await addAgent()).json).toMatchObject({ name: "mail", changed: true });
  });
});
