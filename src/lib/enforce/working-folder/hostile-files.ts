// Files in folders that an agent writes, perhaps at this moment. Paths are real, so any link on the way is refused.
import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { systemCodeOf } from "../../base/errors.ts";

/** A Buffer holds a path that is not valid UTF-8. */
export type Path = string | Buffer;

const HAS_PROC = process.platform === "linux";
/** Linux's O_PATH, which opens a folder whatever its mode. Node does not name it. */
const O_PATH = 0o10000000;
const SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin";
const MAX_TEXT_BYTES = 16 * 1024 * 1024;

/** Undefined where the file is missing, or is not what it was a moment ago. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (systemCodeOf(error)) return undefined;
    throw error;
  }
}

export const statOf = (path: Path) => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

/** Node replaces bytes that are not UTF-8, and the text then names another file than git would open. */
export const isExact = (text: string): boolean => !text.includes("\ufffd");

export function realPathOf(path: string): string | undefined {
  const real = attempt(() => realpathSync.native(path));
  return real && isExact(real) ? real : undefined;
}

/** It survives a rename, and differs for a new file that is given a used inode. */
export function identityOf(path: Path): string | undefined {
  const stat = attempt(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  return stat && `${stat.ino}:${stat.birthtimeNs}`;
}

/** Gives `work` a path that stays this folder, even if a link takes its place meanwhile. */
function inFolder<Result>(folder: Path, work: (held: string, descriptor: number) => Result): Result {
  const descriptor = openSync(folder, (HAS_PROC ? O_PATH : constants.O_RDONLY) | constants.O_DIRECTORY);
  try {
    const held = HAS_PROC ? `/proc/self/fd/${descriptor}` : String(folder);
    const actual = HAS_PROC ? readlinkSync(held, "buffer") : realpathSync.native(held, "buffer");
    if (!actual.equals(Buffer.from(folder)))
      throw Object.assign(new Error(`${folder} leads through a link`), { code: "ELOOP" });
    return work(held, descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Gives the owner back the use of a folder, since a mode must not hide or hold anything. */
export function unlock(folder: Path): void {
  attempt(() =>
    inFolder(folder, (held) => {
      const { mode } = statSync(held);
      if ((mode & 0o700) !== 0o700) chmodSync(held, mode | 0o700);
    }),
  );
}

export const entriesOf = (folder: string) =>
  attempt(() => inFolder(folder, (held) => readdirSync(held, { withFileTypes: true }))) ?? [];

export const namesIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => name);

/** Opens only a regular file. The caller closes it. */
export function openPlain(path: string): number | undefined {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = attempt(() => inFolder(dirname(path), (held) => openSync(join(held, basename(path)), flags)));
  if (file === undefined || fstatSync(file).isFile()) return file;
  closeSync(file);
  return undefined;
}

export function readPlain(path: string, maxBytes = MAX_TEXT_BYTES): Buffer | undefined {
  const file = openPlain(path);
  if (file === undefined) return undefined;
  try {
    return fstatSync(file).size <= maxBytes ? readFileSync(file) : undefined;
  } finally {
    closeSync(file);
  }
}

export const readText = (path: string): string | undefined => readPlain(path)?.toString();

export function writePlain(path: string, content: string | Buffer, mode = 0o666): void {
  unlock(dirname(path));
  inFolder(dirname(path), (held) => {
    const temporary = join(held, `.outturn-${crypto.randomUUID()}.tmp`);
    writeFileSync(temporary, content, { flag: "wx", mode });
    renameSync(temporary, join(held, basename(path)));
  });
}

export function makeFolder(path: string): void {
  if (statOf(path)) return;
  makeFolder(dirname(path));
  inFolder(dirname(path), (held) => mkdirSync(join(held, basename(path))));
}

export function move(from: Path, to: string): void {
  const bytes = Buffer.from(from);
  const slash = bytes.lastIndexOf("/");
  const parent = bytes.subarray(0, slash);
  unlock(parent);
  unlock(from);
  inFolder(parent, (source, sourceDescriptor) =>
    inFolder(dirname(to), (target, targetDescriptor) => {
      const held = Buffer.concat([Buffer.from(source), bytes.subarray(slash)]);
      try {
        renameSync(held, join(target, basename(to)));
      } catch (error) {
        if (systemCodeOf(error) !== "EXDEV") throw error;
        // Under another name it is harmless at once, even if the copy to the other disk then fails.
        const renamed = `.outturn-${crypto.randomUUID()}`;
        renameSync(held, join(source, renamed));
        const [here, there] = HAS_PROC ? ["/proc/self/fd/3", "/proc/self/fd/4"] : [source, target];
        execFileSync("mv", [join(here, renamed), join(there, basename(to))], {
          env: { PATH: SYSTEM_PATH },
          stdio: ["ignore", "ignore", "pipe", sourceDescriptor, targetDescriptor],
        });
      }
    }),
  );
}

/** Only for a folder that no running sandbox can write. */
export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // A mode or a very long path stops Node.
    const script = 'chmod -R u+rwx "$0"; rm -rf "$0"';
    spawnSync("/bin/sh", ["-c", script, folder], { env: { PATH: SYSTEM_PATH }, stdio: "ignore" });
  }
}
