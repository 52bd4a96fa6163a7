/** Held on the whole plane or not at all. Only the plane roles give them. */
export const PLANE_AUTHORITIES = ["freezes:global", "freezes:lift", "plane:admin"] as const;

const WORKSPACE_AUTHORITIES = [
  "workspace:read",
  "audit:read",
  "freezes:create",
  "access:revoke",
  "approvals:answer",
  "approvals:delegate",
  "skills:write",
  "egress:write",
  "agents:write",
  "people:write",
  "settings:write",
  "proposals:create",
  "credentials:seal",
  "credentials:rotate",
  "grants:own",
  "tokens:introspect",
] as const;

export const AUTHORITIES = [...WORKSPACE_AUTHORITIES, ...PLANE_AUTHORITIES] as const;

export type Authority = (typeof AUTHORITIES)[number];

/** Anything else that a role carries is an application's own scope. */
export const isAuthority = (text: string): text is Authority => AUTHORITIES.some((each) => each === text);

export const isPlaneAuthority = (text: string): boolean => PLANE_AUTHORITIES.some((each) => each === text);

const READING = ["workspace:read", "audit:read"] as const;

export const BUILT_IN_ROLES: ReadonlyMap<string, readonly Authority[]> = new Map<
  string,
  readonly Authority[]
>([
  ["owner", [...WORKSPACE_AUTHORITIES, "freezes:global", "plane:admin"]],
  ["lifter", [...READING, "freezes:create", "freezes:global", "freezes:lift"]],
  ["admin", WORKSPACE_AUTHORITIES],
  ["approver", [...READING, "freezes:create", "approvals:answer"]],
  ["responder", [...READING, "freezes:create", "access:revoke"]],
  ["viewer", READING],
  ["member", ["grants:own"]],
]);

export const isPlaneRole = (role: string): boolean => role === "owner" || role === "lifter";

/** The most that a manage token carries. */
export const MANAGE_AUTHORITIES: readonly Authority[] = [...READING, "proposals:create"];

export const FREEZE_AUTHORITIES: readonly Authority[] = ["freezes:create", "freezes:global"];

/** The most that a service token may hold. */
export const SERVICE_AUTHORITIES = [
  ...READING,
  "freezes:create",
  "freezes:global",
  "access:revoke",
  "proposals:create",
  "credentials:seal",
  "credentials:rotate",
  "tokens:introspect",
] as const satisfies readonly Authority[];

export type ServiceAuthority = (typeof SERVICE_AUTHORITIES)[number];
