// Bundles src/ into dist/ and writes oclif.manifest.json.
//
// Each command is a chunk of its own, so that running one loads nothing that it does not use. esbuild
// splits only ES modules, and V8's code cache takes only scripts, so each chunk is then made CommonJS.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { buildLibrary } from "./build-library.js";
import { asScript, leanOclif } from "./load-late.js";
import { writeNotices } from "./notices.js";
import { startFile } from "./start-file.js";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

const commands = readdirSync(join(root, "src/commands"), { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.replaceAll("\\", "/"))
  .sort()
  .map((file) => ({ id: file.slice(0, -3).replaceAll("/", ":"), path: `./src/commands/${file}` }));

const GENERATED = {
  "outturn:commands": `export const commands = {${commands.map(({ id, path }) => `"${id}": () => import("${path}")`)}};`,
  // What `oclif manifest` reads. It is not in the package.
  "outturn:all-commands": `${commands.map(({ path }, index) => `import command${index} from "${path}";`).join("")}
    export const COMMANDS = {${commands.map(({ id }, index) => `"${id}": command${index}`)}};`,
};

const generated = {
  name: "generated",
  setup(bundler) {
    bundler.onResolve({ filter: /^outturn:/ }, ({ path }) => ({ path, namespace: "generated" }));
    bundler.onLoad({ filter: /./, namespace: "generated" }, ({ path }) => ({
      contents: GENERATED[path],
      resolveDir: root,
    }));
  },
};

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    main: "src/lib/cli/main.ts",
    "admin-agent-child": "src/lib/admin-agent/child.ts",
    "keychain-child": "src/lib/client/keychain-child.ts",
    "plane-thread": "src/lib/plane/threads/entry.ts",
    "progress-thread": "src/lib/terminal/progress-thread.ts",
    "run-undici": "src/lib/enforce/run/preload-undici.ts",
    "all-commands": "outturn:all-commands",
  },
  outdir: dist,
  outExtension: { ".js": ".cjs" },
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node26",
  mainFields: ["module", "main"],
  external: ["better-sqlite3", "keytar", "pg-native", "typescript"],
  define: { "import.meta.dirname": "__dirname", "import.meta.url": "__filename" },
  legalComments: "none",
  metafile: true,
  write: false,
  plugins: [generated, leanOclif],
});

const scripts = new Map(
  await Promise.all(outputFiles.map(async ({ path, text }) => [basename(path), await asScript(text)])),
);
scripts.set(
  "start.cjs",
  startFile(metafile.outputs, (name) => scripts.get(name)),
);

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
for (const [name, code] of scripts) writeFileSync(join(dist, name), code);
// One file, for other people's programs: they may run on an older Node, or be allowed to read no other file.
await build({
  absWorkingDir: root,
  entryPoints: ["src/lib/enforce/run/preload.ts"],
  outfile: join(dist, "run-preload.cjs"),
  bundle: true,
  platform: "node",
  target: "node20",
  define: { "import.meta.url": "__filename" },
});
const library = await buildLibrary(root);
writeNotices(root, Object.keys({ ...metafile.inputs, ...library.inputs }));

execFileSync(process.execPath, [join(root, "node_modules/oclif/bin/run.js"), "manifest"], {
  cwd: root,
  env: { ...process.env, OCLIF_SKIP_NEW_VERSION_CHECK: "true" },
  stdio: ["ignore", "ignore", "inherit"],
});
