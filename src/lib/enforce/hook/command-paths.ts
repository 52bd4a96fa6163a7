import { basename, isAbsolute } from "node:path";
import { parseArgs } from "node:util";
import type { PathUse } from "./protected-paths.ts";

/** What a program does with its arguments. */
interface ArgumentUse {
  /** The arguments that may name a file. By default, all of them. */
  paths?: string[];
  /** The folders that it reads recursively, down to `depth` if that is set. */
  trees?: string[];
  depth?: number;
  followsLinks?: boolean;
}

/** These run the command that follows their own options. */
const WRAPPERS = /^(sudo|doas|env|command|builtin|exec|time|nice|nohup|timeout|stdbuf|xargs)$/;

/** Links into /proc on Linux, but only to the program's own streams. */
export const STANDARD_STREAM = /^\/dev\/(stdin|stdout|stderr|fd\/\d+)$/;

/** Long options of grep and ripgrep that take no value. After another, a word may be a value or a path. */
const SEARCH_SWITCH =
  /^(recursive|hidden|follow|files(-with.*)?|count|line-number|(ignore|smart)-case|fixed-strings|(word|extended|perl)-regexp|(invert-match|only-matching)|no-.*)$/;

const has = (args: string[], option: RegExp): boolean => args.some((arg) => option.test(arg));
const operandsOf = (args: string[]): string[] => {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.filter((arg, index) => index > end || !arg.startsWith("-"));
};
const orCwd = (paths: string[]): string[] => (paths.length > 0 ? paths : ["."]);

/** Tells a search's pattern from its paths. `valueLetters` are the short options that take a value. */
function readSearch(args: string[], valueLetters: string): Required<Pick<ArgumentUse, "paths" | "trees">> {
  const options = Object.fromEntries(
    [...valueLetters].map((letter) => [letter, { type: "string" as const }]),
  );
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const flags = tokens.filter((token) => token.kind === "option");
  const operands = tokens.filter((token) => token.kind === "positional");
  const isUnsure = flags.some(
    ({ rawName, name, inlineValue }) => rawName.startsWith("--") && !inlineValue && !SEARCH_SWITCH.test(name),
  );
  if (isUnsure) return { paths: args, trees: [".", ...operands.map(({ value }) => value)] };
  const hasPatternOption = flags.some(({ name }) => /^(e|f|reg.*|file|files)$/.test(name));
  const pattern = hasPatternOption
    ? flags.find(({ name, index }) => name === "e" && index < (operands[0]?.index ?? args.length))
    : operands.shift();
  const patternAt = pattern && pattern.index + (pattern.kind === "option" && !pattern.inlineValue ? 1 : 0);
  return {
    paths: args.filter((arg, index) => index !== patternAt || arg.startsWith("-")),
    trees: orCwd(operands.map(({ value }) => value)),
  };
}

function grep(args: string[]): ArgumentUse {
  const { paths, trees } = readSearch(args, "efmABCdD");
  const isRecursive = has(args, /^-\w*[rRd]|^--(rec|der|di)/);
  return { paths, trees: isRecursive ? trees : [], followsLinks: has(args, /^-\w*[RS]|^--der/) };
}

function find(args: string[]): ArgumentUse {
  const rest = args.filter((arg) => !/^-([HLPEXdsx]+|O\d|-)$/.test(arg));
  const end = rest.findIndex((arg) => /^-.|^[(!]$/.test(arg));
  const depths = args.filter((_, index) => args[index - 1] === "-maxdepth").map(Number);
  return {
    trees: orCwd(end < 0 ? rest : rest.slice(0, end)),
    depth: Math.max(0, ...depths) || Number.POSITIVE_INFINITY,
    followsLinks: has(args, /^-([HPEXdsx]*L[HLPEXdsx]*|follow)$/),
  };
}

function git(args: string[]): ArgumentUse {
  const paths = args.filter((_, index) => !(args[0] === "commit" && /^-a?m$/.test(args[index - 1] ?? "")));
  if (args.includes("grep") && has(args, /^--(no-index|untracked)/))
    return readSearch(args.slice(args.indexOf("grep") + 1), "efmABC");
  // Given two paths, one of them outside a repository, `git diff` compares them as --no-index does.
  const compared = args.includes("diff") ? operandsOf(args.slice(args.indexOf("diff") + 1)) : [];
  return { paths, trees: compared.length > 1 ? compared : [] };
}

const readsTrees = (args: string[]): ArgumentUse => ({
  trees: orCwd(operandsOf(args)),
  followsLinks: has(args, /^-[a-zA-Z]*L|^--(follow|dereference|copy-links)/),
});

/** The last operand is where the copy goes. */
const copies = (args: string[]): ArgumentUse => ({
  ...readsTrees(args),
  trees: operandsOf(args).slice(0, -1),
});

/** Searches whose first operand is a pattern, unless options make that unclear. */
const otherSearch = (args: string[]): ArgumentUse => ({
  ...readsTrees(args),
  trees: operandsOf(args).length > 1 && !has(args, /^-/) ? args.slice(1) : [".", ...operandsOf(args)],
});

const PROGRAMS = new Map<string, (args: string[]) => ArgumentUse>(
  Object.entries({
    grep,
    egrep: grep,
    fgrep: grep,
    rg: (args: string[]) => ({ ...readsTrees(args), ...readSearch(args, "efgmtTABCdEjMr") }),
    ag: otherSearch,
    ack: otherSearch,
    fd: otherSearch,
    find,
    git,
    ls: (args: string[]) => (has(args, /^-\w*R|^--rec/) ? readsTrees(args) : {}),
    tree: readsTrees,
    du: readsTrees,
    diff: (args: string[]) => ({ trees: operandsOf(args), followsLinks: true }),
    zip: (args: string[]) => ({ trees: operandsOf(args), followsLinks: true }),
    tar: (args: string[]) => (/^-?[a-zA-Z]*c|^--create/.test(args[0] ?? "") ? readsTrees(args) : {}),
    cp: copies,
    mv: copies,
    scp: copies,
    rsync: copies,
    echo: () => ({ paths: [] }),
    printf: () => ({ paths: [] }),
  }),
);

/** An argument as a path, and the paths that it may carry: `--file=PATH`, `if=PATH`, `-fPATH`, `@PATH`. */
function pathsInArgument(arg: string): string[] {
  const letters = /^-\w{1,16}/.exec(arg)?.[0].slice(1) ?? "";
  const attached = [...letters].map((_, index) => arg.slice(index + 2));
  return [arg, ...attached, /^(?:[\w.-]+=@?|@|file:\/\/)(.+)/s.exec(arg)?.[1] ?? ""].filter(Boolean);
}

/** The paths that one command names, given its words as the shell would pass them. */
export function pathsOfCommand(words: string[], startingCwd: string): PathUse[] {
  const names = words.map((word) => basename(word));
  const wrapped = WRAPPERS.test(names[0] ?? "") ? names.findIndex((name) => PROGRAMS.has(name)) : 0;
  const start = Math.max(wrapped, 0);
  const args = words.slice(start + 1);
  let cwd = startingCwd;
  for (let at = 0; names[start] === "git" && /^-/.test(args[at] ?? ""); at += 1) {
    const [option, value = ""] = args.slice(at);
    if (option === "-C") cwd = isAbsolute(value) ? value : `${cwd}/${value}`;
    if (option === "-C" || option === "-c") at += 1;
  }
  const { paths = args, trees = [], ...search } = PROGRAMS.get(names[start] ?? "")?.(args) ?? {};
  const named = [".", ...words.slice(0, start + 1), ...paths].flatMap(pathsInArgument);
  return [
    ...named.map((path) => ({ path, cwd })),
    ...trees.map((path) => ({ path, cwd, depth: Number.POSITIVE_INFINITY, ...search })),
  ].filter(({ path }) => !STANDARD_STREAM.test(path));
}
