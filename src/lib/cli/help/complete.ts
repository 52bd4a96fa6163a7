import { print } from "../../terminal/terminal.ts";
import { EXIT } from "../framework/outcome.ts";
import { Catalog } from "./catalog.ts";
import { GUIDES } from "./guides.ts";
import type { Row } from "./page.ts";

const choices = (options: readonly string[] = []): Row[] => options.map((option) => [option, option]);

function candidates(catalog: Catalog, words: string[]): Row[] {
  if (words.includes("--")) return [];
  if (words.join(" ") === "help")
    return [...catalog.under(""), ...[...GUIDES].map(([name, { summary }]): Row => [name, summary])];
  let id = "";
  for (const word of words) {
    const longer = id === "" ? word : `${id}:${word}`;
    if (catalog.ids.includes(longer)) id = longer;
  }
  const { flags = {}, args = {} } = catalog.command(id) ?? {};
  const last = Object.values(flags).find(({ name }) => `--${name}` === words.at(-1));
  if (last?.type === "option") return choices(last.options);
  return [
    ...catalog.under(id),
    ...(id === "" ? [["help", "Read about a command or a topic"] as Row] : []),
    ...Object.values(args).flatMap(({ options }) => choices(options)),
    ...Object.values(flags).map(({ name, description }): Row => [`--${name}`, description ?? name]),
    ["--help", "Show flags and examples"],
  ];
}

/** For `outturn __complete -- WORD...`: each word that may come next, a tab, and what it does. */
export function printCandidates(words: string[]): number {
  print(candidates(new Catalog(), words).map((row) => row.join("\t")));
  return EXIT.done;
}
