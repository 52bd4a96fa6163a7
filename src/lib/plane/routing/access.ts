import { Refusal } from "../../base/errors.ts";
import { WORKSPACE_HEADER } from "../../protocol/api/headers.ts";
import { type Authority, FREEZE_AUTHORITIES } from "../../protocol/model/authorities.ts";
import { DEFAULT_WORKSPACE } from "../../protocol/model/names.ts";
import type { Reader } from "../../store/transaction.ts";
import { actorOf } from "../auth/actor.ts";
import { type Caller, noSuchWorkspace, requireAuthority } from "../auth/caller.ts";
import {
  deadToken,
  findHolder,
  isLive,
  isUseToNote,
  personBehind,
  requireFreshLogin,
} from "../auth/holder.ts";
import type { StoredToken } from "../auth/token-rows.ts";
import type { Claims } from "../auth/token-signer.ts";
import type { Plane } from "../plane.ts";
import { allWorkspaces, findWorkspace, type Person, type Workspace } from "../state/directory.ts";
import { type Access, holdersOf, type Request } from "./route.ts";

const reachesWith = (token: StoredToken, { id }: Workspace): boolean => (token.workspace_id ?? id) === id;

/** Finds a workspace for a caller who has no role in the default one, or refuses the one that they asked for. */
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
