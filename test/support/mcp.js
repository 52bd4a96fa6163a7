import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import { draftFromMcpTools } from "../../src/lib/skills/import/mcp.ts";
import { atEnd, BIN, cleanEnv, eventually, outturn, scratchFolder } from "./command.js";
import { waitingFrom } from "./gates.js";

const schema = { type: "object", properties: { id: { type: "integer" }, text: { type: "string" } } };

export const READ_NOTE = {
  name: "read_note",
  description: "Reads a note.",
  inputSchema: schema,
  annotations: { readOnlyHint: true },
};

export const WRITE_NOTE = { name: "write_note", description: "Writes a note.", inputSchema: schema };

export const keyEnv = (plane, agent, url = plane.gatewayUrl) => ({
  OUTTURN_AGENT_KEY: agent.key,
  OUTTURN_GATEWAY_URL: url,
  OUTTURN_HOME: scratchFolder(),
});

/** The id of the agent's one waiting request, once there is one. */
export const nextRequest = (plane, agent) =>
  eventually(async () => {
    const waiting = await waitingFrom(plane.ops, { agent });
    expect(waiting).toHaveLength(1);
    return waiting[0].id;
  });

export const entriesOf = async (plane, agent) =>
  (await plane.ops.call("GET /v1/audit", { query: { agent: agent.name, limit: 200 } })).items;

export function notesServer(first) {
  const folder = scratchFolder();
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  const server = {
    folder,
    command: [process.execPath, join(import.meta.dirname, "notes-server.js"), folder],
    plan(plan) {
      writeFileSync(join(folder, "plan.new"), JSON.stringify({ tools: [READ_NOTE, WRITE_NOTE], ...plan }));
      renameSync(join(folder, "plan.new"), join(folder, "plan.json"));
    },
    heard: () => read("heard").split("\n").filter(Boolean),
    calls: () => server.heard().filter((line) => line.includes("tools/call")),
    started: () => eventually(() => JSON.parse(read("started.json"))),
  };
  server.plan(first);
  return server;
}

let count = 0;

/** A mock server with an agent and a published skill of its own, both called `name`. */
export async function addNotes(plane, { writes = true, redact, ...plan } = {}) {
  count += 1;
  const name = `notes${count}`;
  const { files } = draftFromMcpTools(plan.tools ?? [READ_NOTE, WRITE_NOTE], { name });
  if (redact) files["SKILL.md"] = files["SKILL.md"].replace("---\n", `---\nredact: ${redact}\n`);
  await plane.ops.change("skill.publish", { files, turn_writes_on: writes });
  const notes = { ...notesServer(plan), name, agent: await plane.addAgent(name) };
  notes.words = (flags = [], command = notes.command) => [
    ...["mcp", "proxy", "--agent", name, "--skill", name],
    ...flags,
    "--",
    ...command,
  ];
  notes.connect = ({ flags, command, env, url, cwd } = {}) =>
    connect(notes.words(flags, command), { ...keyEnv(plane, notes.agent, url), ...env }, cwd);
  return notes;
}

/** A client that sends exactly what it is told to, and keeps every line that comes back. */
function connect(words, env, cwd) {
  const child = spawn(process.execPath, [BIN, ...words], { env: cleanEnv(env), cwd });
  const closed = once(child, "close").then(([status]) => status);
  child.stdin.on("error", () => {});
  atEnd(() => {
    child.kill("SIGTERM");
    return closed;
  });
  let ids = 1000;
  const client = {
    child,
    closed,
    lines: [],
    stderr: "",
    messages: () => client.lines.map((line) => JSON.parse(line)),
    write: (text) => child.stdin.write(`${text}\n`),
    send: (message) => client.write(JSON.stringify({ jsonrpc: "2.0", ...message })),
    reply: (id) =>
      eventually(
        () => client.messages().find((one) => one.id === id) ?? expect.fail(`No reply. ${client.stderr}`),
        40_000,
      ),
    ask(method, params, id = ids++) {
      client.send({ id, method, params });
      return client.reply(id);
    },
    call: async (name, given = {}, more) =>
      (await client.ask("tools/call", { name, arguments: given, ...more })).result,
    tools: async () => (await client.ask("tools/list")).result.tools.map(({ name }) => name),
  };
  createInterface({ input: child.stdout }).on("line", (line) => client.lines.push(line));
  child.stderr.on("data", (text) => (client.stderr += text));
  return client;
}

/** The code that a tool's result was refused with, or "allowed". */
export const verdictOf = (result) => result._meta?.["outturn/refusal"]?.code ?? "allowed";

export const toolUse = (tool_name, tool_input, session_id = "session-1", cwd = "/") =>
  JSON.stringify({ session_id, hook_event_name: "PreToolUse", cwd, tool_name, tool_input });

/** Runs the hook as Claude Code does. `verdict` is "allowed" or the code in its reason. */
export async function runHook(agent, env, input, flags = ["--wait", "0"]) {
  const { status, stdout, stderr } = await outturn(["hook", "claude-code", "--agent", agent.name, ...flags], {
    env,
    input,
  });
  if (status === 0) {
    const decision = stdout && JSON.parse(stdout).hookSpecificOutput.permissionDecision;
    expect(["", "allow"]).toContain(decision);
    return { verdict: "allowed", skipsPrompt: decision === "allow" };
  }
  const { permissionDecisionReason: reason, ...decision } = JSON.parse(stdout).hookSpecificOutput;
  expect([status, decision]).toEqual([2, { hookEventName: "PreToolUse", permissionDecision: "deny" }]);
  expect(stderr).toContain("Outturn");
  return { verdict: /\((\w+)\)/.exec(reason)[1], reason };
}

/** Addresses where a plane should be, and something else is. */
export async function brokenPlanes() {
  const listen = async (handler) => {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    atEnd(() => server.close().closeAllConnections());
    return { server, url: `http://127.0.0.1:${server.address().port}` };
  };
  const answering = async (body) => (await listen((_request, response) => response.end(body))).url;
  const slow = await listen((_request, response) => {
    const drip = setInterval(() => response.write(" "), 200);
    response.on("close", () => clearInterval(drip));
  });
  const urls = {
    slow: slow.url,
    html: await answering("<html>ok</html>"),
    empty: await answering("{}"),
    loose: await answering('{"allowed":"true","kind":"read"}'),
  };
  const down = await listen();
  down.server.close();
  return { ...urls, down: down.url };
}
