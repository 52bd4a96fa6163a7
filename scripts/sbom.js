// Writes the CycloneDX list of the packages that users get. `npm sbom` cannot see the bundled ones.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";

export const SBOM_FILE = "dist/sbom.cdx.json";

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** The folders of the packages that npm installs beside the one in `folder`. */
function installedWith(folder) {
  const { dependencies, optionalDependencies } = manifestIn(folder);
  return Object.keys({ ...dependencies, ...optionalDependencies })
    .map((name) => dirname(findPackageJSON(name, join(folder, "package.json"))))
    .flatMap((each) => [each, ...installedWith(each)]);
}

/** A package's licence files, or else the licence section of its README. */
function licenseText(folder) {
  const textsOf = (pattern) =>
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && pattern.test(entry.name))
      .map((entry) => readFileSync(join(folder, entry.name), "utf8").trim())
      .join("\n\n");
  return (
    textsOf(/^(licen[cs]e|copying|notice)/i) ||
    /^#+ licen[cs]e\s+(.*?copyright.*permission.*)/ims.exec(textsOf(/^readme/i))?.[1]
  );
}

function component(folder) {
  const { name, version, license } = manifestIn(folder);
  const content = licenseText(folder);
  if (!content) throw new Error(`${name} ${version} has no licence text, so it cannot be shipped.`);
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  const text = { contentType: "text/plain", content };
  const licenses = [{ license: { name: license ?? "See the text", text } }];
  return { type: "library", "bom-ref": purl, name, version, purl, licenses };
}

/** `bundledFiles` are the inputs in esbuild's metafiles. */
export function writeSbom(root, bundledFiles) {
  const bundled = bundledFiles
    .flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [])
    .map((folder) => join(root, folder));
  const all = [...new Set([...bundled, ...installedWith(root)])].map(component);
  const byPurl = new Map(all.map((each) => [each.purl, each]));
  const sbom = {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: { ...component(root), type: "application" } },
    components: [...byPurl.keys()].sort().map((purl) => byPurl.get(purl)),
  };
  writeFileSync(join(root, SBOM_FILE), `${JSON.stringify(sbom, null, 2)}\n`);
}
