import { setTimeout as sleep } from "node:timers/promises";
import type { Plane } from "../../plane.ts";

const LEAST_MS = 40;

/** Resolves when an answer may have come. On a busy plane that is not at every commit. */
export async function nextLook(plane: Plane): Promise<void> {
  await Promise.all([plane.store.nextCommit(), sleep(LEAST_MS)]);
}
