// The one way to write a file: to a temporary file beside it, which is synced and then renamed.
import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  createWriteStream,
  fsyncSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { Refusal, systemCodeOf } from "../base/errors.ts";
import { cannotWrite } from "./user-files.ts";

export const OWNER_ONLY = 0o600;
/** What an editor gives a new file: the umask decides. */
export const DEFAULT_MODE = 0o666;

export interface FileToWrite {
  path: string;
  content: string | Uint8Array;
  /** The mode of a new file. Missing folders are made to match it. */
  mode: number;
  /** Without it, anything at the path is `already_exists`. A link is replaced itself, and never followed. */
  replace?: boolean;
  /** Gives the file the mode of the one that it replaces. */
  keepMode?: boolean;
}

export type FileContent = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** Windows, some network file systems, and folders that may be written but not listed. */
const FOLDER_SYNC_UNSUPPORTED = new Set(["EACCES", "EPERM", "EISDIR", "EINVAL", "ENOTSUP"]);
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const alreadyExists = (path: string) =>
  new Refusal(
    "already_exists",
    `${path} already exists, and was left as it is. Name a new file, or move that one away first.`,
  );

/** Hidden, so that no reader of the folder takes it for a skill or a policy. */
const temporaryPathFor = (path: string) => join(dirname(path), `.outturn-${crypto.randomUUID()}.tmp`);

function syncFolder(folder: string): void {
  try {
    const descriptor = openSync(folder, "r");
    try {
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    if (!FOLDER_SYNC_UNSUPPORTED.has(systemCodeOf(error) ?? "")) throw error;
  }
}

/** Makes a folder, and syncs the entry of each one that is new. */
function makeFolders(folder: string, mode: number): void {
  const first = mkdirSync(resolve(folder), { recursive: true, mode });
  if (first === undefined) return;
  for (let made = resolve(folder); made.length >= first.length; made = dirname(made))
    syncFolder(dirname(made));
}

/** Claims the name by creating it. A hard link would do both steps in one, but USB sticks have none. */
function renameExclusively(temporary: string, path: string): void {
  try {
    closeSync(openSync(path, "wx", OWNER_ONLY));
  } catch (error) {
    throw systemCodeOf(error) === "EEXIST" ? alreadyExists(path) : error;
  }
  try {
    renameSync(temporary, path);
  } catch (error) {
    rmSync(path);
    throw error;
  }
}

function writeTemporary(temporary: string, { path, content, mode, replace, keepMode }: FileToWrite): void {
  const earlier = lstatSync(path, { throwIfNoEntry: false });
  if (earlier && !replace) throw alreadyExists(path);
  writeFileSync(temporary, content, { flag: "wx", mode, flush: true });
  if (!earlier?.isFile()) return;
  // Under sudo the file would become root's, and a plane that runs as its owner could not read it.
  if (process.getuid?.() === 0 && earlier.uid !== 0) lchownSync(temporary, earlier.uid, earlier.gid);
  if (keepMode) chmodSync(temporary, earlier.mode);
}

/**
 * Each file appears whole, in the order given, and all are on disk when this returns. None appears
 * until all are written, so a full disk changes no file.
 */
export function writeFiles(files: FileToWrite[]): void {
  const temporaries = new Map<FileToWrite, string>();
  let current = "";
  try {
    for (const file of files) {
      current = file.path;
      makeFolders(dirname(file.path), file.mode === OWNER_ONLY ? 0o700 : 0o777);
      const temporary = temporaryPathFor(file.path);
      temporaries.set(file, temporary);
      writeTemporary(temporary, file);
    }
    for (const [file, temporary] of temporaries) {
      current = file.path;
      (file.replace ? renameSync : renameExclusively)(temporary, file.path);
      temporaries.delete(file);
    }
    for (const folder of new Set(files.map(({ path }) => dirname(path)))) syncFolder(folder);
  } catch (error) {
    for (const temporary of temporaries.values()) removeTemporary(temporary);
    throw cannotWrite(current, error);
  }
}

export const writeFile = (file: FileToWrite): void => writeFiles([file]);

function removeTemporary(temporary: string): void {
  try {
    rmSync(temporary, { force: true });
  } catch {
    // The error that stopped the write is the one to report.
  }
}

/** Refuses now what `streamToNewFile` would refuse later. Call it before a prompt or long work. */
export function requireNewFile(path: string): void {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) throw alreadyExists(path);
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw cannotWrite(path, error);
  }
}

/** Writes a new file that only its owner can read. It appears whole, and is on disk when this resolves. */
export async function streamToNewFile(path: string, content: FileContent): Promise<void> {
  requireNewFile(path);
  const temporary = temporaryPathFor(path);
  const cleanUp = () => removeTemporary(temporary);
  const onSignal = (signal: NodeJS.Signals) => {
    cleanUp();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
  for (const signal of STOP_SIGNALS) process.prependOnceListener(signal, onSignal);
  try {
    // Opened here, so that the file cannot come to exist after it was cleaned up.
    const fd = openSync(temporary, "wx", OWNER_ONLY);
    await pipeline(content, createWriteStream(temporary, { fd, flush: true }));
    renameExclusively(temporary, path);
    syncFolder(dirname(path));
  } catch (error) {
    cleanUp();
    throw cannotWrite(path, error);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
  }
}
