import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { Refusal } from "../../../base/errors.ts";
import { MINUTE } from "../../../base/time.ts";

/** It would otherwise call home, and could be ended in the middle of refreshing the person's sign-in. */
const OFFLINE = [
  'cli_auth_credentials_store="ephemeral"',
  "features.plugins=false",
  "features.statsig_gates=false",
];

export type AskCodex = <Result>(method: string, params: object) => Promise<Result>;

/** Starts Codex's own JSON-RPC server for the length of `use`. */
export async function withAppServer<Result>(use: (ask: AskCodex) => Promise<Result>): Promise<Result> {
  // Not in a project, whose settings Codex would read.
  const server = spawn("codex", [...OFFLINE.flatMap((setting) => ["-c", setting]), "app-server"], {
    cwd: homedir(),
    stdio: ["pipe", "pipe", "ignore"],
    timeout: MINUTE,
  });
  server.on("error", () => {}).stdin.on("error", () => {});
  const failure = (cause: string) =>
    new Refusal(
      "failed",
      `Codex runs a hook only once it trusts it, and \`codex app-server\` ${cause}. ` +
        "Check that Codex is installed, up to date and on PATH, and run this again.",
    );
  if (server.pid === undefined) throw failure("could not be started");

  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  let id = 0;
  const ask: AskCodex = async (method, params) => {
    server.stdin.write(`${JSON.stringify({ id: ++id, method, params })}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const reply = line.value.startsWith("{") ? JSON.parse(line.value) : {};
      if (reply.id !== id || reply.method) continue;
      if (reply.error) throw failure(`refused ${method}: ${reply.error.message}`);
      return reply.result;
    }
    throw failure("ended without an answer");
  };
  try {
    await ask("initialize", { clientInfo: { name: "outturn", version: "1" } });
    server.stdin.write('{"method":"initialized"}\n');
    return await use(ask);
  } finally {
    server.kill();
  }
}
