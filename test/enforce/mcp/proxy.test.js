import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { beforeAll, describe, expect, test } from "vitest";
import { draftFromMcpTools } from "../../../src/lib/skills/import/mcp.ts";
import { atEnd, BIN, eventually } from "../../support/command.js";
import { approve, deny, showRequest, waitingFrom } from "../../support/gates.js";
import { addNotes, entriesOf, keyEnv, nextRequest, READ_NOTE, verdictOf } from "../../support/mcp.js";
import { startPlane } from "../../support/plane.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
});

const resultOf = (result) => `"result":${JSON.stringify(result)}`;
const text = (words) => ({ type: "text", text: words });

describe("waiting for a person", () => {
  test("ends in a result that says so, with progress only where asked, and a retry joins the request", async () => {
    const notes = await addNotes(plane);
    const client = notes.connect({ flags: ["--wait", "2s"] });
    const progress = () => client.messages().filter(({ method }) => method === "notifications/progress");
    const first = await client.call("write_note", { id: 1 });
    const id = await nextRequest(plane, notes.agent);
    expect(first).toMatchObject({
      isError: true,
      content: [text(expect.stringContaining(`${id} is still pending`))],
    });
    expect(progress()).toEqual([]);

    const _meta = { progressToken: "a-progress-token" };
    const before = [{ method: "notifications/progress", params: { ..._meta, progress: 0 } }];
    notes.plan({ before });
    const patient = notes.connect();
    const second = patient.call("write_note", { id: 1 }, { _meta });
    await eventually(() => expect(patient.lines.length).toBeGreaterThan(1));
    expect(await nextRequest(plane, notes.agent)).toBe(id);
    await approve(plane.ops, id);
    expect(await second).toEqual({ content: [text("done")] });
    const sent = patient.messages().flatMap(({ params }) => params ?? []);
    expect(sent).toEqual(sent.map((_, index) => expect.objectContaining({ ..._meta, progress: index + 1 })));
    expect(notes.calls()).toHaveLength(1);
  });

  test("outlasts a client's own 2 second timer, and the yes then serves its retry alone", async () => {
    const notes = await addNotes(plane);
    const client = new Client({ name: "test", version: "1" });
    const started = { args: [BIN, ...notes.words()], env: keyEnv(plane, notes.agent), stderr: "ignore" };
    await client.connect(new StdioClientTransport({ command: process.execPath, ...started }));
    atEnd(() => client.close());
    const write = (options) =>
      client.callTool({ name: "write_note", arguments: { id: 1 } }, undefined, options);
    const id = await eventually(async () => {
      await expect(write({ timeout: 2000 })).rejects.toThrow("timed out");
      return (await waitingFrom(plane.ops, notes))[0].id;
    });
    // This follows the cancellation through the proxy.
    await client.listTools();
    await approve(plane.ops, id);
    await client.callTool({ name: "read_note" });
    expect(notes.calls().join()).not.toContain("write_note");
    expect((await write()).content).toEqual([text("done")]);
    expect(notes.calls().filter((line) => line.includes("write_note"))).toHaveLength(1);
  });

  test("of a cancelled call, its retry and a third, only the retry runs", async () => {
    const notes = await addNotes(plane);
    const client = notes.connect();
    const params = { name: "write_note", arguments: { id: 1 } };
    client.send({ id: 1, method: "tools/call", params });
    client.send({ method: "notifications/cancelled", params: { requestId: 1 } });
    const second = client.ask("tools/call", params, 2);
    const id = await nextRequest(plane, notes.agent);
    expect(verdictOf(await client.call("read_note"))).toBe("allowed");
    await approve(plane.ops, id);
    expect(verdictOf((await second).result)).toBe("allowed");

    const third = client.ask("tools/call", params, 3);
    await deny(plane.ops, await nextRequest(plane, notes.agent), "Once is enough");
    expect((await third).result.content[0].text).toContain("Once is enough");
    expect(notes.calls().map((line) => JSON.parse(line).id)).toEqual([1000, 2]);
    expect(client.messages().map((message) => message.id)).toEqual([1000, 2, 3]);
  });

  test("does not start while writes are off", async () => {
    const notes = await addNotes(plane, { writes: false });
    expect(verdictOf(await notes.connect().call("write_note"))).toBe("writes_disabled");
    expect(notes.calls()).toEqual([]);
  });

  test("is needed once for a call whose server asks for input, in revision 2026-07-28", async () => {
    const notes = await addNotes(plane, { stateless: true, asksFirst: "state-1", pageSize: 1 });
    const client = notes.connect({ flags: ["--wait", "0"] });
    const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
    const more = { _meta, requestState: "state-1", inputResponses: { sure: true } };
    expect(verdictOf(await client.call("write_note", { id: 1 }, more))).toBe("invalid_input");
    expect(await client.call("write_note", { id: 1 }, { _meta })).toMatchObject({
      resultType: "complete",
      isError: true,
    });
    await approve(plane.ops, await nextRequest(plane, notes.agent));
    expect(await client.call("write_note", { id: 1 }, { _meta })).toEqual({
      resultType: "input_required",
      requestState: "state-1",
    });
    expect(verdictOf(await client.call("write_note", { id: 2 }, more))).toBe("invalid_input");
    expect(verdictOf(await client.call("write_note", { id: 1 }, more))).toBe("allowed");
    expect(verdictOf(await client.call("write_note", { id: 1 }, more))).toBe("invalid_input");
    expect(notes.calls()).toHaveLength(2);
  });
});

test("a freeze stops every request until it is lifted, and an ended session stays ended", async () => {
  const notes = await addNotes(plane);
  const client = notes.connect();
  const waiting = client.call("write_note");
  await nextRequest(plane, notes.agent);
  const freeze = await plane.ops.freeze({ scope: "agent", scope_id: notes.name });
  expect(verdictOf(await waiting)).toBe("frozen");
  for (const method of ["tools/list", "resources/read", "some/extension"])
    expect((await client.ask(method)).error.data.code).toBe("frozen");
  expect(notes.heard().filter((line) => !line.includes("tools/list"))).toEqual([]);

  await plane.ops.vote(freeze);
  expect((await client.ask("resources/read", { uri: "note:1" })).result).toEqual({
    answered: "resources/read",
  });
  const { session } = (await entriesOf(plane, notes.agent)).find(({ type }) => type === "tool.ungoverned");
  await plane.ops.call("POST /v1/sessions/{id}/end", { params: { id: session } });
  expect(verdictOf(await client.call("read_note"))).toBe("turn_ended");
});

test("a method that MCP does not define is a write, unless the skill declares it a read", async () => {
  const notes = await addNotes(plane);
  const client = notes.connect({ flags: ["--wait", "0"] });
  const verdict = async (...asked) => (await client.ask(...asked)).error?.data.code ?? "allowed";
  expect(await verdict("notes/purge", { id: 1 })).toBe("approval_required");
  await approve(plane.ops, await nextRequest(plane, notes.agent));
  // One is spelled like a tool that is a read, and one like a call that a lax server would run.
  for (const method of ["read_note", "Tools/Call"]) expect(await verdict(method)).toBe("approval_required");
  expect(notes.heard()).toEqual([]);
  expect(await verdict("notes/purge", { id: 1 })).toBe("allowed");
  expect(await verdict("notes/purge", { id: 1 })).toBe("approval_required");

  const { files } = draftFromMcpTools([READ_NOTE], { name: notes.name });
  const count = `---\noperation: count\nread: tool mcp__${notes.name}__method:notes/count\n---\n`;
  await plane.ops.change("skill.publish", { files: { ...files, "count.md": count } });
  expect(await verdict("notes/count")).toBe("allowed");
  await plane.ops.change("skill.remove", { name: notes.name });
  expect(await verdict("notes/count")).toBe("writes_disabled");
  expect(notes.heard().map((line) => JSON.parse(line).method)).toEqual(["notes/purge", "notes/count"]);
});

test("a message that a server could read as some other call never reaches it", async () => {
  const notes = await addNotes(plane);
  const client = notes.connect();
  const write = '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"write_note"}}';
  const start = (id) => `{"jsonrpc":"2.0","id":${id},"method"`;
  const refused = [
    `${start(1)}:"tools/call","params":{"name":"write_note","name":"read_note"}}`,
    `${start(2)}:"tools/call","params":{"name":"read_note","Arguments":{"id":1}}}`,
    '{"jsonrpc":"2.0","id":3,"result":{},"Method":"tools/call","params":{"name":"write_note"}}',
    `${start(4)}:"tools/call","params":{"name":["read_note"]}}`,
  ];
  for (const line of [`[${write}]`, write.replace('"id":9,', ""), "not JSON", "", ...refused])
    client.write(line);
  for (const id of [1, 2, 3, 4]) expect(JSON.stringify(await client.reply(id))).toContain("Outturn blocked");
  client.write(`${start(5)}:"ping","params":{"x":\r${write}\r}}`);
  await client.reply(5);
  expect(notes.heard().map((line) => JSON.parse(line).method)).toEqual(["ping"]);
  expect(client.lines).toHaveLength(5);
});

describe("what comes back", () => {
  let notes;
  let client;
  const SECRET = "plain own secret";
  const HOOK = "https://hooks.example.com/T0/abcdefgh12345678wxyz";

  beforeAll(async () => {
    notes = await addNotes(plane, { banner: "loading config\n\n42\n", log: `using ${SECRET}\n` });
    const envFile = join(notes.folder, "notes.env");
    writeFileSync(
      envFile,
      `NOTES_TOKEN='${SECRET}'\nHOOK=${HOOK}\nDB=store://app:pa55word@db/app\nREGION=eu-west-1\n`,
    );
    const env = { DEBUG: "*", NODE_DEBUG: "http" };
    client = notes.connect({ flags: ["--env-file", envFile, "--max-result", "2", "--json"], env });
    await client.ask("ping", {}, 0);
  });

  const answer = (plan) => {
    notes.plan(plan);
    return client.ask("tools/call", { name: "read_note" });
  };

  test("is only JSON-RPC, whatever else the server prints", async () => {
    await answer({});
    expect(client.messages().slice(1)).toEqual([
      { jsonrpc: "2.0", id: 1000, result: { content: [text("done")] } },
    ]);
    for (const words of ["loading config", "\n42\n", "using «redacted»"])
      await eventually(() => expect(client.stderr).toContain(words));
  });

  test("is redacted, in results, files, errors and notifications", async () => {
    const file = (words) => ({ type: "resource", resource: { uri: "note:1", blob: btoa(words) } });
    const result = {
      content: [text(`${SECRET} ${HOOK} pa55word eu-west-1`), file(`key ${SECRET}`)],
      structuredContent: { password: "hunter2", odd: { rawJSON: "1" }, a: 1, A: 2 },
    };
    const before = [{ method: "notifications/message", params: { level: "info", data: SECRET } }];
    const { content, structuredContent } = (await answer({ reply: resultOf(result), before })).result;
    expect(content[0].text).toBe("«redacted» «redacted» «redacted» eu-west-1");
    expect(Buffer.from(content[1].resource.blob, "base64").toString()).toBe("key «redacted»");
    expect(structuredContent).toEqual({ ...result.structuredContent, password: "«redacted»" });
    const { error } = await answer({ reply: `"error":{"code":-5,"message":"bad ${SECRET}"}` });
    expect(error).toEqual({
      code: -5,
      message: expect.stringMatching(/^bad «redacted» Outturn: secrets .* were redacted/),
    });
    expect(client.lines.join() + client.stderr).not.toContain(SECRET);
  });

  test("has only the proxy's own secrets hidden if the skill says `redact: attached`", async () => {
    const said = (secret) => `password=hunter2 ${secret}`;
    const loose = await addNotes(plane, {
      redact: "attached",
      reply: resultOf({ content: [text(said(SECRET))] }),
    });
    const flags = ["--env-file", join(notes.folder, "notes.env")];
    const { content } = await loose.connect({ flags }).call("read_note", {});
    expect(content[0]).toEqual(text(said("«redacted»")));
  });

  test("is bounded, and says that there is more", async () => {
    const long = `${"é ".repeat(680)}${SECRET} ${"word ".repeat(5000)}`;
    const image = (bytes) => ({
      type: "image",
      mimeType: "image/png",
      data: Buffer.alloc(bytes).toString("base64"),
    });
    const structuredContent = { rows: Array(5000).fill({ n: 1 }), state: "open" };
    const content = [image(30_000), image(4_000_000), text(long)];
    const { result } = await answer({ reply: resultOf({ content, structuredContent }) });
    expect(result.content).toEqual([
      image(30_000),
      text(expect.stringMatching(/^é é .{1000,2048}«more not shown»$/)),
      text(expect.stringContaining("were redacted")),
      text(expect.stringContaining("there is more")),
    ]);
    expect(result.structuredContent.rows.length).toBeLessThan(1000);
    expect(result.structuredContent.state).toBe("open");
    const { error } = await answer({ reply: `"error":{"code":-5,"message":"${long}"}` });
    expect(error.message).toMatch(/^.{1000,2100}there is more/);
    expect(client.lines.join()).not.toContain("plain");

    expect((await answer({ huge: 33 * 2 ** 20 })).error.message).toContain("limit of 32 MiB");
    expect((await answer({})).result.content).toEqual([text("done")]);
  });

  test("keeps its digits, as do the arguments on the card and at the server", async () => {
    const numbers = '{"id":9007199254740993,"n":1e400,"z":1.10}';
    notes.plan({ reply: `"result":{"content":[],"structuredContent":${numbers}}` });
    const send = (id, given) =>
      client.write(
        `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"write_note","arguments":${given}}}`,
      );
    send(1, numbers);
    const id = await nextRequest(plane, notes.agent);
    expect(JSON.stringify((await showRequest(plane.ops, id)).effect)).toMatch(/9007199254740993.*1e400/);
    send(2, numbers.replace("993", "992"));
    await eventually(async () => expect(await waitingFrom(plane.ops, notes)).toHaveLength(2));
    await approve(plane.ops, id);
    await client.reply(1);
    expect(client.lines.at(-1)).toContain(numbers);
    expect(notes.calls().filter((line) => line.includes("write_note"))).toEqual([
      expect.stringContaining(numbers),
    ]);
  });
});

describe("ending", () => {
  /** An orphan that nobody has reaped yet has gone too. */
  function isRunning(pid) {
    try {
      process.kill(pid, 0);
      return process.platform === "linux" ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")) : true;
    } catch {
      return false;
    }
  }

  test.each([
    ["its input closes", (child) => child.stdin.end()],
    ["it gets SIGTERM", (child) => child.kill("SIGTERM")],
  ])(
    "when %s, the server, its children and the session end, and a waiting call is dropped",
    async (_how, end) => {
      const notes = await addNotes(plane, { stubborn: true });
      const client = notes.connect({ command: ["sh", "-c", '"$@"; true', "sh", ...notes.command] });
      await client.call("read_note");
      client.send({ id: 1, method: "tools/call", params: { name: "write_note" } });
      await nextRequest(plane, notes.agent);
      const { pid } = await notes.started();
      expect(isRunning(pid)).toBe(true);
      end(client.child);
      expect(await client.closed).toBe(0);
      await eventually(() => expect(isRunning(pid)).toBe(false));
      expect(notes.calls()).toHaveLength(1);
      const { items } = await plane.ops.call("GET /v1/sessions", { query: { agent: notes.name } });
      expect(items.map(({ state }) => state)).toEqual(["ended"]);
    },
  );

  test("when the server dies, open calls get an error and the proxy fails", async () => {
    const notes = await addNotes(plane, { dies: true });
    const client = notes.connect({ flags: ["--json"] });
    const waiting = client.ask("tools/call", { name: "write_note" });
    await nextRequest(plane, notes.agent);
    const { error } = await client.ask("tools/call", { name: "read_note" });
    expect(error.message).toMatch(/may have run.*status 7/);
    expect((await waiting).error.message).toContain("blocked");
    expect([await client.closed, client.lines.length]).toEqual([1, 2]);
  });

  test("a command that cannot start is named", async () => {
    const client = (await addNotes(plane)).connect({ command: ["no-such-server"] });
    expect([await client.closed, client.lines]).toEqual([1, []]);
    expect(client.stderr).toContain("Cannot start no-such-server");
  });
});
