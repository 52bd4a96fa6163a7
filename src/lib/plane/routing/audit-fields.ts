import type { Refusal } from "../../base/errors.ts";
import type { AuditEvent } from "../../protocol/model/audit-events.ts";
import { ADMIN_AGENT } from "../../protocol/model/names.ts";
import type { EntryFields } from "../../store/chain.ts";
import { actorOf } from "../auth/actor.ts";
import type { Claims } from "../auth/token-signer.ts";
import { visibleTo } from "../auth/visibility.ts";
import type { Plane } from "../plane.ts";
import { PLANE_LEVEL } from "../state/person-roles.ts";

/** Who tried what. Handlers fill it in as they go, and it becomes the body of the request's audit entry. */
export type AuditFields = EntryFields;

export function auditFieldsOf(claims: Claims | undefined): AuditFields {
  if (!claims) return { visible_to: PLANE_LEVEL };
  const privateTo = claims.agent === ADMIN_AGENT ? claims.sub : undefined;
  return { visible_to: visibleTo(claims.workspace ?? PLANE_LEVEL, privateTo), ...actorOf(claims) };
}

/** Tells the log and the metrics of a refusal that comes from a limit. */
export function noteLimit(plane: Plane, { code, details }: Refusal, claims: Claims | undefined): void {
  const limit = details.limit ?? (code === "too_many" || code === "too_large" ? code : undefined);
  if (typeof limit === "string") plane.limits.note(limit, claims);
}

/**
 * Records the refusal of an authenticated caller. The refusal holds even if it cannot be recorded. It takes
 * an agent's turn like any other work, or refused calls would be a way to flood.
 */
export function recordRefusal(
  plane: Plane,
  type: AuditEvent,
  attempt: AuditFields,
  refusal: Refusal,
  claims?: Claims,
): Promise<void> {
  noteLimit(plane, refusal, claims);
  const record = () => plane.refusals.record(type, attempt, refusal.code);
  return plane.shares.run(claims, record).catch(record);
}
