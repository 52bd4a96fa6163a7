import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { atEnd, BIN, cleanEnv } from "./command.js";

export const MIB = 1024 * 1024;

/** On resident memory. A limit on address space would not do, since Node reserves 600 MiB of it at start. */
export const MEMORY_CAP_MIB = 768;
const POLL_MS = 20;

/** The most that a process has held so far, which the kernel tracks. A process that is ending has no figure. */
function peakMibOf({ pid }) {
  const [, kib = 0] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? [];
  return Math.round(kib / 1024);
}

/** Kills a process that passes the cap. Settles when it ends, and rejects if it was over. */
export async function enforceMemoryCap(child, capMib) {
  let excess;
  const timer = setInterval(() => {
    const peak = peakMibOf(child);
    if (peak <= capMib) return;
    excess = `Process ${child.pid} held ${peak} MiB, which is over the cap of ${capMib} MiB.`;
    child.kill("SIGKILL");
  }, POLL_MS);
  await once(child, "exit").finally(() => clearInterval(timer));
  if (excess) throw new Error(excess);
}

export function spawnCapped(words, { env, ...options } = {}) {
  const child = spawn(process.execPath, [BIN, ...words], { env: cleanEnv(env), ...options });
  // Left unhandled, its failure fails the run, even in a scene that expects the process to be killed.
  void enforceMemoryCap(child, MEMORY_CAP_MIB);
  atEnd(() => child.kill("SIGKILL"));
  return child;
}

/** `outturn plane serve`, in a process of its own. */
export class Instance {
  #child;
  #exited;
  log = [];

  constructor({ data, url, gatewayUrl }, caFile) {
    Object.assign(this, { data, url, gatewayUrl, caFile });
  }

  /** Resolves once it serves. */
  start() {
    this.#child = spawnCapped(["plane", "serve", "--data", this.data, "--ca-file", this.caFile]);
    this.#exited = once(this.#child, "close");
    this.log = [];
    return new Promise((resolve, reject) => {
      createInterface(this.#child.stderr).on("line", (line) => {
        this.log.push(line);
        if (line.includes('"event":"serving"')) resolve(this);
      });
      this.#exited.then(() => reject(this.#ended()));
    });
  }

  signal(name) {
    this.requireAlive();
    this.#child.kill(name);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.#exited;
  }

  /** Nothing restarts an instance, so this also shows that it got by without a restart. */
  requireAlive() {
    if (this.#child.exitCode !== null || this.#child.signalCode !== null) throw this.#ended();
  }

  get peakMib() {
    this.requireAlive();
    return peakMibOf(this.#child);
  }

  #ended() {
    const how = this.#child.signalCode ?? this.#child.exitCode;
    return new Error(`The plane ended (${how}):\n${this.log.slice(-30).join("\n")}`);
  }
}
