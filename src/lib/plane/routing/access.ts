import { Refusal } from "../../base/errors.ts";
import { WORKSPACE_HEADER } from "../../protocol/api/headers.ts";
import { type Authority, FREEZE_AUTHORITIES } from "../../protocol/model/authorities.ts";
import { DEFAULT_WORKSPACE } from "../../protocol/model/names.ts";
import type { Reader } from "../../store/transaction.ts";
import { actorOf } from "../auth/actor.ts";
import { type Caller, noSuchWorkspace, requireAuthority } from "../auth/caller.ts";
import {
  findTokenOwner,
  inactiveToken,
  isActiveToken,
  requireFreshLogin,
  requirePersonOf,
  shouldStoreLastUse,
} from "../auth/token-owner.ts";
import type { StoredToken } from "../auth/token-rows.ts";
import type { Claims } from "../auth/token-signer.ts";
import type { Plane } from "../plane.ts";
import { allWorkspaces, findWorkspace, type Person, type Workspace } from "../state/directory.ts";
import { type Access, type Request, tokensFor } from "./route.ts";

const tokenCoversWorkspace = (token: StoredToken, { id }: Workspace): boolean =>
  (token.workspace_id ?? id) === id;

/** Finds a workspace for a caller who has no role in the default one, or refuses the one that they asked for. */
async function fallbackWorkspace(
  reader: Reader,
  person: Person,
  token: StoredToken,
  named: Workspace | undefined,
  asked?: string,
): Promise<Workspace> {
  const { access } = person;
  const reachable = named && tokenCoversWorkspace(token, named);
  const tied = token.workspace_id !== null;
  if (asked !== undefined && !(reachable && tied) && access.roles.length > 0) throw noSuchWorkspace(asked);
  const first = tied ? undefined : (await allWorkspaces(reader)).find(({ id }) => access.isMemberOf(id));
  if (!first)
    throw new Refusal("forbidden", `${person.name} no longer has a role here. Ask an admin for one.`);
  return first;
}

function storeLastUse(plane: Plane, id: string): void {
  const noted = plane.store.write((tx) =>
    tx.db.updateTable("tokens").set({ last_used_at: tx.now }).where("id", "=", id).execute(),
  );
  // At worst the login lapses a little early.
  noted.catch(() => {});
}

async function authenticateCaller(
  reader: Reader,
  claims: Claims,
  { plane, headers, attempt }: Request,
  authority?: Authority,
): Promise<Caller> {
  const holder = await findTokenOwner(reader, claims.jti);
  if (!isActiveToken(holder, reader.now)) throw inactiveToken(holder, reader.now);
  const { token } = holder;
  const person = requirePersonOf(holder);
  if (claims.use === "login") {
    requireFreshLogin(holder, reader.now);
    if (shouldStoreLastUse(holder, reader.now)) storeLastUse(plane, token.id);
  }
  const asked = headers[WORKSPACE_HEADER]?.toString();
  const named = await findWorkspace(reader, asked ?? token.workspace_id ?? DEFAULT_WORKSPACE);
  const workspace =
    named && tokenCoversWorkspace(token, named) && person.access.isMemberOf(named.id)
      ? named
      : await fallbackWorkspace(reader, person, token, named, asked);
  attempt.visible_to = workspace.id;
  const allowedAuthorities = claims.use === "freeze" ? FREEZE_AUTHORITIES : token.terms.authorities;
  const caller: Caller = {
    use: claims.use,
    token,
    person,
    workspace,
    actor: actorOf(claims),
    allowedAuthorities,
  };
  if (authority) requireAuthority(caller, authority);
  return caller;
}

/** People and their service tokens, holding `authority` in the workspace if one is named. */
export const apiCallers = (authority?: Authority): Access<Caller> =>
  tokensFor("outturn:api", (reader, claims, request) => {
    if (claims.use === "freeze") {
      throw new Refusal("forbidden", "That token can only freeze. Run `outturn login` for the rest.");
    }
    return authenticateCaller(reader, claims, request, authority);
  });

export const workspaceReaders = apiCallers("workspace:read");

/** The same, and the token that can only freeze. */
export const freezeCallers: Access<Caller> = tokensFor("outturn:api", authenticateCaller);
