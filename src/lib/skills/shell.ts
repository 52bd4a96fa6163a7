import {
  type Command,
  type CommandArgument,
  parse,
  type Redirection,
  type SyntaxNode,
  type WordPart,
} from "unbash";
import { ambiguous, hasCaseVariants } from "../base/exact-json.ts";
import { knownTool } from "./known-tools.ts";
import type { ShellPattern } from "./skill.ts";

const MAX_COMMAND_LENGTH = 8192;
// Narrower than Bash needs, since the agent's shell may be zsh. `~` and `=` expand at a word's start.
const UNQUOTED = /^[\p{L}\p{N}_@%+=:,./~^-]*$/u;
const EXPANDING = /^=|(?:^|[=:])~/;
const HARMLESS_ARGUMENTS = new Set(["command", "description", "timeout"]);
const HARMLESS_REDIRECTION = /^[12]?(?:>&[12]|>>? ?\/dev\/null)$|^< ?\/dev\/null$/;
const JOINER = /^ *(\||&&|\|\||;) *$/;
const CHANGES_FOLDER = /^(cd|pushd|popd)$/;

/** The command of a shell tool's call, unless another argument (background, no sandbox) changes its sense. */
export function commandOf(tool: string, toolArguments: unknown): string | undefined {
  if (typeof toolArguments !== "object" || toolArguments === null) return undefined;
  if (hasCaseVariants("command", Object.keys(toolArguments)))
    throw ambiguous('The argument "command" is repeated in another letter case', "Send it once.");
  const entries = Object.entries(toolArguments);
  const isHarmless = (key: string) => HARMLESS_ARGUMENTS.has(key) || key === knownTool(tool)?.folder;
  if (entries.some(([key, value]) => !isHarmless(key) && value !== false)) return undefined;
  const command = entries.find(([key]) => key === "command")?.[1];
  return typeof command === "string" ? command : undefined;
}

/**
 * The words of each command that the shell would run, if the text holds only commands of fixed words, joined
 * by `|`, `&&`, `||` or `;`, with redirections that open no file.
 */
export function literalCommands(text: string): string[][] | undefined {
  const source = text.replace(/^[ \n]+|(?<![ \n])[ \n]+$/g, "");
  if (source.length > MAX_COMMAND_LENGTH || /\p{Cc}/u.test(source)) return undefined;
  const script = parse(source);
  const nodes = script.commands.flatMap(({ command }) => partsOf(command));
  if (script.errors?.length || !nodes.every((node) => node.type === "Command")) return undefined;
  // The parser skips what it cannot place, so the commands must account for all of the text.
  const joiners = gapsBetween(nodes, source).map((gap) => JOINER.exec(gap)?.[1]);
  if (nodes[0]?.pos !== 0 || nodes.at(-1)?.end !== source.length || joiners.includes(undefined))
    return undefined;
  const commands = nodes.map((node) => wordsOf(node, source));
  return commands.every((words) => words !== undefined) && isFolderCertain(commands, joiners)
    ? commands
    : undefined;
}

const partsOf = (node: SyntaxNode): SyntaxNode[] =>
  node.type === "AndOr" || node.type === "Pipeline" ? node.commands.flatMap(partsOf) : [node];

const gapsBetween = (nodes: { pos: number; end: number }[], source: string): string[] =>
  nodes.slice(1).map((node, index) => source.slice(nodes[index]?.end, node.pos));

function wordsOf({ name, prefix, suffix, pos, end }: Command, source: string): string[] | undefined {
  if (!name || prefix.length > 0) return undefined;
  const nodes = [name, ...suffix];
  const isWhole = name.pos === pos && nodes.at(-1)?.end === end;
  if (!isWhole || !gapsBetween(nodes, source).every((gap) => /^ +$/.test(gap))) return undefined;
  const words = nodes
    .filter(
      (node) => node.type !== "Redirect" || !HARMLESS_REDIRECTION.test(source.slice(node.pos, node.end)),
    )
    .map(literalValue);
  return words.every((word) => word !== undefined) ? words : undefined;
}

/**
 * The hook checks paths against the folder that each command runs in. That is certain only after a leading
 * `cd FOLDER &&`, since a `cd` can fail, or run in a pipeline's own shell.
 */
function isFolderCertain(commands: string[][], joiners: (string | undefined)[]): boolean {
  const last = commands.findLastIndex(([program = ""]) => CHANGES_FOLDER.test(program));
  if (last < 0 || commands.length === 1) return true;
  const [program, folder = "..", ...rest] = commands[0] ?? [];
  const isPlainCd = last === 0 && program === "cd" && rest.length === 0 && !/^[-+]|\.\./.test(folder);
  return isPlainCd && joiners[0] === "&&" && joiners.every((joiner) => joiner === "&&" || joiner === "|");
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

/** `<n>` in a pattern stands for a whole number. A pattern that has one has no digits of its own. */
const isWord = (wanted: string, word = ""): boolean =>
  wanted.includes("<n>") ? !word.includes("<") && word.replace(/\d+/g, "<n>") === wanted : wanted === word;

export const startsWith = (words: string[], pattern: ShellPattern): boolean =>
  pattern.words.every((word, index) => isWord(word, words[index]));

/** Options are an allowlist, because one such as `--output` or `-exec` turns a reader into a writer. */
export function shellMatches(pattern: ShellPattern, words: string[]): boolean {
  const allows = (word: string) =>
    word.startsWith("-")
      ? pattern.options.some((option) =>
          option.endsWith("=*") ? word.startsWith(option.slice(0, -1)) : isWord(option, word),
        )
      : pattern.operands;
  return startsWith(words, pattern) && words.slice(pattern.words.length).every(allows);
}
