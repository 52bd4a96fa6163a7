import { spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { atEnd, BIN, cleanEnv, outturn, ROOT, scratchFolder } from "../../test/support/command.js";
import { benchPlane, median } from "../support.js";

const SERVER = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

export async function connect(argv, env) {
  const child = spawn(process.execPath, argv, { env: cleanEnv(env), stdio: ["pipe", "pipe", "ignore"] });
  atEnd(() => child.stdin.end() && once(child, "close"));
  const lines = createInterface({ input: child.stdout });
  let id = 0;
  const ask = async (method, params) => {
    id += 1;
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    const [line] = await once(lines, "line");
    if (/^.{0,40}"error"|"isError":true/.test(line)) throw new Error(line);
  };
  await ask("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  return ask;
}

export default async function mcpProxy({ quick }) {
  const { env, home, signed } = await benchPlane();
  const folder = realpathSync(scratchFolder());
  const read = { name: "read_text_file", arguments: { path: join(folder, "note.txt") } };
  writeFileSync(read.arguments.path, "An ordinary line of a note.\n".repeat(36));
  const server = ["--", process.execPath, SERVER, folder];
  await outturn(["skills", "import", "mcp", "--name", "files", "--out", "files", ...server], {
    env,
    cwd: home,
  });
  await signed(["skills", "publish", "./files"]);
  await signed(["agents", "add", "coder"]);
  const { agent_key, gateway_url } = await signed(["agents", "keys", "create", "coder"]);

  const direct = await connect([SERVER, folder]);
  const proxied = await connect(
    [BIN, "mcp", "proxy", "--agent", "coder", "--skill", "files", ...server],
    env,
  );
  const body = JSON.stringify({ tool: `mcp__files__${read.name}`, arguments: read.arguments });
  const headers = { authorization: `Bearer ${agent_key}`, "content-type": "application/json" };
  const askPlane = async () => {
    const [reply] = await once(
      request(`${gateway_url}/turn/check`, { method: "POST", headers }).end(body),
      "response",
    );
    await once(reply.resume(), "end");
    if (reply.statusCode !== 200) throw new Error(`The check answered ${reply.statusCode}`);
  };
  const steps = [
    () => proxied("tools/call", read),
    () => direct("tools/call", read),
    () => direct("tools/list"),
    askPlane,
  ];
  const rounds = quick ? 100 : 1000;
  const times = steps.map(() => []);
  for (let round = -rounds / 2; round < rounds; round += 1) {
    for (const [index, step] of steps.entries()) {
      const started = performance.now();
      await step();
      if (round >= 0) times[index].push(performance.now() - started);
    }
  }
  const [through, bare, list, check] = times.map(median);
  const ms = (time) => `${time.toFixed(2)} ms`;
  return [
    {
      what: "mcp proxy, added to a 1 kB read",
      figure: ms(through - bare),
      note: `${ms(bare)} with no proxy`,
    },
    { what: "  the round trip to the plane", figure: ms(check) },
    { what: "  the server listing its tools", figure: ms(list) },
    { what: "  the proxy's own, as the remainder", figure: ms(through - bare - list - check) },
  ];
}
