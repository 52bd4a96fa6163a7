// What a sandbox sees of the file system. It is built from a list of what is shown.
import { hash } from "node:crypto";
import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { PRIVATE_FOLDERS, SYSTEM_FOLDERS } from "./bubblewrap.ts";
import { isProgram } from "./find-program.ts";
import { isShown, isWithin, type Mount, mountAt, pinned, type ShownMount } from "./mounts.ts";
import { CREDENTIAL_FILES, outturnFiles, programPaths } from "./programs.ts";

export interface ViewRequest {
  /** The working folder comes first. These and `readable` come from `checkWritable` and `checkReadable`. */
  writable: string[];
  readable: string[];
  program: string;
  /** The folder that stands in for the home. */
  privateHome: ShownMount;
  /** They go over the rest. */
  extra: Mount[];
  /** Hidden wherever they would be seen. */
  hidden: string[];
  /** Where writable copies are kept, outside the private home. */
  copies: string;
}

export const realHome = (): string => (existsSync(homedir()) ? realpathSync(homedir()) : homedir());

/** Whether a link on the way lies where a run could write: in this folder, or in any folder of the home. */
function mayBePlanted(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  const realParent = realpathSync(parent);
  const isInProject = isWithin(realParent, process.cwd()) || isWithin(dirname(realParent), realHome());
  return (isInProject && lstatSync(path).isSymbolicLink()) || mayBePlanted(parent);
}

export function checkReadable(given: string, flag: string, hidden: string[]): string {
  const path = resolve(given.replace(/^~(?=$|\/)/, homedir));
  if (!existsSync(path))
    throw new Refusal("invalid_input", `${path} does not exist. Make it, or leave out ${flag}.`);
  const real = realpathSync(path);
  if (mayBePlanted(path))
    throw new Refusal(
      "invalid_input",
      `${path} leads through a link to ${real}, and an agent could have made that link. If you mean that place, give its own path to ${flag}.`,
    );
  if (hidden.some((place) => isWithin(real, place)))
    throw new Refusal(
      "forbidden",
      `${real} holds Outturn's keys or data, so no sandbox may see it. Use another folder.`,
    );
  return real;
}

export function checkWritable(given: string, flag: string, hidden: string[]): string {
  const path = checkReadable(given, flag, hidden);
  if (!isWithin(realHome(), path) && !PRIVATE_FOLDERS.includes(path)) return path;
  const what = PRIVATE_FOLDERS.includes(path) ? "the temporary files of other programs" : "your home";
  throw new Refusal(
    "invalid_input",
    `${path} holds ${what}, so an agent cannot be given it. Use a project's own folder.`,
  );
}

const isInSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));

/** Each path is shown at its real place, and also under its own name if a link leads there. */
function readOnly(paths: string[], isVisible: (path: string) => boolean): ShownMount[] {
  const mounts: ShownMount[] = [];
  const add = (path: string, source: string) => {
    if (!isVisible(path) && !mounts.some((mount) => isWithin(path, mount.path)))
      mounts.push({ access: "read", path, source });
  };
  for (const path of [...new Set(paths)].filter((each) => existsSync(each)).sort()) {
    const real = realpathSync(path);
    if (isWithin(realHome(), real)) continue;
    add(real, real);
    add(path, real);
  }
  return mounts;
}

/** pyenv and its kind write to their shims after each install, and fail the install if they cannot. */
function withOwnShims(mount: ShownMount, copies: string): ShownMount {
  if (basename(mount.path) !== "shims" || process.platform !== "linux") return mount;
  const original = mount.source ?? mount.path;
  const source = join(copies, hash("sha256", `${original} ${statSync(original).mtimeMs}`).slice(0, 16));
  if (!existsSync(source)) cpSync(original, source, { recursive: true, verbatimSymlinks: true });
  return { access: "write", path: mount.path, source };
}

/** A read-only mount does not close a socket. */
function hostSockets(folders: string[]): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  // One that was bound by a relative path is listed that way.
  const names = table.matchAll(/^(?:\S+ +){7}([^@\n].*)/gm).map(([, name = ""]) => name);
  const paths = new Set(names.flatMap((name) => folders.map((folder) => resolve(folder, name))));
  return [...paths].flatMap((path) => {
    try {
      return statSync(path).isSocket() ? realpathSync(path) : [];
    } catch {
      return [];
    }
  });
}

/** Root can read the system's own secrets, such as /etc/shadow and the host's SSH keys. */
function rootOnlyFiles(folder = "/etc", depth = 2): string[] {
  if (process.getuid?.() !== 0) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [];
    if ((lstatSync(path).mode & 0o004) === 0) return path;
    return entry.isDirectory() && depth > 1 ? rootOnlyFiles(path, depth - 1) : [];
  });
}

function hiding(places: string[], mounts: Mount[], privateHome: Mount): Mount[] {
  const system = SYSTEM_FOLDERS.map((path): Mount => ({ access: "read", path }));
  const outermost = places.filter(
    (place) => !places.some((other) => other !== place && isWithin(place, other)),
  );
  const shown = [...system, ...mounts].filter(isShown);
  return [...new Set(outermost)].flatMap((place) =>
    shown.flatMap((mount): Mount[] => {
      const source = mount.source ?? mount.path;
      if (mount === privateHome || !isWithin(place, source) || place === source) return [];
      const path = join(mount.path, relative(source, place));
      if (mountAt([...system, ...mounts], path) !== mount) return [];
      return [...(mount.access === "write" ? pinned(path, mount.path) : []), { access: "none", path }];
    }),
  );
}

/** An earlier run could leave a link, or the wrong kind of file, where a mount goes in the private home. */
function clearMountPoints(mounts: Mount[], home: ShownMount): void {
  const root = home.source ?? home.path;
  mkdirSync(root, { recursive: true, mode: 0o700 });
  chmodSync(root, 0o700);
  for (const mount of mounts) {
    if (mount.path === home.path || mountAt(mounts, dirname(mount.path)) !== home) continue;
    const names = relative(home.path, mount.path).split(sep);
    for (const depth of names.keys()) {
      const path = join(root, ...names.slice(0, depth + 1));
      const stat = lstatSync(path, { throwIfNoEntry: false });
      const needsFolder =
        depth < names.length - 1 || !isShown(mount) || statSync(mount.source ?? mount.path).isDirectory();
      if (stat?.isDirectory()) chmodSync(path, 0o700);
      if (stat && !(needsFolder ? stat.isDirectory() : stat.isFile()))
        renameSync(path, `${path}.moved-${Date.now()}`);
    }
  }
}

export function buildView({
  writable,
  readable,
  program,
  privateHome,
  extra,
  hidden,
  copies,
}: ViewRequest): Mount[] {
  const isWritable = (path: string) => writable.some((folder) => isWithin(path, folder));
  const isHidden = (path: string) => hidden.some((place) => isWithin(path, place));
  const isVisible = (path: string) =>
    isInSystem(path) || isWritable(path) || readable.some((folder) => isWithin(path, folder));
  const ownFiles = outturnFiles();
  const programs = readOnly([...programPaths(program, isWritable), ...ownFiles], isVisible)
    .filter(({ path, source = path }) => !isHidden(source))
    .map((mount) => withOwnShims(mount, copies));
  const credentials = programs
    .flatMap(({ path, source = path }) => CREDENTIAL_FILES.map((name) => join(source, name)))
    .filter((path) => existsSync(path) && lstatSync(path).isFile() && !isProgram(path));
  const mounts: Mount[] = [
    privateHome,
    ...programs,
    ...readable.filter((path) => !isWritable(path)).map((path): Mount => ({ access: "read", path })),
    ...writable.map((path): Mount => ({ access: "write", path })),
    ...ownFiles.flatMap((path): Mount[] => {
      const folder = writable.find((each) => isWithin(path, each));
      return folder ? [...pinned(path, folder), { access: "read", path }] : [];
    }),
    ...extra,
  ];
  // Work that is put beside the project must fail, and not vanish into the private home.
  const beside = dirname(writable[0] ?? "/");
  const isPlainFolder = beside !== privateHome.path && !beside.includes("/.", privateHome.path.length);
  if (isPlainFolder && mountAt(mounts, beside) === privateHome) mounts.push({ access: "none", path: beside });
  clearMountPoints(mounts, privateHome);
  const isNamed = (path: string) => readable.includes(path);
  const secrets = [
    ...hidden,
    ...hostSockets([...writable, ...readable]),
    ...credentials,
    ...rootOnlyFiles().filter((path) => !isNamed(path)),
  ];
  return [...mounts, ...hiding(secrets, mounts, privateHome)];
}
