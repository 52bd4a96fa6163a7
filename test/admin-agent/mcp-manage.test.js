import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { beforeAll, expect, test } from "vitest";
import { HOUR } from "../../src/lib/base/time.ts";
import { atEnd, BIN, cleanEnv, eventually } from "../support/command.js";
import { startPlane } from "../support/plane.js";
import { changingNothing, later, skillFiles } from "../support/refusals.js";

let plane;
let ops;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
});

const switchTo = (value) => ops.change("setting.set", { key: "mcp_manage", value });
const active = async () =>
  (await ops.call("GET /v1/sessions")).items.filter(({ state }) => state === "active");
const listSkills = (client) => client.callTool({ name: "get_skills" });
const refusalIn = ({ isError, _meta }) => isError && _meta["outturn/refusal"].code;

async function connect() {
  const client = new Client({ name: "assistant", version: "1" });
  const env = cleanEnv({ OUTTURN_HOME: ops.home });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", "manage"], env }),
  );
  atEnd(() => client.close());
  return client;
}

test("Y5 mcp manage before it is switched on, and after it is switched off", async () => {
  const { status, stdout, stderr } = await changingNothing(plane, () => ops.run(["mcp", "manage", "--json"]));
  expect([status, stdout]).toEqual([3, ""]);
  expect(stderr).toMatch(/\(forbidden\).*settings set mcp_manage on/);

  const card = await ops.run([
    "settings",
    "set",
    "mcp_manage",
    "on",
    "--passphrase-file",
    ops.passphraseFile,
  ]);
  expect(card.stderr.replace(/\s+/g, " ")).toMatch(/LOOSENS SAFETY.*a way out for what it reads/);
  const client = await connect();
  expect(refusalIn(await listSkills(client))).toBeFalsy();

  await switchTo("off");
  expect(refusalIn(await listSkills(client))).toBe("forbidden");
  await switchTo("on");
  await client.close();
  await eventually(async () => expect(await active()).toEqual([]));
});

test("a client reads and proposes, and only the person confirms", async () => {
  const client = await connect();
  const { tools } = await client.listTools();
  expect(client.getInstructions()).toContain("only propose");
  for (const { name, annotations } of tools) {
    expect(name).not.toMatch(/confirm|approve|lift|model/);
    expect(annotations.readOnlyHint).toBe(name.startsWith("get_"));
  }

  const { content } = await client.callTool({
    name: "post_skills",
    arguments: { files: skillFiles("books") },
  });
  const [, id] = /`outturn proposals confirm (\w+)`/.exec(content[0].text);
  const { hash } = await ops.call("GET /v1/proposals/{id}", { params: { id } });
  const confirming = client.callTool({ name: "post_proposals_by_id_confirm", arguments: { id, hash } });
  expect(refusalIn(await confirming)).toBe("not_found");
  expect((await ops.call("GET /v1/skills")).items).toEqual([]);

  await ops.signed(["proposals", "confirm", id, "--hash", hash]);
  expect((await listSkills(client)).content[0].text).toContain('"books"');
  await client.close();
  await eventually(async () => expect(await active()).toEqual([]));
});

test("a client of the revision with no handshake is served, and a bad line does not end it", async () => {
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  const requests = [
    ["server/discover"],
    ["tools/list"],
    ["tools/call", { name: "get_skills" }],
    ["prompts/list"],
  ];
  const lines = requests.map(([method, params], id) =>
    JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }),
  );
  const { status, stdout } = await ops.run(["mcp", "manage"], { input: `nonsense\n\n${lines.join("\r\n")}` });
  const [bad, found, listed, called, unknown] = stdout.trim().split("\n").map(JSON.parse);
  expect([status, bad.error.code, unknown.error.code]).toEqual([0, -32600, -32601]);
  expect(found.result.supportedVersions).toContain("2026-07-28");
  expect(listed.result).toMatchObject({ resultType: "complete", cacheScope: "private" });
  expect(called.result).toEqual({
    resultType: "complete",
    content: [{ type: "text", text: expect.stringContaining("items") }],
  });
});

test("a turn that runs out is replaced, and one that a person ends is not", async () => {
  const client = await connect();
  await later(2 * HOUR, async () => {
    expect(refusalIn(await listSkills(client))).toBeFalsy();
    const [params] = await active();
    await ops.call("POST /v1/sessions/{id}/end", { params });
    expect(refusalIn(await listSkills(client))).toBe("turn_ended");
    expect(await active()).toEqual([]);
  });
});
