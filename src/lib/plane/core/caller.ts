import { WORKSPACE_HEADER } from "../../protocol/api/headers.ts";
import { type Authority, FREEZE_AUTHORITIES, isPlaneAuthority } from "../../protocol/authorities.ts";
import { Refusal } from "../../protocol/errors.ts";
import { DEFAULT_WORKSPACE } from "../../protocol/names.ts";
import type { SessionRow } from "../../store/tables/agents.ts";
import type { Reader } from "../../store/transaction.ts";
import { type Actor, actorOf } from "./actor.ts";
import { allWorkspaces, findWorkspace, type Person, type Workspace } from "./directory.ts";
import { deadToken, findHolder, isLive, isUseToNote, personBehind, requireFreshLogin } from "./holder.ts";
import type { Plane } from "./plane.ts";
import { type Access, holdersOf, type Request } from "./route.ts";
import type { StoredToken } from "./token-rows.ts";
import type { Claims, TokenUse } from "./token-signer.ts";

/** A person at the API: in their own right, through a service token, or through the admin agent. */
export interface Caller {
  use: TokenUse;
  token: StoredToken;
  person: Person;
  workspace: Workspace;
  actor: Actor;
  /** The most that the token lets through of what the person holds. */
  limit?: readonly string[] | undefined;
  /** The management session, for a manage token. */
  session?: SessionRow;
}

/** Service and manage tokens reach only the workspace that they were made for. */
const reaches = (caller: Pick<Caller, "use" | "workspace">, level: string): boolean =>
  level === caller.workspace.id || caller.use === "login" || caller.use === "freeze";

export const holds = (caller: Caller, authority: Authority, level = caller.workspace.id): boolean =>
  reaches(caller, level) &&
  (caller.limit?.includes(authority) ?? true) &&
  caller.person.standing.holds(authority, level);

export function requireAuthority(caller: Caller, authority: Authority, workspace = caller.workspace): void {
  if (holds(caller, authority, workspace.id)) return;
  if (caller.person.standing.holds(authority, workspace.id)) {
    throw new Refusal("forbidden", `This token does not carry ${authority} there. Use one that does.`);
  }
  throw lacks(caller.person.name, authority, workspace.name);
}

export function lacks(person: string, authority: string, workspace: string | undefined): Refusal {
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
  return all.filter(({ id }) => reaches(caller, id) && caller.person.standing.isMemberOf(id));
}

export const noSuchWorkspace = (name: string): Refusal =>
  new Refusal(
    "not_found",
    `There is no workspace ${name.slice(0, 80)} for you. See \`outturn workspaces list\`.`,
  );

const reachesWith = (token: StoredToken, { id }: Workspace): boolean => (token.workspace_id ?? id) === id;

/** For a caller who cannot work in the workspace that was `named`, by them or by default. */
async function otherWorkspace(
  reader: Reader,
  person: Person,
  token: StoredToken,
  named: Workspace | undefined,
  asked?: string,
): Promise<Workspace> {
  const { standing } = person;
  const reachable = named && reachesWith(token, named);
  const tied = token.workspace_id !== null;
  if (asked !== undefined && !(reachable && tied) && standing.roles.length > 0) throw noSuchWorkspace(asked);
  const first = tied ? undefined : (await allWorkspaces(reader)).find(({ id }) => standing.isMemberOf(id));
  if (!first)
    throw new Refusal("forbidden", `${person.name} no longer has a role here. Ask an admin for one.`);
  return first;
}

function noteUse(plane: Plane, id: string): void {
  const noted = plane.store.write((tx) =>
    tx.db.updateTable("tokens").set({ last_used_at: tx.now }).where("id", "=", id).execute(),
  );
  // At worst the login lapses a little early.
  noted.catch(() => {});
}

async function admitCaller(
  reader: Reader,
  claims: Claims,
  { plane, headers, attempt }: Request,
  authority?: Authority,
): Promise<Caller> {
  const holder = await findHolder(reader, claims.jti);
  if (!isLive(holder, reader.now)) throw deadToken(holder, reader.now);
  const { token } = holder;
  const person = personBehind(holder);
  if (claims.use === "login") {
    requireFreshLogin(holder, reader.now);
    if (isUseToNote(holder, reader.now)) noteUse(plane, token.id);
  }
  const asked = headers[WORKSPACE_HEADER]?.toString();
  const named = await findWorkspace(reader, asked ?? token.workspace_id ?? DEFAULT_WORKSPACE);
  const workspace =
    named && reachesWith(token, named) && person.standing.isMemberOf(named.id)
      ? named
      : await otherWorkspace(reader, person, token, named, asked);
  attempt.visible_to = workspace.id;
  const limit = claims.use === "freeze" ? FREEZE_AUTHORITIES : token.terms.authorities;
  const caller = { use: claims.use, token, person, workspace, actor: actorOf(claims), limit };
  if (authority) requireAuthority(caller, authority);
  return caller;
}

/** People and their service tokens, holding `authority` in the workspace if one is named. */
export const callers = (authority?: Authority): Access<Caller> =>
  holdersOf("outturn:api", (reader, claims, request) => {
    if (claims.use === "freeze") {
      throw new Refusal("forbidden", "That token can only freeze. Run `outturn login` for the rest.");
    }
    return admitCaller(reader, claims, request, authority);
  });

export const readers = callers("workspace:read");

/** The same, and the token that can only freeze. */
export const freezers: Access<Caller> = holdersOf("outturn:api", admitCaller);
