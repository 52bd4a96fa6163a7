import { type CommandArgument, parse, type Redirection, type WordPart } from "unbash";
import { ambiguous, hasCaseVariants } from "../base/exact-json.ts";
import type { ShellPattern } from "./skill.ts";

const MAX_COMMAND_LENGTH = 8192;
// Narrower than Bash needs, since the agent's shell may be zsh. `~` and `=` expand at a word's start.
const UNQUOTED = /^[\p{L}\p{N}_@%+=:,./~^-]*$/u;
const EXPANDING = /^=|(?:^|[=:])~/;
const HARMLESS_ARGUMENTS = new Set(["command", "description", "timeout"]);

/** The command of a shell tool's call, unless another argument (background, no sandbox) changes its sense. */
export function commandOf(toolArguments: unknown): string | undefined {
  if (typeof toolArguments !== "object" || toolArguments === null) return undefined;
  if (hasCaseVariants("command", Object.keys(toolArguments)))
    throw ambiguous('The argument "command" is repeated in another letter case', "Send it once.");
  const entries = Object.entries(toolArguments);
  if (entries.some(([key, value]) => !HARMLESS_ARGUMENTS.has(key) && value !== false)) return undefined;
  const command = entries.find(([key]) => key === "command")?.[1];
  return typeof command === "string" ? command : undefined;
}

/** The words that the shell would run, if the text is one command of fixed words and nothing more. */
export function literalWords(text: string): string[] | undefined {
  const source = text.replace(/^[ \n]+|(?<![ \n])[ \n]+$/g, "");
  if (source.length > MAX_COMMAND_LENGTH || /\p{Cc}/u.test(source)) return undefined;
  const { commands, errors } = parse(source);
  const command = commands[0]?.command;
  if (errors?.length || command?.type !== "Command" || !command.name || command.prefix.length > 0)
    return undefined;
  const nodes = [command.name, ...command.suffix];
  // The parser skips what it cannot place, so the words must account for all of the text.
  const isWhole = nodes.every((node, index) =>
    /^ *$/.test(source.slice(nodes[index - 1]?.end ?? 0, node.pos)),
  );
  if (!isWhole || nodes.at(-1)?.end !== source.length) return undefined;
  const words = nodes.map(literalValue);
  return words.every((word) => word !== undefined) ? words : undefined;
}

function literalValue(node: CommandArgument | Redirection): string | undefined {
  if (node.type !== "Word") return undefined;
  const isLiteral = node.parts ? node.parts.every(isLiteralPart) : isPlain(node.text);
  return isLiteral ? node.value : undefined;
}

const isPlain = (text: string) => UNQUOTED.test(text) && !EXPANDING.test(text);

function isLiteralPart(part: WordPart): boolean {
  if (part.type === "Literal") return isPlain(part.text);
  if (part.type !== "DoubleQuoted") return part.type === "SingleQuoted";
  return part.parts.every((inner) => inner.type === "Literal" && !/[$`]/.test(inner.text));
}

export const startsWith = (words: string[], pattern: ShellPattern): boolean =>
  pattern.words.every((word, index) => words[index] === word);

/** Options are an allowlist, because one such as `--output` or `-exec` turns a reader into a writer. */
export function shellMatches(pattern: ShellPattern, words: string[]): boolean {
  const allows = (word: string) =>
    word.startsWith("-")
      ? pattern.options.some((option) =>
          option.endsWith("=*") ? word.startsWith(option.slice(0, -1)) : word === option,
        )
      : pattern.operands;
  return startsWith(words, pattern) && words.slice(pattern.words.length).every(allows);
}
