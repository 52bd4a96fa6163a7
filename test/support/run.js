import { createInterface } from "node:readline";
import { outturn, scratchFolder, startOutturn } from "./command.js";

export const wordsFor = ({ agent }, command, flags = []) => [
  "run",
  "--agent",
  agent.name,
  ...flags,
  "--",
  ...command,
];

export const keyOf = (plane, { agent }) => ({
  OUTTURN_HOME: scratchFolder(),
  OUTTURN_AGENT_KEY: agent.key,
  OUTTURN_GATEWAY_URL: plane.gatewayUrl,
});

export const urlOf = ({ host, upstream }, path = "/") => `https://${host}:${upstream.port}${path}`;

export const node = (script, ...args) => [process.execPath, "-e", script, ...args];

/** A command under `outturn run`, as a service's agent, to its end. */
export const run = (plane, service, command, { flags = [], read = [], env, ...options } = {}) =>
  outturn(wordsFor(service, command, [...flags, ...read.flatMap((path) => ["--read", path])]), {
    cwd: scratchFolder(),
    ...options,
    env: { ...keyOf(plane, service), ...env },
  });

const FETCHER = `
  console.log(JSON.stringify(process.env));
  require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
    const outcome = await fetch(...JSON.parse(line))
      .then(async (reply) => ({ status: reply.status, headers: Object.fromEntries(reply.headers), text: await reply.text() }))
      .catch((error) => ({ failed: error.cause?.code ?? error.message }));
    console.log(JSON.stringify(outcome));
  });`;

/** A Node program that stays under `outturn run`, with its `env`, and fetches what it is told to. */
export async function startFetcher(plane, service, { flags, env } = {}) {
  const running = startOutturn(wordsFor(service, node(FETCHER), flags), {
    cwd: scratchFolder(),
    env: { ...keyOf(plane, service), ...env },
  });
  const lines = createInterface({ input: running.child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value ?? (await running.finished).stderr);
  return {
    ...running,
    env: await next(),
    fetch(url, options = {}) {
      running.child.stdin.write(`${JSON.stringify([url, options])}\n`);
      return next();
    },
    end() {
      running.child.stdin.end();
      return running.finished;
    },
  };
}
