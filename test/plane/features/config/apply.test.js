import { hash } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readConfigFolder } from "../../../../src/lib/files/config/read.ts";
import { outturn, scratchFolder } from "../../../support/command.js";
import { entriesOf, sealCredential, startEgressPlane } from "../../../support/egress.js";
import { booksSkill } from "../../../support/gates.js";
import { changingNothing, expectRefused, serviceToken } from "../../../support/refusals.js";
import { startUpstream } from "../../../support/upstream.js";

const MANIFEST = `agents:
  billing:
    scopes: [billing:write]
    egress:
      - host: books.test
        credential: books
  "no": {}
skills:
  books: {writes: on}
policies:
  small: {enabled: true}
`;

const POLICY = `name: small
select: {act: charge}
when:
  - {field: amount, op: "<=", value: 9007199254740993}
caps: {per_turn: 5, per_day: 200}
`;

const skillIn = (name, host) =>
  Object.fromEntries(
    Object.entries(booksSkill(name, host)).map(([file, text]) => [`skills/${name}/${file}`, text]),
  );

const FILES = { "outturn.yaml": MANIFEST, "policies/small.yaml": POLICY, ...skillIn("books", "books.test") };

function folderOf(files) {
  const folder = scratchFolder();
  for (const [path, text] of Object.entries(files)) {
    if (text === undefined) continue;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

const filesOf = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((path) => /\.(md|ya?ml|txt)$/.test(path))
      .map((path) => [path, readFileSync(join(folder, path), "utf8")]),
  );

let plane;
let ops;
let count = 0;

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});

/** A workspace of its own, with the credential that the folder names. */
async function newWorkspace() {
  const workspace = `place-${++count}`;
  await ops.change("workspace.create", { name: workspace });
  const seal = () =>
    sealCredential(plane, { name: "books", hosts: ["books.test"] }, undefined, { workspace });
  await seal();
  const request = async (files, prune) => ({ config: await readConfigFolder(folderOf(files)), prune });
  const apply = async (files, prune) =>
    ops.change("config.apply", await request(files, prune), { workspace });
  return {
    workspace,
    seal,
    env: { OUTTURN_WORKSPACE: workspace },
    kinds: async (files, prune) => (await apply(files, prune))?.changes.map(({ kind }) => kind) ?? [],
    propose: async (files, prune, by = ops) =>
      by.propose("config.apply", await request(files, prune), { workspace }),
    call: (key, options) => ops.call(key, { workspace, ...options }),
  };
}

test("one card and one signature make a whole folder, and applying it again changes nothing", async () => {
  const { env } = await newWorkspace();
  const folder = folderOf(FILES);
  const dry = await changingNothing(plane, () => ops.run(["apply", folder, "--dry-run", "--json"], { env }));
  expect(dry.stderr).toContain("skill books: an agent can make");
  expect(dry.stderr).toContain("amount is at most 9007199254740993");
  expect(dry.stderr).not.toContain("in trial it only records");
  expect(dry.stderr).toContain("File added: skill books: charge.md");

  const before = (await entriesOf(plane)).length;
  const applied = await ops.signed(["apply", folder], { env });
  const kinds = [
    "agent.add",
    "agent.add",
    "skill.publish",
    "skill.writes_on",
    "egress.add",
    "policy.create",
    "policy.enable",
  ];
  expect(applied).toMatchObject({
    changed: true,
    proposal: { hash: dry.json.proposal.hash },
    changes: kinds.map((kind) => ({ kind })),
  });
  expect(JSON.stringify(applied)).not.toContain("agent_key");
  const entries = (await entriesOf(plane)).slice(before);
  expect(entries.map(({ type }) => type)).toEqual(["proposal.created", ...kinds, "config.apply"]);
  expect(entries.flatMap(({ signatures = [] }) => signatures)).toHaveLength(1);
  expect(await ops.json(["sessions", "start", "--agent", "billing"], { env })).toHaveProperty("turn_token");

  const again = await changingNothing(plane, () => ops.json(["apply", folder, "--prune"], { env }));
  expect(again).toMatchObject({ changed: false, proposal: null, changes: [] });
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("an export applies to its own workspace as nothing, and to another as the same files", async () => {
  const [first, second] = [await newWorkspace(), await newWorkspace()];
  const rules =
    "credential: books\n        wait: 90s\n      - {host: db.test:8080, internal: true, http: true}\n      - Docs.Test";
  await first.kinds({ ...FILES, "outturn.yaml": MANIFEST.replace("credential: books", rules) });
  const [one, two] = [join(scratchFolder(), "new"), scratchFolder()];
  expect(await ops.json(["export", "--out", one], first)).toMatchObject({
    agents: 2,
    skills: 1,
    egress_rules: 3,
    policies: 1,
  });
  expect(await first.kinds(filesOf(one), true)).toEqual([]);
  await second.kinds(filesOf(one));
  await ops.json(["export", "--out", two], second);
  expect(filesOf(two)).toEqual(filesOf(one));
  expect(filesOf(one)["policies/small.yaml"]).toContain("9007199254740993");
});

describe("export over a folder that holds a configuration", () => {
  const force = (folder, { env }) => ops.run(["export", "--out", folder, "--force", "--json"], { env });
  const exported = async (workspace) => {
    const folder = scratchFolder();
    await ops.json(["export", "--out", folder], workspace);
    return folder;
  };

  test("B2 even --force replaces no file that export did not write", async () => {
    const workspace = await newWorkspace();
    const files = { ...FILES, "README.md": "ours", "skills/README.md": "ours too" };
    const folder = folderOf(files);
    const plain = await ops.run(["export", "--out", folder, "--json"], workspace);
    expect(plain.json.error.code).toBe("already_exists");
    expect((await force(folder, workspace)).json.error).toMatchObject({
      code: "already_exists",
      message: expect.stringContaining(join(folder, "outturn.yaml")),
    });
    expect(filesOf(folder)).toEqual(files);

    rmSync(join(folder, "outturn.yaml"));
    expect((await force(folder, workspace)).json.kept).toContain(join(folder, "policies/small.yaml"));
    expect(filesOf(folder)).toEqual({ ...files, "outturn.yaml": expect.stringContaining("agents: {}") });
  });

  test("B2 --force leaves hand-written files that say what the workspace has, under any name", async () => {
    const workspace = await newWorkspace();
    const files = Object.fromEntries(
      Object.entries({ ...FILES, "outturn.yaml": `# Ours\n${MANIFEST}` }).map(([path, text]) => [
        path.replace("small.yaml", "charges.yml").replace("skills/books", "skills/ledger"),
        text,
      ]),
    );
    await workspace.kinds(files);
    const folder = folderOf(files);
    expect((await force(folder, workspace)).json).toMatchObject({ kept: [], overwritten: [] });
    expect(filesOf(folder)).toEqual(files);
  });

  test("B2 --force removes what export wrote, even after a CRLF checkout, and keeps a person's work", async () => {
    const workspace = await newWorkspace();
    await workspace.kinds({ ...FILES, ...skillIn("mail", "mail.test") });
    const [origin, folder] = [await exported(workspace), scratchFolder()];
    cpSync(origin, folder, { recursive: true });
    for (const [path, text] of Object.entries(filesOf(folder)))
      writeFileSync(join(folder, path), text.replaceAll("\n", "\r\n"));
    const own = { "skills/books/notes.md": "Mine.", "policies/small.yaml": `# Mine\n${POLICY}` };
    for (const [path, text] of Object.entries(own)) writeFileSync(join(folder, path), text);
    appendFileSync(join(folder, "outturn.yaml"), "# A comment\n");

    const { json } = await force(folder, await newWorkspace());
    expect(json.kept).toEqual(Object.keys(own).map((path) => join(folder, path)));
    expect(json.overwritten).toEqual([join(folder, "outturn.yaml")]);
    expect(filesOf(folder)).toEqual({ ...own, "outturn.yaml": expect.stringContaining("agents: {}") });
    expect(existsSync(join(folder, "skills/mail"))).toBe(false);
  });

  test("B2 --force does not take a person's copy of a skill for the original", async () => {
    const workspace = await newWorkspace();
    await workspace.kinds(FILES);
    const folder = await exported(workspace);
    cpSync(join(folder, "skills/books"), join(folder, "skills/draft"), { recursive: true });
    const files = filesOf(folder);
    expect((await force(folder, workspace)).json.kept).toContain(join(folder, "skills/draft/SKILL.md"));
    expect(filesOf(folder)).toEqual(files);
  });

  test("B2 a record that names other files does not make --force remove them", async () => {
    const workspace = await newWorkspace();
    const root = folderOf({ "notes.md": "Mine.", "config/README.md": "Mine." });
    const checksum = hash("sha256", "Mine.");
    const record = { files: { "../notes.md": checksum, "README.md": checksum } };
    writeFileSync(join(root, "config/.outturn-export.json"), JSON.stringify(record));
    expect((await force(join(root, "config"), workspace)).status).toBe(0);
    expect(filesOf(root)).toMatchObject({ "notes.md": "Mine.", "config/README.md": "Mine." });
  });
});

test("CI checks and proposes with a service token, and only a person applies", async () => {
  const { workspace, env, call } = await newWorkspace();
  const folder = folderOf(FILES);
  const as = (token) => (words) =>
    outturn(["apply", folder, ...words, "--json"], {
      env: { OUTTURN_URL: plane.url, OUTTURN_TOKEN: token, OUTTURN_HOME: scratchFolder() },
    });
  const reader = as(await serviceToken(ops, "drift", ["workspace:read"], { workspace }));
  const ci = as(await serviceToken(ops, "ci", ["proposals:create"], { workspace }));
  await changingNothing(plane, async () => {
    expect(await reader(["--check"])).toMatchObject({ status: 1, json: { drift: true } });
    expect((await reader(["--propose"])).json.error.code).toBe("forbidden");
    expect((await ci([])).json.error.code).toBe("signature_required");
  });
  const { proposal } = (await ci(["--propose"])).json;
  expect((await call("GET /v1/config")).config.agents).toEqual([]);
  await ops.signed(["proposals", "confirm", proposal.id, "--hash", proposal.hash], { env });
  expect(await reader(["--check", "--prune"])).toMatchObject({
    status: 0,
    json: { drift: false, changes: [] },
  });

  await call("POST /v1/skills/{name}/writes-off", { params: { name: "books" } });
  await plane.addAgent("by-hand", { workspace });
  expect((await reader(["--check"])).json).toEqual({
    drift: true,
    changes: [{ kind: "skill.writes_on", item: "skill books" }],
    unmanaged: ["agent by-hand"],
  });
});

test("what is applied is in force at the gateway, and --prune takes it away", async () => {
  const { workspace, kinds } = await newWorkspace();
  const upstream = await startUpstream({ tls: plane.authority.issue(["books.test"]) });
  await ops.change("setting.set", { key: "auto_approve_max_risk", value: "medium" }, { workspace });
  const agent = await plane.addAgent("billing", { workspace });
  const manifest = MANIFEST.replace(
    "host: books.test",
    `host: books.test:${upstream.port}\n        internal: yes`,
  );
  const files = { ...FILES, "outturn.yaml": manifest };
  const charge = async () =>
    (
      await plane.gateway(`/to/books.test:${upstream.port}/charges`, {
        method: "POST",
        token: agent.key,
        body: { customer: "c", amount: 5 },
      })
    ).status;

  expect(await kinds(files)).toContain("agent.scopes");
  expect(await charge()).toBe(200);
  const riskier = {
    ...files,
    "skills/books/charge.md": files["skills/books/charge.md"].replace("risk: medium", "risk: low"),
  };
  expect(await kinds(riskier)).toEqual(["skill.publish", "policy.enable"]);
  expect(await charge()).toBe(200);
  expect(
    await kinds({ ...riskier, "outturn.yaml": manifest.replace("enabled: true", "enabled: false") }),
  ).toEqual(["policy.disable"]);
  expect(await charge()).toBe(428);
  expect(
    await kinds({
      ...riskier,
      "outturn.yaml": manifest.replace("writes: on", "writes: off").replace("enabled: true", ""),
    }),
  ).toEqual(["skill.writes_off"]);
  expect(await charge()).toBe(403);

  const little = { "outturn.yaml": "agents:\n  billing:\n    scopes: billing:write\n" };
  expect(await kinds(little)).toEqual([]);
  expect(await kinds(little, true)).toEqual([
    "policy.remove",
    "egress.remove",
    "skill.remove",
    "agent.retire",
  ]);
  expect(upstream.calls).toHaveLength(2);
  await upstream.close();
});

test("one bad step refuses the folder whole, in its own kind's words", async () => {
  const { propose } = await newWorkspace();
  const unbound = { ...FILES, "outturn.yaml": MANIFEST.replace("host: books.test", "host: other.test") };
  await expectRefused(plane, "host_not_bound", () => propose(unbound));
  await expect(propose(unbound)).rejects.toThrow(
    "The folder's rule of billing for other.test:443: Credential books",
  );
  const many = `agents:\n${Array.from({ length: 301 }, (_, index) => `  a${index}:\n`).join("")}`;
  await expectRefused(plane, "too_large", () => propose({ "outturn.yaml": many }));
});

test("a folder needs the authority of every step, from whoever proposes and whoever signs", async () => {
  const { workspace, propose } = await newWorkspace();
  const admin = await plane.addPerson("local-admin", ["admin"], { workspace });
  const inside = { "outturn.yaml": "agents:\n  a:\n    egress: [{host: db.test, internal: true}]\n" };
  await expectRefused(plane, "forbidden", () => propose(inside, false, admin));
  const owners = await propose(inside);
  await expectRefused(plane, "forbidden", () => admin.confirm(owners));
  expect((await admin.confirm(await propose(FILES, false, admin))).state).toBe("confirmed");
});

test("pruning a rule takes access:revoke, as `egress remove` does", async () => {
  const { workspace, kinds, propose } = await newWorkspace();
  await kinds({ "outturn.yaml": "agents:\n  a:\n    egress: [docs.test]\n" });
  const holding = async (name, authority) => {
    const authorities = ["workspace:read", "proposals:create", authority];
    await ops.change("role.set", { name, authorities }, { workspace });
    return plane.addPerson(name, [name], { workspace });
  };
  const [adder, revoker] = [
    await holding("adder", "egress:write"),
    await holding("revoker", "access:revoke"),
  ];
  const bare = { "outturn.yaml": "agents:\n  a:\n" };
  await expectRefused(plane, "forbidden", () => propose(bare, true, adder));
  expect((await revoker.confirm(await propose(bare, true, revoker))).state).toBe("confirmed");
});

test("an export keeps a credential whose name YAML would read as nothing", async () => {
  const { workspace, kinds, env } = await newWorkspace();
  await sealCredential(plane, { name: "null", hosts: ["books.test"] }, undefined, { workspace });
  await kinds({ "outturn.yaml": "agents:\n  a:\n    egress: [{host: books.test, credential: [null]}]\n" });
  const folder = scratchFolder();
  await ops.json(["export", "--out", folder], { env });
  expect((await readConfigFolder(folder)).egress).toMatchObject([{ credentials: ["null"] }]);
});

test("a card goes stale when what it would replace or prune has moved, and not otherwise", async () => {
  const { workspace, propose } = await newWorkspace();
  const [pruning, adding] = [await propose(FILES, true), await propose(FILES)];
  await plane.addAgent("meanwhile", { workspace });
  await expectRefused(plane, "effect_changed", () => ops.confirm(pruning));
  expect((await ops.confirm(adding)).state).toBe("confirmed");
});

test("a folder resumes no agent, and moves a rule to a credential that was sealed anew", async () => {
  const { kinds, call, seal } = await newWorkspace();
  await kinds(FILES);
  await call("POST /v1/agents/{name}/suspend", { params: { name: "billing" } });
  await call("POST /v1/credentials/{name}/revoke", { params: { name: "books" } });
  expect(await kinds(FILES, true)).toEqual([]);
  await seal();
  expect(await kinds(FILES)).toEqual(["egress.add"]);
  expect((await call("GET /v1/agents/{name}", { params: { name: "billing" } })).state).toBe("suspended");
});

test("a host moves between two skills in one apply, whatever their order", async () => {
  const { kinds, propose } = await newWorkspace();
  const skills = (a, b) => ({ "outturn.yaml": "agents:\n", ...skillIn("a", a), ...skillIn("b", b) });
  await kinds(skills("one.test", "two.test"));
  expect(await kinds(skills("two.test", "three.test"))).toEqual(["skill.publish", "skill.publish"]);
  await expectRefused(plane, "invalid_input", () => propose(skills("four.test", "four.test")));
});

describe("reading a folder", () => {
  const read = (changes) => readConfigFolder(folderOf({ ...FILES, ...changes }));

  test("files as people save them give the clean folder's result", async () => {
    const saved = Object.entries(FILES).map(([path, text]) => [
      path.replace("outturn.yaml", "Outturn.YML").replace(/^(skills|policies)/, (word) => word.toUpperCase()),
      `\uFEFF${text.replace('"no": {}', "No:").replace("writes: on", "writes: Yes").replaceAll("\n", "\r\n")}`,
    ]);
    expect(await readConfigFolder(folderOf(Object.fromEntries(saved)))).toEqual(await read());
    const [manifest, policy] = [MANIFEST, POLICY].map((text) => text.replaceAll("\n", "\r"));
    expect(await read({ "outturn.yaml": manifest, "policies/small.yaml": policy })).toEqual(await read());
  });

  test.each([
    [{ "outturn.yaml": undefined }, "has no outturn.yaml"],
    [{ "outturn.yaml": "" }, "For none, write agents: {}"],
    [{ "outturn.yml": MANIFEST }, "Keep one"],
    [{ "outturn.yaml": MANIFEST.replace("egress", "egres") }, /Line \d+ .*egres/],
    [{ "outturn.yaml": MANIFEST.replace('"no"', "Billing") }, /Line 7 .*repeated/],
    [{ "outturn.yaml": MANIFEST.replace('"no"', "admin") }, /Line 7 .*built in/],
    [{ "outturn.yaml": MANIFEST.replace("books.test", "https://books.test") }, /Line 5 .*no scheme/],
    [{ "outturn.yaml": MANIFEST.replace("writes: on", "writes: maybe") }, /Line 9 .*on or off/],
    [
      { "outturn.yaml": MANIFEST.replace("credential: books", "wait: 5s\n      - books.test:443") },
      "two rules",
    ],
    [{ "policies/small.yaml": undefined }, "lists the policy small"],
    [
      { "outturn.yaml": MANIFEST.replace("credential: ", "credential:\u00a0") },
      "Line 6 has a no-break space",
    ],
    [{ "policies/small.yaml": `\`\`\`yaml\n${POLICY}\`\`\`\n` }, "Remove the lines with"],
    [{ "policies/copy.yaml": POLICY }, "both the policy small"],
    [{ "policies/big.yaml.txt": POLICY }, "would not be read"],
    [{ "skills/books/SKILL.md": undefined }, /skills.books: /],
  ])("%j is refused with its cause", (changes, cause) => expect(read(changes)).rejects.toThrow(cause));

  test("a folder may name the 10,000 agents of a large workspace", async () => {
    const agents = Array.from({ length: 10_000 }, (_, index) => `  agent-${index}: {}\n`);
    const config = await readConfigFolder(folderOf({ "outturn.yaml": `agents:\n${agents.join("")}` }));
    const proposing = ops.propose("config.apply", { config });
    await expect(proposing).rejects.toThrow("The folder makes 10000 changes");
  });

  test("a link is neither followed nor passed over, by apply or by export", async () => {
    const [folder, elsewhere] = [folderOf(FILES), folderOf({ "SKILL.md": "kept" })];
    symlinkSync(elsewhere, join(folder, "skills", "linked"));
    await expect(readConfigFolder(folder)).rejects.toThrow("is a link");
    expect((await ops.run(["export", "--out", folder, "--force"])).stderr).toContain("is a link");
    expect([join(elsewhere, "SKILL.md"), join(folder, "outturn.yaml")].map(existsSync)).toEqual([true, true]);
  });
});
