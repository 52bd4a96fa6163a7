// Bundles src/ into dist/ and writes oclif.manifest.json.
//
// Each command is a chunk of its own, so that running one loads nothing that it does not use. esbuild
// splits only ES modules, and V8's code cache takes only scripts, so each chunk is then made CommonJS.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { commandFiles } from "../src/lib/cli/command-loaders.ts";
import { MAIN_SOURCE } from "../src/lib/files/package-paths.ts";
import { PROGRAM_SOURCES } from "../src/lib/files/programs.ts";
import { buildLibrary } from "./build-library.js";
import { asScript, leanOclif } from "./load-late.js";
import { writeSbom } from "./sbom.js";
import { startFile } from "./start-file.js";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

const importPath = ({ path }) => JSON.stringify(path);

const commandList = {
  name: "command-list",
  setup(bundler) {
    bundler.onLoad({ filter: /command-loaders\.ts$/ }, () => ({
      contents: `export const commands = {${commandFiles.map((file) => `"${file.id}": () => import(${importPath(file)})`)}};`,
    }));
    // What `oclif manifest` reads. It is not in the package.
    bundler.onResolve({ filter: /^all-commands$/ }, ({ path }) => ({ path, namespace: "generated" }));
    bundler.onLoad({ filter: /./, namespace: "generated" }, () => ({
      contents: `${commandFiles.map((file, index) => `import command${index} from ${importPath(file)};`).join("")}
        export const COMMANDS = {${commandFiles.map(({ id }, index) => `"${id}": command${index}`)}};`,
      resolveDir: root,
    }));
  },
};

const COMMON = {
  absWorkingDir: root,
  outdir: dist,
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node26",
  mainFields: ["module", "main"],
  external: ["better-sqlite3", "keytar", "pg-native", "typescript"],
  define: {
    "import.meta.dirname": "__dirname",
    "import.meta.url": "__filename",
    "import.meta.main": "false",
  },
  legalComments: "none",
  metafile: true,
};

rmSync(dist, { recursive: true, force: true });

const programs = await build({
  ...COMMON,
  entryPoints: PROGRAM_SOURCES,
  entryNames: "programs/[name]-[hash]",
  minifyWhitespace: true,
  minifySyntax: true,
});
const builtPrograms = Object.fromEntries(
  Object.keys(programs.metafile.outputs).map((path) => [basename(path).replace(/-\w+\.cjs$/, ""), path]),
);

// For other people's programs: they may run on an older Node, or be allowed to read no other file.
const preload = await build({
  ...COMMON,
  entryPoints: {
    "run-preload": "src/lib/enforce/run/preload.ts",
    "run-undici": "src/lib/enforce/run/preload-undici.ts",
  },
  target: "node20",
  minifyWhitespace: true,
});

const { outputFiles, metafile } = await build({
  ...COMMON,
  // Code is split by which entries reach it. The programs keep the client apart from the large redactor.
  entryPoints: { main: MAIN_SOURCE, "all-commands": "all-commands", ...PROGRAM_SOURCES },
  splitting: true,
  format: "esm",
  define: { ...COMMON.define, BUILT_PROGRAMS: JSON.stringify(builtPrograms) },
  write: false,
  plugins: [commandList, leanOclif],
});

const scripts = new Map(
  await Promise.all(outputFiles.map(async ({ path, text }) => [basename(path), await asScript(text)])),
);
scripts.set(
  "start.cjs",
  startFile(metafile.outputs, (name) => scripts.get(name)),
);

for (const name of Object.keys(PROGRAM_SOURCES)) scripts.delete(`${name}.cjs`);
for (const [name, code] of scripts) writeFileSync(join(dist, name), code);
const library = await buildLibrary(root);
writeSbom(
  root,
  [metafile, programs.metafile, preload.metafile, library].flatMap(({ inputs }) => Object.keys(inputs)),
);

execFileSync(process.execPath, [join(root, "node_modules/oclif/bin/run.js"), "manifest"], {
  cwd: root,
  env: { ...process.env, OCLIF_SKIP_NEW_VERSION_CHECK: "true" },
  stdio: ["ignore", "ignore", "inherit"],
});
