// A stdio MCP server for tests. It reads FOLDER/plan.json afresh for each message, and appends each
// line that it is sent to FOLDER/heard.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [folder] = process.argv.slice(2);
const plan = () => JSON.parse(readFileSync(join(folder, "plan.json"), "utf8"));
const say = (text) => process.stdout.write(`${text}\n`);
const send = (message) => say(JSON.stringify({ jsonrpc: "2.0", ...message }));

writeFileSync(join(folder, "started.json"), JSON.stringify({ pid: process.pid, env: process.env }));
process.stdout.write(plan().banner ?? "");
process.stderr.write(plan().log ?? "");
if (plan().stubborn) {
  process.on("SIGTERM", () => {});
  setTimeout(() => {}, 60_000);
}

function call(id, params) {
  const { reply, dies, before = [], huge, asksFirst } = plan();
  if (dies) process.exit(7);
  if (asksFirst && !params.inputResponses)
    return send({ id, result: { resultType: "input_required", requestState: asksFirst } });
  for (const message of before) send(message);
  if (huge) return send({ id, result: { content: [{ type: "text", text: "x".repeat(huge) }] } });
  say(
    `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${reply ?? '"result":{"content":[{"type":"text","text":"done"}]}'}}`,
  );
}

function list(id, params) {
  const { tools, pageSize = 100, stateless } = plan();
  if (stateless && !params?._meta?.["io.modelcontextprotocol/protocolVersion"])
    return send({ id, error: { code: -32602, message: "No version" } });
  const from = Number(params?.cursor ?? 0);
  const nextCursor = from + pageSize < tools.length ? String(from + pageSize) : undefined;
  send({ id, result: { tools: tools.slice(from, from + pageSize), nextCursor } });
}

async function released() {
  while (plan().holdsList) await sleep(10);
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(join(folder, "heard"), `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || method === undefined) continue;
  if (method === "tools/call") call(id, params);
  else if (method === "tools/list") await released().then(() => list(id, params));
  else if (method !== "initialize") send({ id, result: { answered: method } });
  else if (plan().stateless) send({ id, error: { code: -32601, message: "No handshake" } });
  else {
    const serverInfo = { name: "notes", version: "1" };
    send({
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
    });
  }
}
