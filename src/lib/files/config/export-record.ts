// The list of the files that `export` wrote in a folder. It tells them from a person's own.
import { join, relative, sep } from "node:path";
import * as z from "zod";
import { sha256Hex } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import { withLineFeeds } from "../../base/text.ts";
import { readTextIfPresent } from "../private-files.ts";
import { DEFAULT_MODE, writeFile } from "../write-file.ts";

const RECORD_FILE = ".outturn-export.json";

const recordSchema = z.object({ files: z.record(z.string(), z.string()) });

/** Git may check a file out with other line endings, and that is no edit. */
export const checksumOf = (text: string): string => sha256Hex(withLineFeeds(text));

/** Each file's checksum by its path. Anyone may have edited the record, so its paths are never opened. */
export function readExportRecord(folder: string): Map<string, string> {
  const path = join(folder, RECORD_FILE);
  const text = readTextIfPresent(path);
  if (text === undefined) return new Map();
  try {
    const { files } = recordSchema.parse(JSON.parse(text));
    return new Map(Object.entries(files).map(([name, checksum]) => [join(folder, name), checksum]));
  } catch {
    throw new Refusal(
      "invalid_input",
      `${path} is damaged, so export cannot tell which files it wrote. Restore it, or delete it.`,
    );
  }
}

export function writeExportRecord(folder: string, checksums: Map<string, string>): void {
  const files = [...checksums]
    .map(([path, checksum]) => [relative(folder, path).replaceAll(sep, "/"), checksum] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const content = `${JSON.stringify({ files: Object.fromEntries(files) }, null, 2)}\n`;
  writeFile({ path: join(folder, RECORD_FILE), content, mode: DEFAULT_MODE, replace: true });
}
