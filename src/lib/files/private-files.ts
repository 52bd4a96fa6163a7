import { readFileSync } from "node:fs";
import { systemCodeOf } from "../base/errors.ts";
import { decodeFile } from "../base/file-text.ts";
import { parseJson } from "../base/text.ts";
import { OWNER_ONLY, writeFile } from "./write-file.ts";

/** Writes one of Outturn's own files, in a home or a data folder, which only its owner can read. */
export const writePrivateFile = (path: string, content: string | Uint8Array, { replace = true } = {}): void =>
  writeFile({ path, content, mode: OWNER_ONLY, replace });

export const writePrivateJson = (path: string, value: unknown): void =>
  writePrivateFile(path, `${JSON.stringify(value, null, 2)}\n`);

export function readTextIfPresent(path: string): string | undefined {
  try {
    return decodeFile(readFileSync(path), path);
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** For files that Outturn wrote itself, whose shape is trusted. */
export function readJsonIfPresent<Shape>(path: string): Shape | undefined {
  const text = readTextIfPresent(path);
  return text === undefined ? undefined : (parseJson(text, path) as Shape);
}
