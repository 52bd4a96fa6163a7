import { Refusal } from "../../base/errors.ts";
import type { Reader } from "../../store/transaction.ts";

/** Called before an agent makes the plane write anything, so that people always have disk space to freeze. */
export function requireDiskSpace(reader: Reader): void {
  if (!reader.isLowOnDisk) return;
  throw new Refusal(
    "unavailable",
    "The plane is nearly out of disk space, and keeps the rest for people. An owner must free some.",
  );
}
