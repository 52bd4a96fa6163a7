import { Refusal } from "../../base/errors.ts";
import { HOUR, SECOND } from "../../base/time.ts";
import { nextLook } from "../features/approvals/pace.ts";
import type { Plane } from "../plane.ts";
import { stateOf, subjectById } from "../signing/subjects.ts";

const LONGEST_WAIT = HOUR;

export const hungUp = (): Refusal => new Refusal("cancelled", "The agent hung up.");

export interface Patience {
  /** Asked only once there is something to wait for. */
  ms(): number;
  /** Whether the caller has hung up. */
  isGone(): boolean;
}

/** The `wait` of a `Prefer` header (RFC 7240), in milliseconds. */
export function preferredWait({ prefer }: Record<string, string | string[] | undefined>): number | undefined {
  const seconds = /(?:^|,)\s*wait\s*=\s*"?(\d+)/i.exec(prefer?.toString() ?? "")?.[1];
  return seconds === undefined ? undefined : Number(seconds) * SECOND;
}

/** Holds on while a request is unanswered. False if the caller or this instance has gone meanwhile. */
export async function awaitAnswer(
  plane: Plane,
  id: string,
  ms: number,
  isGone: () => boolean,
): Promise<boolean> {
  for (const deadline = performance.now() + Math.min(ms, LONGEST_WAIT); ; await nextLook(plane)) {
    if (isGone() || plane.closing.aborted) return false;
    const reader = plane.store.reader();
    if (performance.now() >= deadline || stateOf(await subjectById(reader, id), reader.now) !== "pending")
      return true;
  }
}

/**
 * Asks, and if a person must answer, waits and asks once more. So the allow is always decided after
 * the waiting, and a caller that has hung up spends nothing.
 */
export async function askPatiently<T>(plane: Plane, patience: Patience, ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    const awaited = error instanceof Refusal && error.code === "approval_required" && error.details.approval;
    const ms = awaited ? patience.ms() : 0;
    if (ms > 0 && (await awaitAnswer(plane, String(awaited), ms, patience.isGone))) return ask();
    throw error;
  }
}
