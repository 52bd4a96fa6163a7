import { userInfo } from "node:os";
import { readPlaneConfig } from "../../files/plane-config.ts";
import type { Actor } from "../../plane/auth/actor.ts";
import type { Plane } from "../../plane/plane.ts";
import { openPlane } from "../../server/serve.ts";
import { StorageError, UnknownOutcome } from "../../store/backend.ts";

/** Works on a plane's storage directly, beside any instance that is running. */
export async function withPlane<T>(folder: string, work: (plane: Plane) => Promise<T>): Promise<T> {
  const plane = await openPlane(folder, readPlaneConfig(folder), new AbortController().signal);
  return work(plane).finally(() => plane.store.close());
}

/** The database works, and another process has its lock. */
export const isDatabaseBusy = (error: unknown): boolean => error instanceof StorageError && error.busy;

export const mayHaveCommitted = (error: unknown): boolean =>
  error instanceof StorageError && error.cause instanceof UnknownOutcome;

function accountName(): string {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

/**
 * The actor for host commands, which have no logged-in person. The spaces keep it from matching a token's
 * name.
 */
export const hostActor = (): Actor => ({ token: `${accountName()} on the host` });
