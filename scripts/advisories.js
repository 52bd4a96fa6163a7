// Checks the packages in the CycloneDX list for advisories, at the registry that npm is set to use.
//
// `npm audit` reads a lockfile, so it is given one made from the list. That way npm's own settings
// for the registry, its credentials and proxies apply.
import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SBOM_FILE } from "./sbom.js";

/** How a registry answers when it has no advisory endpoint. */
const NOT_OFFERED = [404, 405, 501];

const { components } = JSON.parse(readFileSync(join(import.meta.dirname, "..", SBOM_FILE), "utf8"));

function audit() {
  using folder = mkdtempDisposableSync(join(tmpdir(), "outturn-advisories-"));
  // Aliases let two versions of one package stand side by side.
  const dependencies = {};
  const packages = { "": { dependencies } };
  for (const [index, { name, version }] of components.entries()) {
    dependencies[`p${index}`] = `npm:${name}@${version}`;
    packages[`node_modules/p${index}`] = { name, version };
  }
  writeFileSync(join(folder.path, "package.json"), JSON.stringify({ dependencies }));
  writeFileSync(join(folder.path, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages }));
  const { stdout } = spawnSync("npm audit --json --package-lock-only", { cwd: folder.path, shell: true });
  return JSON.parse(stdout);
}

const { vulnerabilities, statusCode, message } = audit();
if (vulnerabilities) {
  const advisories = Object.values(vulnerabilities).flatMap(({ via }) => via.filter(({ title }) => title));
  for (const { name, range, severity, title, url } of advisories)
    console.log(`${name} ${range} (${severity}): ${title} ${url}`);
  console.log(`Checked ${components.length} packages. Advisories found: ${advisories.length}.`);
  process.exitCode = advisories.length > 0 ? 1 : 0;
} else if (NOT_OFFERED.includes(statusCode)) {
  console.log(`This registry offers no advisories, so the ${components.length} packages were not checked.`);
} else {
  console.error(`The registry could not be asked for advisories: ${message}`);
  process.exitCode = 1;
}
