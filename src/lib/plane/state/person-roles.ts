import { isPlaneAuthority } from "../../protocol/model/authorities.ts";

/** The level of whatever belongs to the whole plane. Any other level is a workspace's id. */
export const PLANE_LEVEL = "plane";

export interface AssignedRole {
  level: string;
  name: string;
  authorities: readonly string[];
  deny: readonly string[];
}

const appliesAt = (role: AssignedRole, level: string): boolean =>
  role.level === level || role.level === PLANE_LEVEL;

/** What one person's roles add up to. A deny overrides. */
export class PersonRoles {
  readonly roles: readonly AssignedRole[];

  constructor(roles: readonly AssignedRole[]) {
    this.roles = roles;
  }

  /** A plane role counts in every workspace, and a deny anywhere takes away a plane authority. */
  holds(authority: string, level: string): boolean {
    const planeWide = isPlaneAuthority(authority);
    let allowed = false;
    for (const role of this.roles) {
      const applies = appliesAt(role, level);
      if ((applies || planeWide) && role.deny.includes(authority)) return false;
      allowed ||= (planeWide ? role.level === PLANE_LEVEL : applies) && role.authorities.includes(authority);
    }
    return allowed;
  }

  rolesAt(level: string): AssignedRole[] {
    return this.roles.filter((role) => appliesAt(role, level));
  }

  roleNamesAt(level: string): string[] {
    return this.rolesAt(level)
      .map((role) => role.name)
      .sort();
  }

  /** Every authority and scope that is held at a level. */
  heldAt(level: string): string[] {
    const given = new Set(this.rolesAt(level).flatMap((role) => role.authorities));
    return [...given].filter((authority) => this.holds(authority, level)).sort();
  }

  isMemberOf(level: string): boolean {
    return this.roles.some((role) => appliesAt(role, level));
  }
}
