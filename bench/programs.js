import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { atEnd, cleanEnv, eventually, scratchFolder } from "../test/support/command.js";

const fromCondaForge = (name) => `micromamba create -p DIR -c conda-forge ${name}, and put DIR/bin on PATH`;

const HOW_TO_INSTALL = {
  wrk: "apt-get install wrk",
  socat: "apt-get install socat ripgrep",
  nginx: "apt-get install nginx-light",
  age: "apt-get install age",
  vault: fromCondaForge("vault"),
  opa: fromCondaForge("opa"),
  mitmdump: fromCondaForge("mitmproxy"),
};

/** How to install each program that was wanted and not found. */
export const missing = new Map();

export class MissingProgram extends Error {}

/** It only looks, because some of these call out when they are run without their settings. */
export function hasProgram(name) {
  const found = process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, name)));
  if (!found) missing.set(name, HOW_TO_INSTALL[name]);
  return found;
}

export function requireProgram(name) {
  if (!hasProgram(name)) throw new MissingProgram(`it needs ${name}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs a server until the job ends, with a home of its own and its output in a file there. */
export async function startServer([program, ...words], { port, env }) {
  const home = scratchFolder();
  const log = join(home, "output.log");
  const output = openSync(log, "a");
  const child = spawn(program, words, {
    env: cleanEnv({ HOME: home, ...env }),
    cwd: home,
    stdio: ["ignore", output, output],
  });
  const closed = once(child, "close");
  atEnd(() => child.kill("SIGKILL") && closed);
  await eventually(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  }, 60_000).catch(() => {
    throw new Error(`${program} did not start:\n${readFileSync(log, "utf8")}`);
  });
  return { pid: child.pid, url: `http://127.0.0.1:${port}`, log };
}
