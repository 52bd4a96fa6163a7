// Installs Outturn globally into scratch prefixes, from the tarball and from git, and takes the tour with each.
import { execFile } from "node:child_process";
import { existsSync, mkdtempDisposableSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const root = join(import.meta.dirname, "..");
using scratch = mkdtempDisposableSync(join(tmpdir(), "outturn-package-"));

const run = (program, args, cwd = scratch.path) => promisify(execFile)(program, args, { cwd });

async function check(name, ...source) {
  const prefix = join(scratch.path, name);
  await run("npm", ["install", "--global", "--prefix", prefix, "--prefer-offline", "--no-audit", ...source]);
  for (const word of ["--help", "tour"]) await run(join(prefix, "bin/outturn"), [word]);
  for (const page of readdirSync(join(root, "man"))) {
    if (!existsSync(join(prefix, `share/man/man${page.at(-1)}`, page)))
      throw new Error(`The ${name} install lacks the man page ${page}.`);
  }
  console.log(`The ${name} install has its man pages, and its tour runs.`);
}

const packing = ["pack", "--json", "--ignore-scripts", "--pack-destination", scratch.path];
const [{ filename }] = JSON.parse((await run("npm", packing, root)).stdout);
await check("tarball", `./${filename}`);
// This installs the last commit, and not the working tree.
await check("git", "--install-links", `git+${pathToFileURL(root)}`);
