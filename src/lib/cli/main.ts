import type { Config } from "@oclif/core";
import { commands } from "./command-loaders.ts";

const HELP_FLAGS = ["--help", "-h"];

/** How many words each flag that every command has takes up. */
const COMMON_FLAG_WORDS = new Map([
  ["--json", 1],
  ["--profile", 2],
  ["--workspace", 2],
]);

/** Moves common flags from before or among a command's words to just after them. */
function commandFirst(argv: string[]): string[] {
  const [words, flags, rest] = [[] as string[], [] as string[], [...argv]];
  while (rest[0] !== undefined && !Object.hasOwn(commands, words.join(":"))) {
    const [name = "", value] = rest[0].split("=");
    const size = COMMON_FLAG_WORDS.get(name);
    if (size) flags.push(...rest.splice(0, value === undefined ? size : 1));
    else if (name.startsWith("-")) break;
    else words.push(...rest.splice(0, 1));
  }
  return flags.length === 0 ? argv : [...words, ...flags, ...rest];
}

/** The longest run of leading words that names a command. */
function findCommand(argv: string[]) {
  for (let words = Math.min(3, argv.length); words > 0; words -= 1) {
    const id = argv.slice(0, words).join(":");
    if (Object.hasOwn(commands, id)) return { id, rest: argv.slice(words) };
  }
  return undefined;
}

/** Runs a command with only its own code loaded, and without oclif's look-ups of the shell and plugins. */
async function dispatch(argv: string[]): Promise<number> {
  if (argv[0] === "__complete") return (await import("./help/complete.ts")).printCandidates(argv.slice(2));
  const found = findCommand(argv);
  const own = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const load = found && commands[found.id];
  if (!found || !load || own.some((word) => HELP_FLAGS.includes(word))) {
    const { isFlagValue, showHelp } = await import("./help/help.ts");
    const asked = own.some((word, at) => HELP_FLAGS.includes(word) && !isFlagValue(own, at, found?.id));
    if (!found || !load || asked) return showHelp(own, found?.id, asked || own[0] === "help");
  }
  const { default: Chosen } = await load();
  Chosen.id = found.id;
  return new Chosen(found.rest, { bin: "outturn" } as Config).run();
}

export async function main(argv: string[]): Promise<void> {
  // A reader that has had enough, such as `head`, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) =>
    process.exit(error.code === "EPIPE" ? process.exitCode : 1),
  );
  // Losing the notes must not cut short a change, or the clean-up after one.
  process.stderr.on("error", () => {});
  process.exitCode = await dispatch(commandFirst(argv));
}

if (import.meta.main) {
  // Unbuilt, nothing else provides the `require` by which a few slow libraries load at first use.
  globalThis.require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  void main(process.argv.slice(2));
}
