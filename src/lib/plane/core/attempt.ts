import type { AuditEvent } from "../../protocol/audit-events.ts";
import type { Refusal } from "../../protocol/errors.ts";
import { ADMIN_AGENT } from "../../protocol/names.ts";
import type { EntryFields } from "../../store/chain.ts";
import { actorOf } from "./actor.ts";
import type { Plane } from "./plane.ts";
import { PLANE_LEVEL } from "./standing.ts";
import type { Claims } from "./token-signer.ts";
import { visibleTo } from "./visibility.ts";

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
