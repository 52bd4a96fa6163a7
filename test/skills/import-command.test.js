import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { readSkillFolder } from "../../src/lib/files/skill-folder.ts";
import { outturn, scratchFolder } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { approve, asked } from "../support/gates.js";
import { describeWithVectors, vectorPath } from "../support/vectors.js";

const importInto = (out, file, more = [], options) =>
  outturn(["skills", "import", "openapi", file, "--name", "pets", "--out", out, "--json", ...more], options);

describeWithVectors("published OpenAPI documents", () => {
  let plane;

  beforeAll(async () => {
    plane = await startEgressPlane();
  });

  const form = { headers: { "content-type": "application/x-www-form-urlencoded" } };

  test.each([
    ["petstore-3.0.yaml", "/api/v3/store/inventory", "/api/v3/pet", "addPet", { body: { name: "Rex" } }],
    [
      "adyen-transfers-v4.json",
      "/btl/v4/transfers",
      "/btl/v4/transfers",
      "post-transfers",
      { body: { category: "bank" } },
    ],
    [
      "twilio-voice-v1.json",
      "/v1/ByocTrunks",
      "/v1/ByocTrunks",
      "CreateByocTrunk",
      { body: "FriendlyName=a", ...form },
    ],
  ])("%s imports and publishes, and its gate stops a write", async (file, read, write, act, sent) => {
    const [name, out, { ops }] = [file.split("-")[0], join(scratchFolder(), "draft"), plane];
    const counts = await ops.json([
      "skills",
      "import",
      "openapi",
      vectorPath(`openapi/${file}`),
      "--name",
      name,
      "--out",
      out,
    ]);
    expect(Object.keys(readSkillFolder(out))).toHaveLength(counts.operations + 1);
    expect(counts.reads + counts.writes).toBe(counts.operations);
    expect(await ops.signed(["skills", "publish", out, "--writes"])).toMatchObject({ name, version: 1 });

    // The same draft, for the host of a mock.
    const service = await plane.addService();
    const files = readSkillFolder(out);
    files["SKILL.md"] = files["SKILL.md"].replace(/hosts: .*/, `hosts: [${service.host}]`);
    await ops.change("skill.publish", { files, turn_writes_on: true });
    expect((await service.call(read)).status).toBe(200);
    const post = () => service.call(write, { method: "POST", ...sent });
    const id = await asked(post());
    expect((await ops.call("GET /v1/approvals/{id}", { params: { id } })).title).toContain(act);
    expect(service.upstream.calls.map(({ method }) => method)).toEqual(["GET"]);
    await approve(ops, id);
    expect((await post()).status).toBe(200);
  });
});

const DOCUMENT = `openapi: 3.1.0
info: {title: Pets}
servers: [{url: "https://pets.example.com/v1"}]
paths:
  /pets:
    get: {operationId: listPets, tags: [pets]}
    post: {operationId: addPet, tags: [pets], summary: Add a pet}
  /owners:
    delete: {operationId: dropOwners, tags: [owners]}
`;

test("importing again keeps a person's annotations, by operationId, and follows the document", async () => {
  const out = join(scratchFolder(), "pets");
  expect((await importInto(out, "-", [], { input: DOCUMENT })).json).toMatchObject({
    operations: 3,
    reads: 1,
    writes: 2,
  });
  const page = join(out, "addPet.md");
  writeFileSync(
    page,
    readFileSync(page, "utf8").replace("risk: high", "risk: low # cheap").replace("<!--", "Mine.\n\n<!--"),
  );

  const input = DOCUMENT.replace("/pets:", "/animals:").replace("Add a pet", "Adopt a pet");
  const { json } = await importInto(out, "-", [], { input });
  expect(readFileSync(page, "utf8")).toMatch(
    /matches: POST \/v1\/animals\n {2}risk: low # cheap.*Mine\..*Adopt a pet/s,
  );
  expect(json.warnings).toContainEqual(expect.stringContaining("addPet.md: moved"));
  const before = readSkillFolder(out);
  await importInto(out, "-", [], { input });
  expect(readSkillFolder(out)).toEqual(before);
});

test("B2 importing again keeps notes wherever a person put them, and files that they added", async () => {
  const out = join(scratchFolder(), "pets");
  await importInto(out, "-", [], { input: DOCUMENT });
  const read = (name) => readFileSync(join(out, name), "utf8");
  const notes = "## Notes\n\n> Ask first.\n\n- `name` (string): never a person's\n";
  writeFileSync(join(out, "addPet.md"), `${read("addPet.md")}\n${notes}`);
  writeFileSync(join(out, "listPets.md"), read("listPets.md").replace("<!-- End", "It is slow.\n<!-- End"));
  const added = { "adoptPet.md": "Our own page.\n", "contacts.txt": "ops\n" };
  for (const [name, text] of Object.entries(added)) writeFileSync(join(out, name), text);

  const input = DOCUMENT.replace("Add a pet", "Adopt a pet");
  const { json } = await importInto(out, "-", [], { input });
  expect(read("addPet.md")).toContain("Adopt a pet");
  expect(read("addPet.md")).not.toContain("Add a pet");
  expect(read("addPet.md").endsWith(`-->\n\n${notes}`)).toBe(true);
  expect(read("listPets.md")).toMatch(/<!-- End.*-->\n\nIt is slow\.\n$/);
  expect(json.warnings).toEqual([expect.stringContaining("listPets.md: lines")]);

  const before = readSkillFolder(out);
  await importInto(out, "-", [], { input });
  expect(readSkillFolder(out)).toEqual(before);
  await importInto(out, "-", [], { input: input.replace("addPet", "adoptPet") });
  for (const [name, text] of Object.entries(added)) expect(read(name)).toBe(text);
});

test("B2 importing again keeps notes at the end of a page that 0.1.0 drafted", async () => {
  const out = join(scratchFolder(), "pets");
  await importInto(out, "-", [], { input: DOCUMENT });
  const page = join(out, "addPet.md");
  const drafted = readFileSync(page, "utf8");
  const old = drafted.replace("this section", "the text below").replace(/<!-- End.*\n/, "Mine.\n");
  writeFileSync(page, old);
  await importInto(out, "-", [], { input: DOCUMENT });
  expect(readFileSync(page, "utf8")).toBe(`${drafted}\nMine.\n`);
});

test("a document as people save it gives the same draft, and a tag or host narrows it", async () => {
  const folder = scratchFolder();
  const saved = `\ufeff${DOCUMENT.replaceAll("\n", "\r\n")}`;
  const drafts = [];
  for (const [index, bytes] of [DOCUMENT, saved, Buffer.from(saved, "utf16le")].entries()) {
    const [file, out] = [join(folder, `${index}.yaml`), join(folder, `${index}`)];
    writeFileSync(file, bytes);
    const { status } = await importInto(out, file, ["--tag", "pets", "--host", "pets.internal"]);
    expect(status).toBe(0);
    drafts.push(readSkillFolder(out));
  }
  expect(Object.keys(drafts[0]).sort()).toEqual(["SKILL.md", "addPet.md", "listPets.md"]);
  expect(drafts[0]["SKILL.md"]).toContain("hosts: [pets.internal]");
  for (const draft of drafts) expect(draft).toEqual(drafts[0]);
});

test.each([
  ["Swagger 1", 'swagger: "1.2"', "not a Swagger 2.0"],
  ["a document with no host", DOCUMENT.replace(/servers.*/, ""), "--host"],
  ["text that is not YAML", "{a: [", "not valid JSON or YAML"],
])("%s is refused, and nothing is written", async (_what, input, advice) => {
  const out = join(scratchFolder(), "pets");
  const { status, stderr } = await importInto(out, "-", [], { input });
  expect([status, stderr, existsSync(out)]).toEqual([2, expect.stringContaining(advice), false]);
});

test("a Swagger 2 document imports", async () => {
  const input = 'swagger: "2.0"\nhost: pets.internal\npaths: {/pets: {get: {}, post: {}}}';
  const { json } = await importInto(join(scratchFolder(), "pets"), "-", [], { input });
  expect(json).toMatchObject({ reads: 1, writes: 1, warnings: [] });
});
