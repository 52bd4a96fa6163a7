import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import { Decrypter, Encrypter } from "age-encryption";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { SealKeyPair } from "../../crypto/seal.ts";
import { linesIn } from "../../files/lines.ts";
import type { PlaneConfig } from "../../files/plane-config.ts";
import { cannotRead } from "../../files/user-files.ts";
import { streamToNewFile } from "../../files/write-file.ts";
import type { SnapshotPart } from "../../store/snapshot.ts";

/** A backup is an age file of gzipped JSON Lines: this header, and then a snapshot's parts. */
export interface BackupHeader {
  outturn_backup: 1;
  made_at: string;
  config: PlaneConfig;
  /** PKCS #8, in PEM. */
  identity: string;
  seal_keys: SealKeyPair[];
}

/** A passphrase, or age's public keys to lock a backup and its private keys to open one. */
export type BackupSecret = { passphrase: string } | { keys: string[] };

/** A stream's error reaches whoever reads the last stream, so the callback has nothing to do. */
const piped = (source: Readable, through: NodeJS.ReadWriteStream & Readable) =>
  pipeline(source, through, () => {});

export function encrypterFor(lock: BackupSecret): Encrypter {
  const encrypter = new Encrypter();
  try {
    if ("passphrase" in lock) encrypter.setPassphrase(lock.passphrase.normalize());
    else for (const key of lock.keys) encrypter.addRecipient(key.trim());
  } catch {
    throw new Refusal("invalid_input", "A recipient is an age public key, which starts with age1.");
  }
  return encrypter;
}

export async function writeBackupFile(
  path: string,
  encrypter: Encrypter,
  header: BackupHeader,
  parts: AsyncIterable<SnapshotPart>,
): Promise<void> {
  async function* lines() {
    yield `${JSON.stringify(header)}\n`;
    for await (const part of parts) yield `${JSON.stringify(part)}\n`;
  }
  const packed = piped(Readable.from(lines(), { objectMode: false }), createGzip({ level: 1 }));
  try {
    await streamToNewFile(path, await encrypter.encrypt(ReadableStream.from<Uint8Array>(packed)));
  } finally {
    packed.destroy();
  }
}

function unreadable(path: string, error: unknown): Refusal {
  if (error instanceof Refusal || (error instanceof Error && "syscall" in error))
    return cannotRead(path, error);
  const cause = messageOf(error).includes("no identity matched")
    ? "That passphrase or key does not open"
    : "This is not a backup, or it is damaged or cut short:";
  return new Refusal("invalid_input", `${cause} ${path}. Nothing was restored.`);
}

const MAX_HEADER_BYTES = 1024 * 1024;

/** The age library keeps all that it reads until the header ends, which in another kind of file is never. */
async function* withShortHeader(input: Readable): AsyncGenerator<Uint8Array> {
  let header: string | undefined = "";
  for await (const chunk of input as AsyncIterable<Buffer>) {
    if (header !== undefined) {
      if (header.length > MAX_HEADER_BYTES) throw new Error("The header does not end");
      header += chunk.toString("latin1");
      if (/\n--- \S{43}\n/.test(header)) header = undefined;
    }
    yield chunk;
  }
}

async function* linesOf(path: string, lock: BackupSecret) {
  const decrypter = new Decrypter();
  try {
    if ("passphrase" in lock) decrypter.addPassphrase(lock.passphrase.normalize());
    else for (const key of lock.keys) decrypter.addIdentity(key);
    const packed = await decrypter.decrypt(ReadableStream.from(withShortHeader(createReadStream(path))));
    const input = piped(Readable.from(packed, { objectMode: false }), createGunzip());
    for await (const lines of linesIn(input)) for (const line of lines) yield JSON.parse(line);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** age authenticates each piece and the end, so reading `parts` fails on a file that was cut or changed. */
export async function readBackupFile(path: string, lock: BackupSecret) {
  const lines = linesOf(path, lock);
  const header: BackupHeader | undefined = (await lines.next()).value;
  if (header?.outturn_backup !== 1) {
    throw new Refusal("invalid_input", `${path} is not a backup that this version of Outturn can restore.`);
  }
  return { header, parts: lines as AsyncIterable<SnapshotPart> };
}
