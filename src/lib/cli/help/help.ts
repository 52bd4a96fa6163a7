import packageJson from "../../../../package.json" with { type: "json" };
import { Refusal } from "../../base/errors.ts";
import { print, stdoutSurface } from "../../terminal/terminal.ts";
import { EXIT, reportFailure } from "../framework/outcome.ts";
import { Catalog, commandLine } from "./catalog.ts";
import { commandPage } from "./command-page.ts";
import { GUIDES } from "./guides.ts";
import { nearest } from "./nearest.ts";
import { drawPage, type Page } from "./page.ts";
import { rootPage } from "./root-page.ts";

/** What someone in a hurry may type for `freeze`. */
const FREEZE_SYNONYMS = ["stop", "halt", "kill", "pause", "panic", "emergency"];

/** Verbs that other tools use for one job. */
const VERB_SYNONYMS = [
  ["add", "create", "new", "seal", "publish", "set"],
  ["delete", "rm", "remove", "revoke", "retire", "end"],
  ["ls", "list"],
  ["get", "view", "describe", "show"],
];

function suggestCommand(known: string[], words: string[]): string | undefined {
  if (FREEZE_SYNONYMS.includes(words[0]?.toLowerCase() ?? "")) return "freeze";
  const guess = (typed: string[]) =>
    VERB_SYNONYMS.find((verbs) => verbs.includes(typed.at(-1) ?? ""))
      ?.map((verb) => typed.with(-1, verb).join(":"))
      .find((id) => known.includes(id)) ?? nearest(typed.join(":"), known);
  return [3, 2, 1]
    .map((count) => words.slice(0, count))
    .filter((typed) => !known.includes(typed.join(":")))
    .map(guess)
    .find(Boolean);
}

/** Later words may be a secret typed in the wrong place, so only a known command is ever repeated. */
function notACommand({ ids }: Catalog, words: string[]): Refusal {
  const near = suggestCommand([...ids, ...GUIDES.keys()], words);
  const hint = near ? ` Did you mean \`${commandLine(GUIDES.has(near) ? `help:${near}` : near)}\`?` : "";
  const topic = [2, 1].map((count) => words.slice(0, count).join(":")).find((id) => ids.includes(id));
  return new Refusal(
    "invalid_input",
    `That is not a command.${hint} See \`${commandLine(topic ?? "")} --help\`.`,
  );
}

function pageOf(catalog: Catalog, subject: string): Page | undefined {
  if (subject === "") return rootPage(catalog);
  return catalog.ids.includes(subject) ? commandPage(catalog, subject) : GUIDES.get(subject);
}

/** Whether the word at `index` is the value of the flag before it, as `-h` is in `--reason -h`. */
export function isFlagValue(argv: string[], index: number, commandId: string | undefined): boolean {
  const flags = Object.values(new Catalog().command(commandId ?? "")?.flags ?? {});
  return flags.some(
    ({ type, name, char }) => type === "option" && [`--${name}`, `-${char}`].includes(argv[index - 1] ?? ""),
  );
}

/** Help, the version, or an error that there is no such command. */
export function showHelp(argv: string[], commandId: string | undefined, asked: boolean): number {
  const asJson = argv.includes("--json");
  if (["--version", "-v", "version"].includes(argv.find((word) => word !== "--json") ?? "")) {
    const { version } = packageJson;
    print([asJson ? JSON.stringify({ version }) : `outturn ${version}`]);
    return EXIT.done;
  }
  const catalog = new Catalog();
  const words = argv.filter((word, index) => !word.startsWith("-") && !(index === 0 && word === "help"));
  const subject = commandId ?? words.join(":");
  const page = pageOf(catalog, subject);
  if (!page) return reportFailure(notACommand(catalog, words), asJson);
  // `outturn freezes --all` must not end in help and status 0, as if it had frozen something.
  if (!asked && argv.some((word) => word.startsWith("-"))) {
    const message = `Nothing was done: flags follow a whole command. See \`${commandLine(subject)} --help\`.`;
    return reportFailure(new Refusal("invalid_input", message), asJson);
  }
  print(drawPage(page, stdoutSurface()));
  return EXIT.done;
}
