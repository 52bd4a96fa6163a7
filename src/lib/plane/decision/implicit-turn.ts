import { hashOf } from "../../base/canonical.ts";
import { HOUR } from "../../base/time.ts";
import { Retry } from "../../store/retry.ts";
import type { Store } from "../../store/store.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Claims } from "../auth/token-signer.ts";
import { findSession, isLeased } from "../features/sessions/sessions.ts";
import { openSession } from "../features/sessions/turns.ts";
import { authenticateAgent, type PresentedCredentials, presentedBy } from "./agent-caller.ts";

/**
 * A caller that sends its agent key with every call gets no turn token and renews no lease, so the plane
 * opens a turn for it. There is one for each `name` that the caller gives, such as a Claude Code session's
 * id. With no name, there is one for the key, which lasts an hour.
 */

const namedTurnId = (keyId: string, name: string): string => hashOf([keyId, name]);

function findLink(reader: Reader, keyId: string, name: string | undefined) {
  const { db } = reader;
  return reader.cached<{ session_id: string; stopped_at?: number | null } | undefined>(
    ["implicit turn", name ? `${keyId} ${name}` : keyId],
    () =>
      name
        ? db
            .selectFrom("named_turns")
            .selectAll()
            .where("id", "=", namedTurnId(keyId, name))
            .executeTakeFirst()
        : db.selectFrom("key_turns").selectAll().where("token_id", "=", keyId).executeTakeFirst(),
  );
}

async function storeLink({ db }: Tx, keyId: string, name: string | undefined, session_id: string) {
  const insert = name
    ? db
        .insertInto("named_turns")
        .values({ id: namedTurnId(keyId, name), session_id, stopped_at: null })
        .onConflict((conflict) => conflict.column("id").doUpdateSet({ session_id }))
    : db
        .insertInto("key_turns")
        .values({ token_id: keyId, session_id })
        .onConflict((conflict) => conflict.column("token_id").doUpdateSet({ session_id }));
  await insert.execute();
}

/** The caller with its turn. Undefined if a turn must be opened for it, as after a lifted freeze. */
async function findTurn(reader: Reader, claims: Claims, name: string | undefined) {
  const presented = await presentedBy(reader, claims);
  if (presented.session) return presented;
  const link = await findLink(reader, presented.tokenId, name);
  const session = link && (await findSession(reader, link.session_id));
  // A named turn that a person ended is not replaced, so that its calls are refused.
  if (!session || !(link.stopped_at || isLeased(session, reader.now))) return undefined;
  return { ...presented, session, actor: { ...presented.actor, session: session.id } };
}

async function openTurn(tx: Tx, claims: Claims, name: string | undefined): Promise<PresentedCredentials> {
  const open = await findTurn(tx, claims, name);
  if (open) return open;
  const { agent, token, actor } = await authenticateAgent(tx, await presentedBy(tx, claims));
  const session = await openSession(tx, agent, token, actor);
  const end = name ? session.ends_at : tx.now + HOUR;
  await tx.db
    .updateTable("sessions")
    .set({ leased_until: end, ends_at: end })
    .where("id", "=", session.id)
    .execute();
  await storeLink(tx, token.id, name, session.id);
  return requireTurn(tx, claims, name);
}

/** Opens the caller's turn if it needs one. That is a write of its own, kept even if the call is refused. */
export async function prepareTurn(
  store: Store,
  reader: Reader,
  claims: Claims,
  name?: string,
): Promise<PresentedCredentials> {
  return (await findTurn(reader, claims, name)) ?? store.write((tx) => openTurn(tx, claims, name));
}

/** The caller with its turn, in a write that `prepareTurn` came before. */
export async function requireTurn(tx: Tx, claims: Claims, name?: string): Promise<PresentedCredentials> {
  const presented = await findTurn(tx, claims, name);
  if (!presented) throw new Retry();
  return presented;
}
