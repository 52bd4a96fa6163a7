import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import type { Claims } from "../../plane/auth/token-signer.ts";
import { authenticateAgent, presentedBy } from "../../plane/decision/agent-caller.ts";
import { decide } from "../../plane/decision/decide.ts";
import { preferredWait } from "../../plane/decision/waiting.ts";
import { agentById } from "../../plane/features/agents/agents.ts";
import { endSession, findSession } from "../../plane/features/sessions/sessions.ts";
import { extendLease, mintTurn, openSession } from "../../plane/features/sessions/turns.ts";
import { routesOf, tokensFor } from "../../plane/routing/route.ts";
import { agentSessionsApi } from "../../protocol/api/sessions.ts";
import { findById } from "../../store/lookup.ts";
import type { SessionRow } from "../../store/tables/agents.ts";
import type { Reader } from "../../store/transaction.ts";
import type { OpenCalls } from "../open-calls.ts";
import { agents } from "./approvals.ts";

const { ownTransactions, writes } = routesOf(agentSessionsApi);

/** Only agent keys: a turn token must not be able to renew its own lease. */
async function keyHolder(reader: Reader, claims: Claims) {
  if (claims.use === "agent") return presentedBy(reader, claims);
  throw new Refusal(
    "wrong_audience",
    "A turn token cannot start, extend or end a session. That takes the agent key.",
  );
}

const keyHolders = tokensFor("outturn:gateway", keyHolder);

async function startedWith(reader: Reader, keyId: string, reference: string): Promise<SessionRow> {
  const session = await findById(
    reader.db.selectFrom("sessions").selectAll().where("token_id", "=", keyId),
    reference,
  );
  if (!session) throw new Refusal("not_found", "This agent key started no session with that id.");
  return session;
}

export const agentSessionRoutes = [
  writes("POST /sessions", keyHolders, async (tx, { plane, caller, body }) => {
    if ((body.agent ?? caller.agent.name) !== caller.agent.name) {
      throw new Refusal("forbidden", `This key runs agent ${caller.agent.name}, and no other.`);
    }
    const { agent, token, actor } = await decide(tx, caller, { type: "turn" });
    if (body.continues && (await startedWith(tx, token.id, body.continues)).stopped_at !== null)
      throw new Refusal("turn_ended", "A person ended this run's session. Start the command again.");
    return mintTurn(plane, tx, await openSession(tx, agent, token, actor, body));
  }),

  writes("POST /sessions/{id}/renew", keyHolders, async (tx, { plane, caller, params }) => {
    const session = await startedWith(tx, caller.tokenId, params.id);
    await decide(tx, { ...caller, session }, { type: "turn" });
    return mintTurn(plane, tx, await extendLease(tx, session, caller.actor));
  }),

  writes("POST /sessions/{id}/end", keyHolders, async (tx, { caller, params }) =>
    endSession(tx, await startedWith(tx, caller.tokenId, params.id), caller.actor),
  ),
];

const MAX_WATCH_MS = 30 * SECOND;

/** Tells `outturn run` of a freeze as quickly as open calls are cut. It allows nothing, so it takes no lock. */
export const watchRoute = (openCalls: OpenCalls) =>
  ownTransactions(
    "GET /sessions/{id}/watch",
    agents,
    async (reader, { plane, caller: claims, params, headers, hasDisconnected }) => {
      const { caller, id } = await plane.shares.run(claims, async () => {
        const caller = await keyHolder(reader, claims);
        return { caller, id: (await startedWith(reader, caller.tokenId, params.id)).id };
      });
      const { promise: ended, resolve, reject: cut } = Promise.withResolvers<void>();
      const check = async (current: Reader) => {
        if (hasDisconnected() || plane.closing.aborted) return resolve();
        const [agent, session] = [await agentById(current, caller.agent.id), await findSession(current, id)];
        await authenticateAgent(current, { ...caller, agent, session });
      };
      const unwatch = openCalls.add({ sessionId: id, check, cut });
      const timer = setTimeout(resolve, Math.min(preferredWait(headers) ?? 0, MAX_WATCH_MS)).unref();
      try {
        await Promise.all([plane.shares.run(claims, () => check(plane.store.reader())), ended]);
        return { refusal: null };
      } catch (error) {
        // It is an answer and not a refused call, so it is not recorded.
        if (error instanceof Refusal) return { refusal: { code: error.code, detail: error.message } };
        throw error;
      } finally {
        unwatch();
        clearTimeout(timer);
      }
    },
  );
