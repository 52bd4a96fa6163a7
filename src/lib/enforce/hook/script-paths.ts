import { globSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import { type Assignment, type Command, parse, type SyntaxNode, type Word, type WordPart } from "unbash";
import { pathsOfCommand, STANDARD_STREAM } from "./command-paths.ts";
import type { PathUse } from "./protected-paths.ts";

/** The state of the shell as a script runs. */
interface Shell {
  cwd: string;
  /** What `popd` goes back to. */
  earlierFolders: string[];
  variables: Record<string, string | undefined>;
}

const SUBSHELLS = new Set(["Subshell", "CommandExpansion", "ProcessSubstitution"]);
const WILDCARDS = new Set(["Glob", "ExtendedGlob", "BraceExpansion"]);

/** What cannot be known before the script runs stays as it was written. */
function expandPart(part: WordPart, shell: Shell): string {
  if (part.type === "DoubleQuoted") return part.parts.map((inner) => expandPart(inner, shell)).join("");
  if (part.type !== "SimpleExpansion" && part.type !== "ParameterExpansion")
    return "value" in part ? part.value : part.text;
  const name = part.type === "SimpleExpansion" ? part.text.slice(1) : part.parameter;
  const value = name === "PWD" ? shell.cwd : shell.variables[name];
  return typeof value === "string" ? value : part.text;
}

function expandTilde(word: Word, value: string, { variables }: Shell): string {
  if (!/^([\w-]+=)?~/.test(word.text)) return value;
  return value.replace(/~([\w.-]*)(?=$|\/)/, (text, user) =>
    user === "" || user === variables.USER ? (variables.HOME ?? homedir()) : text,
  );
}

/** The words that one word becomes. */
function expand(word: Word | Assignment, shell: Shell): string[] {
  if (word.type === "Assignment")
    return word.value.type === "Word" ? expand(word.value, shell).map((text) => `${word.name}=${text}`) : [];
  const text = expandTilde(
    word,
    word.parts?.map((part) => expandPart(part, shell)).join("") ?? word.value,
    shell,
  );
  if (!word.parts?.some(({ type }) => WILDCARDS.has(type))) return [text];
  // `**` could walk a whole disk, so it is matched as one level, as Bash does by default.
  const matches = globSync(text.replace(/\*{2,}/g, "*"), { cwd: shell.cwd });
  return matches.length > 0 ? matches : [text];
}

function* pathsOfSimpleCommand(command: Command, shell: Shell): Generator<PathUse> {
  const words = [...(command.name ? [command.name] : []), ...command.args].flatMap((word) =>
    expand(word, shell),
  );
  for (const node of [...command.prefix, ...command.args]) {
    if (node.type === "Assignment" && node.value.type === "Word")
      shell.variables[node.name] = expand(node.value, shell)[0];
  }
  yield* pathsOfCommand(words, shell.cwd);
  const [program = "", ...args] = words;
  if (program === "cd" || program === "pushd") {
    const target = args.find((arg) => !/^-./.test(arg)) ?? shell.variables.HOME ?? homedir();
    if (program === "pushd") shell.earlierFolders.push(shell.cwd);
    shell.cwd = isAbsolute(target) ? target : `${shell.cwd}/${target}`;
  } else if (program === "popd" && args.length === 0) shell.cwd = shell.earlierFolders.pop() ?? shell.cwd;
  else if (program === "eval") yield* pathsUnder(parse(args.join(" ")), shell);
  else if (/^(ba|z|da)?sh$/.test(basename(program))) {
    const script = args.find((_, index) => /^-\w*c$/.test(args[index - 1] ?? ""));
    if (script) yield* pathsUnder(parse(script), structuredClone(shell));
  }
}

function* pathsUnder(value: unknown, outer: Shell): Generator<PathUse> {
  if (typeof value !== "object" || value === null) return;
  const node = value as SyntaxNode & { toJSON?(): object };
  const shell = SUBSHELLS.has(node.type) ? structuredClone(outer) : outer;
  // The parser computes some members lazily, and toJSON includes them all.
  for (const child of Object.values(node.toJSON?.() ?? node)) yield* pathsUnder(child, shell);
  if (node.type === "Command") yield* pathsOfSimpleCommand(node, shell);
  const named = node.type === "Redirect" ? [node.target] : node.type === "For" ? node.wordlist : [];
  for (const path of named?.flatMap((word) => (word ? expand(word, shell) : [])) ?? [])
    if (!STANDARD_STREAM.test(path)) yield { path, cwd: shell.cwd };
}

/**
 * The paths that a shell script names, as far as they can be known before it runs. A path that it
 * computes is missed, but only commands of fixed words can be a read (see `literalCommands`), so
 * a person sees such a script first.
 */
export const pathsOfScript = (script: string, cwd: string): PathUse[] => [
  ...pathsUnder(parse(script), { cwd, earlierFolders: [], variables: { ...process.env } }),
];
