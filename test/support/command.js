import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

export const ROOT = join(import.meta.dirname, "..", "..");
export const BIN = join(ROOT, "bin", "run.js");

const leftovers = [];

/** Runs `action` once this file's tests are over. */
export const atEnd = (action) => void leftovers.push(action);

export async function cleanUp() {
  while (leftovers.length > 0) await leftovers.pop()();
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "outturn-test-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Nothing of the developer's own: no home, keychain, proxy or colour setting. */
export const cleanEnv = (env) => ({ PATH: process.env.PATH, HOME: tmpdir(), LANG: "C.UTF-8", ...env });

/** Starts the built command. `finished` gives `{status, stdout, stderr, json}`. */
export function startOutturn(words, { env, ...options } = {}) {
  const child = spawn(process.execPath, [BIN, ...words], { env: cleanEnv(env), ...options });
  child.stdin.on("error", () => {});
  atEnd(() => child.kill("SIGKILL"));
  const finished = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
    ([[status], stdout, stderr]) => ({
      status,
      stdout,
      stderr,
      get json() {
        return JSON.parse(stdout);
      },
    }),
  );
  return { child, finished };
}

/** Runs the built command to its end, with no terminal. */
export function outturn(words, { input = "", ...options } = {}) {
  const { child, finished } = startOutturn(words, options);
  child.stdin.end(input);
  return finished;
}

export async function eventually(check, patienceMs = 20_000) {
  for (const deadline = performance.now() + patienceMs; ; ) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
}
