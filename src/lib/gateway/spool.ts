import { randomUUID } from "node:crypto";
import { type FileHandle, open, statfs, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { Refusal } from "../base/errors.ts";
import { MIB } from "../store/disk-reserve.ts";

/** Disk space is claimed this much at a time. */
const CLAIM_BYTES = 4 * MIB;

/** A body on disk. The file has no name, so it is gone when it is closed, even by a crash. */
export class SpoolFile {
  size = 0;
  readonly #file: FileHandle;
  readonly #spool: Spool;
  #claimed = 0;

  constructor(file: FileHandle, spool: Spool) {
    this.#file = file;
    this.#spool = spool;
  }

  get fd(): number {
    return this.#file.fd;
  }

  async append(bytes: Buffer): Promise<void> {
    if (bytes.length > this.#claimed) {
      const more = bytes.length + CLAIM_BYTES;
      await this.#spool.claim(more);
      this.#claimed += more;
    }
    await this.#file.appendFile(bytes);
    this.size += bytes.length;
    this.#claimed -= bytes.length;
    this.#spool.release(bytes.length);
  }

  read(): Readable {
    return this.#file.createReadStream({ start: 0, autoClose: false, highWaterMark: MIB / 4 });
  }

  async close(): Promise<void> {
    this.#spool.release(this.#claimed);
    await this.#file.close();
  }
}

/** Where bodies that are too large for memory wait while their call is decided. */
export class Spool {
  readonly #folder: string;
  readonly #keepFree: number;
  /** Promised to open files and not yet written. */
  #claimed = 0;

  constructor(folder: string, diskReserve: number) {
    this.#folder = folder;
    // At the reserve every agent is stopped, which one upload must not be able to cause.
    this.#keepFree = 2 * diskReserve;
  }

  /** Refuses at once if a body of the declared length will not fit. */
  async open(declaredLength = 0): Promise<SpoolFile> {
    await this.claim(declaredLength);
    this.release(declaredLength);
    const path = join(this.#folder, `spool-${randomUUID()}`);
    const file = await open(path, "wx+", 0o600);
    await unlink(path);
    return new SpoolFile(file, this);
  }

  async claim(bytes: number): Promise<void> {
    const { bavail, bsize } = await statfs(this.#folder);
    if (bavail * bsize - this.#claimed - bytes < this.#keepFree) {
      throw new Refusal(
        "unavailable",
        "The plane has too little disk space to hold this body while it is checked. An owner must free some.",
      );
    }
    this.#claimed += bytes;
  }

  release(bytes: number): void {
    this.#claimed -= bytes;
  }
}
