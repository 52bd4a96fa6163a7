// The programs on PATH that lie outside the system's folders, with what they need to run.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { IS_BUILT, PACKAGE_ROOT } from "../../files/package-paths.ts";
import { foldersOnPath, isProgram } from "./find-program.ts";
import { isWithin } from "./mounts.ts";

/** What an installation keeps beside its `bin`. Settings and credentials are not among these. */
const INSTALLED_PARTS = [
  ...[
    "bin",
    "sbin",
    "shims",
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "ssl",
    "conf",
    "boot",
    "release",
  ],
  ...["versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", "pyvenv.cfg", "tools/image"],
];

/** Go compiles its own library from source. */
const GO_PARTS = ["go.env", "VERSION", "src", "pkg"];

const MAX_LINKS = 16;

/** Folders that hold much else beside their `bin`. */
const isSharedPrefix = (folder: string): boolean =>
  isWithin(homedir(), folder) || folder === join(homedir(), ".local") || dirname(folder) === "/";

/** A virtual environment is an installation too, and an earlier run could have planted a link in it. */
const staysWithin = (path: string, prefix: string): boolean =>
  existsSync(path) &&
  ((dirname(prefix) === homedir() && basename(prefix).startsWith(".")) ||
    isWithin(realpathSync(path), realpathSync(prefix)));

/** A project's virtual environment links to one of these, which need not be on PATH. */
const INTERPRETER_STORES = [".pyenv/versions", ".local/share/uv/python"];

/** Files in a program's folders that are known to hold logins. */
export const CREDENTIAL_FILES = [
  ".env",
  ".netrc",
  ".npmrc",
  "settings.xml",
  "credentials",
  "credentials.json",
  "credentials.toml",
];

function installationOf(folder: string): string[] {
  if (!/^(s?bin|shims)$/.test(basename(folder))) return [folder];
  const prefix = dirname(folder);
  if (prefix === join(homedir(), ".local")) return [folder, join(prefix, "lib")];
  if (isSharedPrefix(prefix)) return [folder];
  const parts = [...INSTALLED_PARTS, ...(existsSync(join(prefix, "go.env")) ? GO_PARTS : [])];
  const { RUSTUP_HOME = join(homedir(), ".rustup") } = process.env;
  return [
    ...parts.map((part) => join(prefix, part)).filter((path) => staysWithin(path, prefix)),
    ...(existsSync(join(folder, "rustup")) ? [RUSTUP_HOME] : []),
    ...(basename(folder) === "shims" ? [join(homedir(), ".tool-versions")] : []),
  ];
}

/** What the file that a link leads to needs: its packages, or its installation, or nothing but itself. */
function surroundingsOf(file: string): string[] {
  const packages = /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
  if (packages) return [packages];
  return /^(s?bin|shims)$/.test(basename(dirname(file))) ? installationOf(dirname(file)) : [file];
}

/** A link that passes through a writable folder is not followed, since an agent could point it anywhere. */
function neededBy(program: string, isWritable: (path: string) => boolean): string[] {
  const needed: string[] = [];
  for (let [path, links] = [program, 0]; links < MAX_LINKS && isProgram(path); links += 1) {
    if (isWritable(path) || isWritable(realpathSync(dirname(path)))) break;
    if (links > 0) needed.push(...surroundingsOf(path));
    if (!lstatSync(path).isSymbolicLink()) break;
    path = resolve(realpathSync(dirname(path)), readlinkSync(path));
  }
  return needed;
}

function linksIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

/** Hooks and `mcp proxy` run inside, and no agent may change the Outturn that runs outside. */
export const outturnFiles = (): string[] =>
  ["bin", "package.json", ...(IS_BUILT ? ["dist"] : ["src", "node_modules"])].map((name) =>
    join(PACKAGE_ROOT, name),
  );

/** `command` is the program that was named, where it was found. Some of the paths may not exist. */
export function programPaths(command: string, isWritable: (path: string) => boolean): string[] {
  const folders = [...new Set(foldersOnPath().map((folder) => resolve(folder)))].filter(
    (folder) =>
      !/^\/(usr\/)?s?bin$/.test(folder) &&
      !isWritable(folder) &&
      !isSharedPrefix(folder) &&
      existsSync(folder) &&
      !isWritable(realpathSync(folder)) &&
      // A project's folder of programs may have been swapped for a link in an earlier run.
      basename(realpathSync(folder)) === basename(folder),
  );
  const programs = [command, process.execPath, ...folders.flatMap(linksIn)];
  return [
    ...folders.flatMap(installationOf),
    ...INTERPRETER_STORES.map((store) => join(homedir(), store)),
    ...surroundingsOf(process.execPath),
    ...(isWritable(command) ? [] : [command]),
    ...programs.flatMap((program) => neededBy(program, isWritable)),
  ];
}
