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
  /^(colou?r|json|recursive|hidden|follow|files(-with.*)?|count|line-number|(ignore|smart)-case|fixed-strings|(word|extended|perl)-regexp|(invert-match|only-matching)|no-.*)$/;

/** Long options of grep and ripgrep that take a value. */
const SEARCH_VALUE_OPTIONS = [
  ...["type", "type-not", "glob", "iglob", "include", "exclude", "exclude-dir", "sort", "replace"],
  ...["context", "after-context", "before-context", "max-count", "max-depth", "max-columns"],
];

const has = (args: string[], option: RegExp): boolean => args.some((arg) => option.test(arg));
const operandsOf = (args: string[]): string[] => {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.filter((arg, index) => index > end || !arg.startsWith("-"));
};
const orCwd = (paths: string[]): string[] => (paths.length > 0 ? paths : ["."]);

/** Tells a search's pattern from its paths. `valueOptions` are this program's own that take a value. */
function readSearch(args: string[], valueOptions: string[]): Required<Pick<ArgumentUse, "paths" | "trees">> {
  const options = Object.fromEntries(
    [...valueOptions, ...SEARCH_VALUE_OPTIONS].map((name) => [name, { type: "string" as const }]),
  );
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const flags = tokens.filter((token) => token.kind === "option");
  const operands = tokens.filter((token) => token.kind === "positional");
  const isUnsure = flags.some(
    ({ rawName, name, value }) =>
      rawName.startsWith("--") && value === undefined && !SEARCH_SWITCH.test(name),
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
  const { paths, trees } = readSearch(args, [..."efmABCdD"]);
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
  const isMessage = (index: number) => args[0] === "commit" && /^-[aqsnv]*m$/.test(args[index - 1] ?? "");
  const paths = args.filter((arg, index) => !isMessage(index) && !/^--(grep|author|message)=/.test(arg));
  const isOutsideIndex = has(args, /^--(no-index|untracked)/);
  if (args[0] === "grep" || (args.includes("grep") && isOutsideIndex)) {
    const search = readSearch(args.slice(args.indexOf("grep") + 1), [..."efmABC"]);
    return isOutsideIndex ? search : { paths: search.paths };
  }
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

function copiesLocally(args: string[]): ArgumentUse {
  const at = args.findIndex((arg) => /^-[a-zA-RT-Z]*t|^--target/.test(arg));
  if (at < 0) return copies(args);
  const isSeparate = /^-[a-su-zA-Z]*t$|^--target[^=]*$/.test(args[at] ?? "");
  return readsTrees(args.filter((_, index) => !isSeparate || index !== at + 1));
}

function tree(args: string[]): ArgumentUse {
  const depth = Number(args[args.lastIndexOf("-L") + 1]);
  const hasDepth = args.includes("-L") && depth > 0 && !has(args, /^-\w*R/);
  return { trees: orCwd(operandsOf(args)), followsLinks: has(args, /^-\w*l/), ...(hasDepth && { depth }) };
}

/** `-C FOLDER` moves the operands after it. */
function tar(args: string[]): ArgumentUse {
  if (!has(args, /^-[a-zA-Z]*c|^--create/) && !/^[a-zA-Z]*c/.test(args[0] ?? "")) return {};
  let folder = ".";
  const moved = args.flatMap((arg, index) => {
    if (/^(-C|--directory)$/.test(args[index - 1] ?? "")) folder = isAbsolute(arg) ? arg : `${folder}/${arg}`;
    else return isAbsolute(arg) || arg.startsWith("-") ? arg : `${folder}/${arg}`;
    return [];
  });
  return { ...readsTrees(moved), paths: [...args, ...moved] };
}

/** A script given inline names its files in quotes. */
const interprets = (args: string[]): ArgumentUse => ({
  paths: [...args, ...args.flatMap((arg) => arg.match(/(?<=["'`])\/[^"'`\n]+/g) ?? [])],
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
    rg: (args: string[]) => ({ ...readsTrees(args), ...readSearch(args, [..."efgmtTABCdEjMr", "color"]) }),
    ag: otherSearch,
    ack: otherSearch,
    fd: otherSearch,
    find,
    git,
    ls: (args: string[]) => (has(args, /^-\w*R|^--rec/) ? readsTrees(args) : {}),
    tree,
    du: readsTrees,
    diff: (args: string[]) => ({ trees: operandsOf(args), followsLinks: true }),
    zip: (args: string[]) => ({ trees: operandsOf(args), followsLinks: true }),
    tar,
    ...Object.fromEntries(
      ["python", "python3", "node", "ruby", "perl", "php"].map((name) => [name, interprets]),
    ),
    cp: copiesLocally,
    mv: copiesLocally,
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
