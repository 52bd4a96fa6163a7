import { onDisk } from "../state.ts";
import type { Place } from "../store.ts";
import { keepOnly, readBlobs, stagedDigest } from "./git.ts";
import { restore, type Step } from "./restore.ts";
import { saveFiles } from "./save.ts";

/** All that opens a file in the working folder, or runs git. Each runs in a sandbox of its own. */
export const JOBS = {
  save: ({ folder, paths }: Place & { paths: string[] }, onCopied: () => void) =>
    saveFiles(
      paths.map((path) => onDisk(folder, path)),
      onCopied,
    ),

  read: async ({ blobs, indexes = [] }: { blobs: string[]; indexes?: string[] }) => ({
    contents: await readBlobs(blobs),
    staged: await Promise.all((await readBlobs(indexes)).map(stagedDigest)),
  }),

  restore: ({ folder, steps }: Place & { steps: Step[] }) => restore(folder, steps),

  keepOnly: ({ blobs }: { blobs: string[] }) => keepOnly(blobs),
};

export type Jobs = typeof JOBS;
