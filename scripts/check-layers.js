// Checks the direction of imports between the folders of src/. docs/architecture.md says what each holds.
import { globSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path/posix";

const SHARED = ["base", "crypto", "protocol", "skills", "redact", "net", "files"];
const OPERATOR = ["client", "terminal", "doctor", "enforce", "admin-agent"];

/** What each top-level folder of src/lib may import. */
const MAY_IMPORT = {
  base: [],
  scheduling: [],
  crypto: ["base"],
  protocol: ["base", "crypto"],
  skills: ["base", "protocol"],
  redact: ["base", "protocol"],
  net: ["base", "crypto", "protocol"],
  files: ["base", "crypto", "protocol", "skills"],
  store: ["base", "protocol", "net", "scheduling"],
  plane: [...SHARED, "scheduling", "store"],
  gateway: [...SHARED, "scheduling", "store", "plane"],
  server: [...SHARED, "scheduling", "store", "plane", "gateway"],
  host: [...SHARED, "store", "plane", "gateway", "server"],
  client: SHARED,
  terminal: SHARED,
  doctor: [...SHARED, "client", "terminal"],
  enforce: [...SHARED, "client", "terminal"],
  "admin-agent": [...SHARED, "client", "terminal", "enforce"],
  cli: [...SHARED, ...OPERATOR, "server", "host"],
  tour: [...SHARED, "client", "terminal", "enforce", "cli"],
  watcher: [...SHARED, "client", "terminal", "cli"],
  commands: [...SHARED, ...OPERATOR, "server", "host", "cli", "tour", "watcher"],
};

/** Folders whose subfolders are layers, lowest first. A layer may import only those before it. */
const LAYERS = {
  plane: ["state", "auth", "routing", "gates", "worker", "signing", "features", "decision", "agent-api"],
  cli: ["framework", "text", "signing", "features"],
};

const root = join(import.meta.dirname.replaceAll("\\", "/"), "..");
const partsOf = (file) => file.replace(/^src\/(lib\/)?/, "").split("/");

function objectionTo(file, imported) {
  const [[top, layer], [otherTop, otherLayer]] = [partsOf(file), partsOf(imported)];
  if (!MAY_IMPORT[top]) return `${top}/ is not listed in scripts/check-layers.js`;
  if (top !== otherTop) return !MAY_IMPORT[top].includes(otherTop) && `${top}/ may not import ${otherTop}/`;
  const [rank, otherRank] = [layer, otherLayer].map((name) => LAYERS[top]?.indexOf(name) ?? -1);
  if (top === "plane" && rank < 0 && !layer.endsWith(".ts")) return `plane/${layer}/ is no layer`;
  return rank >= 0 && otherRank > rank && `${top}/${layer}/ may not import ${top}/${otherLayer}/`;
}

/** The folders of a cycle that goes on from `path`, if there is one. */
function findCycle(graph, path) {
  for (const next of graph.get(path.at(-1)) ?? []) {
    const cycle = path.includes(next)
      ? [...path.slice(path.indexOf(next)), next]
      : findCycle(graph, [...path, next]);
    if (cycle) return cycle;
  }
}

const isFeature = (folder) => /\/(features|agent-api)\/[^/]+$/.test(folder);
const featureImports = new Map();
const problems = new Set();

for (const file of globSync("src/**/*.ts", { cwd: root }).map((path) => path.replaceAll("\\", "/"))) {
  const source = readFileSync(join(root, file), "utf8");
  for (const [, specifier] of source.matchAll(/(?:from |import ?\(?)"(\.[^"]+\.ts)"/g)) {
    const imported = join(dirname(file), specifier);
    const objection = objectionTo(file, imported);
    if (objection) problems.add(`${file} imports ${relative("src", imported)}: ${objection}.`);
    const [from, to] = [dirname(file), dirname(imported)];
    if (from !== to && isFeature(from) && isFeature(to)) featureImports.getOrInsert(from, new Set()).add(to);
  }
}
for (const feature of featureImports.keys()) {
  const cycle = findCycle(featureImports, [feature]);
  if (cycle) problems.add(`These features import each other in a cycle: ${cycle.join(" → ")}.`);
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.size > 0 ? 1 : 0;
