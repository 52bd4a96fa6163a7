import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import { isObject, type JsonObject, textOf } from "../../base/json-values.ts";
import { pathsOfCommand } from "./command-paths.ts";
import type { PathUse } from "./protected-paths.ts";

const PATH_ARGUMENT = /path|file|dir|folder|root|cwd|^(source|src|dest|destination|target)s?$/i;
const TEXT_ARGUMENT = /content|text|string|new_?source|pattern|glob|query|prompt|description|body|message/i;

/** Grep, Glob, and MCP tools whose names say that they take in a whole tree. */
const RECURSIVE_TOOL = /^(Grep|Glob)$|^mcp__.+__.*(search|grep|find|glob|tree|copy|move|zip|archive)/i;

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

/** The folder that a Glob call searches: its path, and then its pattern up to the first wildcard. */
function globRoot({ path, pattern }: JsonObject): string {
  const fixed = expand(textOf(pattern)).replace(/[^/]*[*?[{].*/s, "");
  return fixed.startsWith("/") ? fixed : `${expand(textOf(path)) || "."}/${fixed}`;
}

async function pathsOfShell(command: string, cwd: string): Promise<PathUse[]> {
  if (PLAIN_COMMAND.test(command)) return pathsOfCommand(command.split(" ").filter(Boolean), cwd);
  return (await import("./script-paths.ts")).pathsOfScript(command, cwd);
}

/** The paths that a tool call names. */
export async function pathsOfToolCall(tool: string, input: JsonObject, cwd: string): Promise<PathUse[]> {
  const depth = RECURSIVE_TOOL.test(tool) ? Number.POSITIVE_INFINITY : 0;
  if (tool === "Glob") return [{ path: globRoot(input), cwd, depth }];
  if (tool === "Grep" || tool === "LS") return [{ path: expand(textOf(input.path)), cwd, depth }];
  const uses: PathUse[][] = [];
  for (const [name, text] of stringsIn(input)) {
    if (name === "command") uses.push(await pathsOfShell(text, cwd));
    else if (isPath(name, text)) uses.push([{ path: expand(text), cwd, depth }]);
  }
  return uses.flat();
}
