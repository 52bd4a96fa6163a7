// Writes man/ and docs/reference/commands.md from the pages that `--help` shows. With --check it only says what is stale.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Catalog, commandLine } from "../src/lib/cli/help/catalog.ts";
import { commandPage } from "../src/lib/cli/help/command-page.ts";
import { GUIDES } from "../src/lib/cli/help/guides.ts";
import { rootPage } from "../src/lib/cli/help/root-page.ts";
import { manPage } from "./reference/man.js";
import { markdownReference } from "./reference/markdown.js";

const root = join(import.meta.dirname, "..");

const catalog = new Catalog(root);
const overview = rootPage(catalog);

/** Every command takes these, so the overview gives them once. */
const isGlobal = ({ heading }) => heading === "Global flags";
const globalFlags = commandPage(catalog, "status").sections.find(isGlobal);

/** A first word's commands share a man page. */
const chapters = catalog.under("").map(([word, summary]) => ({
  word,
  summary,
  commands: catalog.ids
    .filter((id) => id.split(":")[0] === word && catalog.command(id))
    .map((id) => ({ title: commandLine(id), ...commandPage(catalog, id) }))
    .map((page) => ({ ...page, sections: page.sections.filter((section) => !isGlobal(section)) })),
}));
const guides = [...GUIDES].map(([word, page]) => ({ word, title: `outturn help ${word}`, ...page }));

const manFile = (name, summary, pages, section) => [
  `man/${name}.${section}`,
  manPage({ name, section, summary, pages }),
];
const files = new Map([
  ["docs/reference/commands.md", markdownReference({ overview, globalFlags, chapters, guides })],
  manFile("outturn", overview.summary, [{ sections: [...overview.sections, globalFlags] }], 1),
  ...chapters.map(({ word, summary, commands }) => manFile(`outturn-${word}`, summary, commands, 1)),
  ...guides.map((guide) => manFile(`outturn-${guide.word}`, guide.summary, [guide], 7)),
]);

// From a tarball npm links only the man pages that package.json lists one by one.
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
manifest.man = [...files.keys()].filter((path) => path.startsWith("man/")).sort();
files.set("package.json", `${JSON.stringify(manifest, null, 2)}\n`);

mkdirSync(join(root, "man"), { recursive: true });
const onDisk = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8") : undefined);
const paths = new Set([...files.keys(), ...readdirSync(join(root, "man")).map((file) => `man/${file}`)]);
const stale = [...paths].filter((path) => onDisk(path)?.replaceAll("\r\n", "\n") !== files.get(path));

if (!process.argv.includes("--check")) {
  for (const path of stale) {
    if (files.has(path)) writeFileSync(join(root, path), files.get(path));
    else rmSync(join(root, path));
  }
} else if (stale.length > 0) {
  console.error(`These no longer match the commands: ${stale.join(", ")}. Run \`npm run reference\`.`);
  process.exitCode = 1;
}
