// Installs what is missing and builds what is stale. It prints only to standard error, and needs
// nothing but Node, so that it can run first in a fresh clone.
import "../bin/check-node.js";
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

const everythingIn = (folder) => [
  folder,
  ...readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
];

function step(title, commandLine) {
  console.error(title);
  const { status } = spawnSync(commandLine, {
    cwd: root,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

const INSTALLED = "node_modules/.package-lock.json";

// A global install from git runs this with npm's global settings still on.
const INSTALL = "npm ci --global=false --prefix . --include=dev --loglevel=error";

// npm writes the two files moments apart, in either order.
const isBehind = changedAt(INSTALLED) < changedAt("package-lock.json") - 2000;

if (isBehind) step("Installing packages.", `${INSTALL} --ignore-scripts`);

// Only the tests need a compiler, for node-pty, which has no binary for Linux.
const lacksPty = process.platform === "linux" && !changedAt("node_modules/node-pty/build/Release/pty.node");
if (process.argv.includes("--for-tests") && lacksPty) {
  step("Compiling the terminal that tests use.", "npm rebuild node-pty");
}

const builtAt = changedAt("dist/main.cjs") && changedAt("oclif.manifest.json");
if (
  [INSTALLED, "package.json", ...everythingIn("src"), ...everythingIn("scripts")].some(
    (path) => changedAt(path) > builtAt,
  )
) {
  step("Building.", "node scripts/build.js");
}
