import { Refusal } from "../../base/errors.ts";
import { presentedBy } from "../../plane/decision/agent-caller.ts";
import { decide } from "../../plane/decision/decide.ts";
import { awaitAnswer, preferredWait } from "../../plane/decision/waiting.ts";
import { requestStatusOf } from "../../plane/features/approvals/views.ts";
import { routesOf, tokensFor } from "../../plane/routing/route.ts";
import { agentApprovalsApi } from "../../protocol/api/approvals.ts";
import { findById } from "../../store/lookup.ts";

const { ownTransactions } = routesOf(agentApprovalsApi);

export const agents = tokensFor("outturn:gateway", async (_reader, claims) => claims);

export const turnRoutes = [
  ownTransactions(
    "GET /approvals/{id}",
    agents,
    async (_reader, { plane, caller, params, headers, hasDisconnected }) => {
      const read = () =>
        plane.store.write(async (tx) => {
          const { agent, person } = await decide(tx, await presentedBy(tx, caller), { type: "turn" });
          const own = tx.db
            .selectFrom("subjects")
            .selectAll()
            .where("decision", "=", "approve")
            .where("agent_id", "=", agent.id);
          const subject = await findById(own, params.id);
          if (!subject || subject.person_id !== (person?.id ?? null))
            throw new Refusal("not_found", "This agent made no request with that id.");
          return {
            id: subject.id,
            ...(await requestStatusOf(tx, subject)),
          };
        });
      const look = () => plane.shares.run(caller, read);
      const now = await look();
      const ms = preferredWait(headers) ?? 0;
      return now.state === "pending" && ms > 0 && (await awaitAnswer(plane, now.id, ms, hasDisconnected))
        ? look()
        : now;
    },
  ),
];
