// Builds what `import … from "outturn"` gives: one ES module and its types.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { build } from "esbuild";

export async function buildLibrary(root) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["src/lib/enforce/index.ts"],
    outfile: "dist/library.js",
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node26",
    legalComments: "none",
    metafile: true,
    // Bundled CommonJS packages ask for Node's own modules with `require`.
    banner: {
      js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);',
    },
  });
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "--project", "tsconfig.library.json"], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
  return metafile;
}
