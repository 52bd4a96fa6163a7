import { PLANE_LEVEL } from "../state/person-roles.ts";
import { type Caller, holds } from "./caller.ts";

/**
 * Who may read an entry's body is one string, the same for lists, exports, events and webhooks:
 * a workspace's id, `plane` for owners and lifters, `everyone`, or `<workspace>/<person>` for what
 * happens in that person's management session.
 */
export const EVERYONE = "everyone";

export const visibleTo = (level: string, privateTo?: string | null): string =>
  privateTo ? `${level}/${privateTo}` : level;

/** The person whose management sessions a caller may see. A service token is not that person. */
export const privateSessionOwner = (caller: Caller): string =>
  caller.use === "service" ? "" : caller.person.id;

/** The `visible_to` values that a caller may read, of these workspaces and of the plane. */
export function readableBy(caller: Caller, workspaceIds: string[]): string[] {
  const levels = [PLANE_LEVEL, ...workspaceIds].filter((level) => holds(caller, "audit:read", level));
  return [EVERYONE, ...levels.flatMap((level) => [level, visibleTo(level, privateSessionOwner(caller))])];
}

/** A webhook belongs to no person, so it never sees a management session. */
export const readableByWebhook = (workspaceId: string, ofThePlane: boolean): string[] => [
  EVERYONE,
  workspaceId,
  ...(ofThePlane ? [PLANE_LEVEL] : []),
];
