import { execFileSync } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../test/support/command.js";

/** Answers for a registry of `count` packages of about 30 KB, and for `all`, which depends on the rest. */
export function npmRegistry(count) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "package"));
  const names = Array.from({ length: count - 1 }, (_, index) => `package-${index}`);
  const packages = new Map(
    ["all", ...names].map((name) => {
      const dependencies = name === "all" ? Object.fromEntries(names.map((each) => [each, "^1.0.0"])) : {};
      const manifest = { name, version: "1.0.0", dependencies };
      writeFileSync(join(folder, "package", "package.json"), JSON.stringify(manifest));
      writeFileSync(join(folder, "package", "index.js"), `"${randomBytes(30_000).toString("hex")}"`);
      return [name, { manifest, tarball: execFileSync("tar", ["-cz", "package"], { cwd: folder }) }];
    }),
  );
  return ({ url, headers }, response) => {
    const name = url.split("/")[2];
    const { manifest, tarball } = packages.get(name);
    if (url.endsWith(".tgz"))
      return response.setHeader("content-type", "application/octet-stream").end(tarball);
    const integrity = `sha512-${hash("sha512", tarball, "base64")}`;
    const dist = { tarball: `https://${headers.host}/npm/${name}/-/${name}-1.0.0.tgz`, integrity };
    const metadata = { name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { ...manifest, dist } } };
    return response.setHeader("content-type", "application/json").end(JSON.stringify(metadata));
  };
}
