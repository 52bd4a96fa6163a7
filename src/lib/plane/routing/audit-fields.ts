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

/** Records the refusal of an authenticated caller. The refusal holds even if it cannot be recorded. */
export const recordRefusal = (
  plane: Plane,
  type: AuditEvent,
  attempt: AuditFields,
  { code }: Refusal,
): Promise<void> => plane.refusals.record(type, attempt, code);
