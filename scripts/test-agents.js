// Runs test/agents, which starts other people's coding agents, in a network that has only loopback.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const programs = join(root, "test", "agents", "programs");

const changedAt = (path) => statSync(join(programs, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run([program, ...words], cwd) {
  const { status, error } = spawnSync(program, words, { cwd, stdio: "inherit" });
  if (error) console.error(`These tests need Linux and ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

// Their install scripts would start them here, where there is a network.
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json") - 2000)
  run(["npm", "ci", "--ignore-scripts", "--loglevel=error"], programs);

const offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/agents/vitest.config.js"];
run([...offline, process.execPath, ...vitest, ...process.argv.slice(2)], root);
