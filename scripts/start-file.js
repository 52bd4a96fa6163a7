// Packs the chunks that short commands need into one file, which is read and compiled once.
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { MAIN_SOURCE } from "../src/lib/files/package-paths.ts";

/** Other commands share most of what these need, and load the rest a chunk at a time. */
const URGENT = [
  MAIN_SOURCE,
  "src/commands/freeze.ts",
  ...["claude-code", "codex", "gemini", "opencode"].map((program) => `src/commands/hook/${program}.ts`),
];

/** They import the redactor only to explain a failure. */
const RARELY_USED = /^src\/lib\/redact\//;

/** One character past ASCII doubles the size of the text in memory. esbuild leaves them in patterns. */
const asAscii = (code) =>
  code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** `outputs` is from esbuild's metafile, and `codeOf` gives a chunk's final text. `bin/run.js` reads the result. */
export function startFile(outputs, codeOf) {
  const paths = new Set(Object.keys(outputs).filter((path) => URGENT.includes(outputs[path].entryPoint)));
  for (const path of paths) {
    for (const each of outputs[path].imports) {
      if (each.kind === "import-statement" && !each.external) paths.add(each.path);
    }
  }
  const members = [...paths]
    .filter((path) => !Object.keys(outputs[path].inputs).some((input) => RARELY_USED.test(input)))
    .map((path) => basename(path))
    .map((name) => `"./${name}"(module,exports,require,__dirname,__filename){${codeOf(name)}}`);
  const code = asAscii(`({${members.join(",\n")}})\n`);
  return `//${createHash("sha256").update(code).digest("hex").slice(0, 16)}\n${code}`;
}
