// Where `--out` sends what could as well be printed: standard output, a pipe or device, or a new file.
import { constants, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { cannotWrite } from "./user-files.ts";
import { type FileContent, requireNewFile, streamToNewFile } from "./write-file.ts";

export const isStandardOutput = (out: string): boolean => ["-", "/dev/stdout", "/dev/fd/1"].includes(out);

/** These hold nothing that a write could destroy. */
function isPipeOrDevice(path: string): boolean {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    return found !== undefined && (found.isFIFO() || found.isCharacterDevice());
  } catch (error) {
    throw cannotWrite(path, error);
  }
}

/** Refuses now what `writeOutput` would refuse later. Call it before a prompt or long work. */
export function checkOutput(out: string | undefined): void {
  if (out !== undefined && !isStandardOutput(out) && !isPipeOrDevice(out)) requireNewFile(out);
}

export async function writeOutput(out: string, content: FileContent): Promise<void> {
  if (isStandardOutput(out)) return pipeline(content, process.stdout, { end: false });
  if (!isPipeOrDevice(out)) return streamToNewFile(out, content);
  try {
    await pipeline(content, (await open(out, constants.O_WRONLY)).createWriteStream());
  } catch (error) {
    throw cannotWrite(out, error);
  }
}
