import { Refusal } from "../../base/errors.ts";
import { type Authority, isPlaneAuthority } from "../../protocol/model/authorities.ts";
import type { SessionRow } from "../../store/tables/agents.ts";
import type { Reader } from "../../store/transaction.ts";
import { allWorkspaces, type Person, type Workspace } from "../state/directory.ts";
import type { Actor } from "./actor.ts";
import type { StoredToken } from "./token-rows.ts";
import type { TokenUse } from "./token-signer.ts";

/** A person calling the API: with their login, through a service token, or through the admin agent. */
export interface Caller {
  use: TokenUse;
  token: StoredToken;
  person: Person;
  workspace: Workspace;
  actor: Actor;
  /** The authorities that the token is limited to, or undefined for a login. The person must also hold them. */
  allowedAuthorities: readonly string[] | undefined;
  /** The management session, for a manage token. */
  session?: SessionRow;
}

/** Service and manage tokens reach only the workspace that they were made for. */
const tokenCoversLevel = (caller: Pick<Caller, "use" | "workspace">, level: string): boolean =>
  level === caller.workspace.id || caller.use === "login" || caller.use === "freeze";

export const holds = (caller: Caller, authority: Authority, level = caller.workspace.id): boolean =>
  tokenCoversLevel(caller, level) &&
  (caller.allowedAuthorities?.includes(authority) ?? true) &&
  caller.person.access.holds(authority, level);

export function requireAuthority(caller: Caller, authority: Authority, workspace = caller.workspace): void {
  if (holds(caller, authority, workspace.id)) return;
  if (caller.person.access.holds(authority, workspace.id)) {
    throw new Refusal("forbidden", `This token does not carry ${authority} there. Use one that does.`);
  }
  throw missingAuthority(caller.person.name, authority, workspace.name);
}

export function missingAuthority(person: string, authority: string, workspace: string | undefined): Refusal {
  const planeWide = isPlaneAuthority(authority) || workspace === undefined;
  return new Refusal(
    "forbidden",
    `${person} does not hold ${authority}${planeWide ? "" : ` in workspace ${workspace}`}. ` +
      `Ask ${planeWide ? "an owner" : "an admin"} for a role that has it; \`outturn roles list\` shows them.`,
  );
}

/** The same answer whether the thing does not exist or is not the caller's to see. */
export const notFound = (noun: string, reference: string, workspace: Workspace, list: string): Refusal =>
  new Refusal(
    "not_found",
    `There is no ${noun} ${reference.slice(0, 80)} in workspace ${workspace.name}. ` +
      `See \`outturn ${list} list\`, or pass --workspace.`,
  );

export async function workspacesOf(reader: Reader, caller: Caller): Promise<Workspace[]> {
  const all = await allWorkspaces(reader);
  return all.filter(({ id }) => tokenCoversLevel(caller, id) && caller.person.access.isMemberOf(id));
}

export const noSuchWorkspace = (name: string): Refusal =>
  new Refusal(
    "not_found",
    `There is no workspace ${name.slice(0, 80)} for you. See \`outturn workspaces list\`.`,
  );
