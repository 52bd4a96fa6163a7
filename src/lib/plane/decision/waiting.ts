import { Refusal } from "../../base/errors.ts";
import { HOUR, MINUTE, SECOND } from "../../base/time.ts";
import { forIds } from "../../store/lookup.ts";
import type { Plane } from "../plane.ts";
import type { Look } from "../routing/lookout.ts";
import { stateOf, subjectById } from "../signing/subjects.ts";

const MAX_WAIT_MS = HOUR;

/** Counted from when a host request was raised, so that one which nobody answers delays its agent only once. */
export const HOST_WAIT_MS = MINUTE;

export const hungUp = (): Refusal => new Refusal("cancelled", "The agent hung up.");

export interface WaitOptions {
  /** How long to wait. It is called only once there is something to wait for. */
  timeoutMs(): number;
  /** Whether the caller has hung up. */
  hasDisconnected(): boolean;
}

/** The `wait` of a `Prefer` header (RFC 7240), in milliseconds. */
export function preferredWait({ prefer }: Record<string, string | string[] | undefined>): number | undefined {
  const seconds = /(?:^|,)\s*wait\s*=\s*"?(\d+)/i.exec(prefer?.toString() ?? "")?.[1];
  return seconds === undefined ? undefined : Number(seconds) * SECOND;
}

const stillPending: Look = async ({ db, now }, ids) => {
  const read = (part: string[]) =>
    db.selectFrom("subjects").select(["id", "state", "expires_at"]).where("id", "in", part).execute();
  return (await forIds(ids, read))
    .filter((subject) => stateOf(subject, now) === "pending")
    .map(({ id }) => id);
};

/** Waits until an approval request is answered or `ms` is over. False if the caller hung up or the plane stops. */
export async function awaitAnswer(
  plane: Plane,
  id: string,
  ms: number,
  hasDisconnected: () => boolean,
): Promise<boolean> {
  await plane.lookout.waitWhile(stillPending, id, Math.min(ms, MAX_WAIT_MS), hasDisconnected);
  return !hasDisconnected() && !plane.closing.aborted;
}

/**
 * Decides a call, and if it needs an approval, waits for the answer and decides it again. So an allow is
 * always decided after the waiting, and a caller that has hung up uses no approval.
 */
export async function decideOrWait<T>(plane: Plane, timeout: WaitOptions, ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    const awaited = error instanceof Refusal && error.code === "approval_required" && error.details.approval;
    const ms = awaited ? timeout.timeoutMs() : 0;
    if (ms > 0 && (await awaitAnswer(plane, String(awaited), ms, timeout.hasDisconnected))) return ask();
    throw error;
  }
}

/** The same for a call that has raised a host request. It waits unasked, unless the caller says how long. */
export async function decideOrWaitForHost<T>(
  plane: Plane,
  { preferredMs, hasDisconnected }: { preferredMs: number | undefined; hasDisconnected(): boolean },
  ask: () => Promise<T>,
): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    const awaited = error instanceof Refusal && error.code === "egress_denied" && error.details.approval;
    if (!awaited) throw error;
    const { id, created_at } = await subjectById(plane.store.reader(), String(awaited));
    const ms = preferredMs ?? Math.min(HOST_WAIT_MS, created_at + HOST_WAIT_MS - Date.now());
    if (ms > 0 && (await awaitAnswer(plane, id, ms, hasDisconnected))) return ask();
    throw error;
  }
}
