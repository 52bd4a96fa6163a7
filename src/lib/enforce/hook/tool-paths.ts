import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { isObject, type JsonObject } from "../../base/json-values.ts";
import { type KnownTool, knownTool, namedPaths, textsIn } from "../../skills/known-tools.ts";
import { pathsOfCommand } from "./command-paths.ts";
import type { PathUse } from "./protected-paths.ts";

const PATH_ARGUMENT = /path|file|dir|folder|root|cwd|^(source|src|dest|destination|target)s?$/i;
const TEXT_ARGUMENT = /content|text|string|new_?source|pattern|glob|query|prompt|description|body|message/i;

/** MCP tools whose names say that they take in a whole tree. */
const RECURSIVE_TOOL = /^mcp__.+__.*(search|grep|find|glob|tree|copy|move|zip|archive)/i;

/** A command of plain words needs no parser, which takes time to load. */
const PLAIN_COMMAND = /^[\w ./-]*$/;

/** Every string in a tool's arguments, with the name of the argument that holds it. */
function* stringsIn(value: unknown, name = ""): Generator<[name: string, text: string]> {
  if (typeof value === "string") yield [name, value];
  else if (Array.isArray(value)) for (const item of value) yield* stringsIn(item, name);
  else if (isObject(value)) for (const [key, member] of Object.entries(value)) yield* stringsIn(member, key);
}

const isPath = (name: string, text: string): boolean =>
  PATH_ARGUMENT.test(name) || (!TEXT_ARGUMENT.test(name) && /^(~?\/|\.\.?\/|file:).*$/.test(text));

/** As tools read a path: trimmed, with `~` for the user's folder, or as a file URL. */
function expand(text: string): string {
  const path = text.trim();
  const url = URL.parse(path);
  if (url?.protocol === "file:") return fileURLToPath(url);
  return path.replace(/^~(?=$|[\\/])/, () => homedir());
}

const within = (folder: string, path: string): string => (isAbsolute(path) ? path : `${folder}/${path}`);

/** The folder that a glob searches: its text up to the first wildcard, and one up for each `..` after it. */
function globRoot(folder: string, glob: string): string {
  const pattern = expand(glob);
  // Each choice of a leading `{a,b}` starts a path of its own.
  if (/^\{([^}]*,)?[/~]/.test(pattern)) return "/";
  const wildcard = pattern.search(/[*?[{]/);
  const fixed = wildcard < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf("/", wildcard) + 1);
  const climbs = pattern.slice(fixed.length).match(/(?<=[/{,])\.\.(?=$|[/},])/g) ?? [];
  return within(folder, fixed + climbs.join("/"));
}

function searchRoots(known: KnownTool, input: JsonObject): string[] {
  const named = namedPaths(known, input).map(expand);
  const folders = named.length > 0 ? named : ["."];
  const globs = textsIn(input, known.globs);
  return globs.length > 0
    ? folders.flatMap((folder) => globs.map((glob) => globRoot(folder, glob)))
    : folders;
}

async function pathsOfShell(command: string, cwd: string): Promise<PathUse[]> {
  if (PLAIN_COMMAND.test(command)) return pathsOfCommand(command.split(" ").filter(Boolean), cwd);
  return (await import("./script-paths.ts")).pathsOfScript(command, cwd);
}

/** The paths that a tool call names. Arguments that the table of known tools lacks are judged by their looks. */
export async function pathsOfToolCall(
  tool: string,
  input: JsonObject,
  startingCwd: string,
): Promise<PathUse[]> {
  const known = knownTool(tool);
  const [folder] = textsIn(input, known?.folder ? [known.folder] : []);
  const cwd = folder ? within(startingCwd, expand(folder)) : startingCwd;
  const isRecursive = known ? known.does === "search" : RECURSIVE_TOOL.test(tool);
  const depth = isRecursive ? Number.POSITIVE_INFINITY : 0;
  const named = !known ? [] : isRecursive ? searchRoots(known, input) : namedPaths(known, input).map(expand);
  const uses: PathUse[][] = [named.map((path) => ({ path, cwd, depth }))];
  const inTable = new Set([known?.folder, known?.paths, known?.globs, known?.patches].flat());
  for (const [name, text] of stringsIn(input)) {
    if (inTable.has(name)) continue;
    if (name === "command") uses.push(await pathsOfShell(text, cwd));
    else if (isPath(name, text)) uses.push([{ path: expand(text), cwd, depth }]);
  }
  return uses.flat();
}
