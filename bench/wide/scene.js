import { grantRequest, newClientKey, READ, WRITE } from "../../test/support/delegation.js";
import { booksSkill } from "../../test/support/gates.js";
import { ask, withSigner } from "../signing.js";
import { benchPlane } from "../support.js";

export const POLICY = {
  name: "small-charges",
  select: { act: "charge" },
  when: [
    { field: "amount", op: "<=", value: 5000 },
    { field: "customer", op: "!=", value: "cus_7" },
  ],
  caps: { per_turn: 1_000_000, per_day: 2000, daily_sum: { field: "amount", max: 5_000_000 } },
};

/** A plane with one of everything, each made as a user makes it. `database` is a PostgreSQL URL. */
export async function furnishedPlane(database) {
  const plane = await withSigner(await benchPlane(database));
  const { change } = plane;

  await change("role.set", { name: "clerk", authorities: [READ, WRITE] });
  await change("person.roles", { name: "ops", add: ["clerk"] });
  await change("token.create", { name: "script", authorities: ["workspace:read"] });
  const { key } = await change("agent.add", { name: "clerk", scopes: [READ, WRITE] });
  await change("agent.add", { name: "client", scopes: [READ, WRITE], client_key: newClientKey().jwk });
  const grant = await change("grant.create", grantRequest({ name: "client" }, { ttl: "30d" }), "consent");
  await change("skill.publish", { files: booksSkill("books", "books.test"), turn_writes_on: true });
  await change("skill.publish", { files: booksSkill("ledger", "ledger.test") });
  await change("egress.add", { agent: "clerk", host: "books.test", port: 443, credentials: [] });
  await change("policy.create", POLICY);
  await plane.json(["credentials", "seal", "books", "--host", "books.test"], { input: "a-secret-for-books" });

  const turn = await ask(`${plane.gateway_url}/sessions`, key.agent_key, {});
  const asAgent = (path, body) => ask(plane.gateway_url + path, turn.turn_token, body);
  await asAgent("/turn/check", { tool: "books_search", arguments: {} });
  const charge = { tool: "books_charge", arguments: { customer: "cus_1", amount: 5 } };
  const { approval } = await asAgent("/turn/check", charge);
  const item = await asAgent("/action-items", { title: "Look at the books" });
  return { ...plane, database, key, turn, grant, approval, item };
}
