import { Refusal } from "../../../base/errors.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Plane } from "../../plane.ts";
import { type AuditFields, recordRefusal } from "../../routing/audit-fields.ts";

/** A denial, as opposed to a failure of the plane. */
const isDenial = (error: unknown): error is Refusal => error instanceof Refusal && error.status < 500;

/** Returns a denial as a value, and throws any other error. */
export function denialAsValue(error: unknown): Refusal {
  if (isDenial(error)) return error;
  throw error;
}

/**
 * Runs `work` as an allow, and records a refusal once `attempt` names who was refused. The
 * transaction is kept even then, so that an assertion is spent by a request that fails.
 */
export async function writeAndRecordDenial<T>(
  plane: Plane,
  type: AuditEvent,
  attempt: AuditFields,
  work: (tx: Tx) => Promise<T>,
): Promise<T | Refusal> {
  const outcome = await plane.store.allow((tx) => work(tx).catch(denialAsValue));
  if (outcome instanceof Refusal && (attempt.agent ?? attempt.person)) {
    await recordRefusal(plane, type, attempt, outcome);
  }
  return outcome;
}
