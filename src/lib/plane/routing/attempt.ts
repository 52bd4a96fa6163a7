import type { Refusal } from "../../base/errors.ts";
import type { AuditEvent } from "../../protocol/model/audit-events.ts";
import { ADMIN_AGENT } from "../../protocol/model/names.ts";
import type { EntryFields } from "../../store/chain.ts";
import { actorOf } from "../auth/actor.ts";
import type { Claims } from "../auth/token-signer.ts";
import { visibleTo } from "../auth/visibility.ts";
import type { Plane } from "../plane.ts";
import { PLANE_LEVEL } from "../state/person-roles.ts";

/** Who tried what, as the body of an entry. */
export type Attempt = EntryFields;

export function attemptBy(claims: Claims | undefined): Attempt {
  if (!claims) return { visible_to: PLANE_LEVEL };
  const privateTo = claims.agent === ADMIN_AGENT ? claims.sub : undefined;
  return { visible_to: visibleTo(claims.workspace ?? PLANE_LEVEL, privateTo), ...actorOf(claims) };
}

/** Puts a known caller's refusal on record. It stands even if the record cannot be written. */
export const recordRefusal = (
  plane: Plane,
  type: AuditEvent,
  attempt: Attempt,
  { code }: Refusal,
): Promise<void> => plane.refusals.record(type, attempt, code);
