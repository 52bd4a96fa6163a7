import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { credentialNamed, requireUnrevoked } from "../../plane/features/credentials/credentials.ts";
import { type RuleRoute, routeOfRule } from "../../plane/features/egress/route.ts";
import { rulesOf } from "../../plane/features/egress/rules.ts";
import { skillForHost } from "../../plane/features/skills/active-skills.ts";
import { apiCallers } from "../../plane/routing/access.ts";
import { anyone, type Route, routesOf } from "../../plane/routing/route.ts";
import { type CredentialCheck, sealsApi } from "../../protocol/api/credentials.ts";
import { authorityOf } from "../../protocol/model/host-and-port.ts";
import { redactForRecord } from "../../redact/text.ts";
import { classifyHttp } from "../../skills/match.ts";
import type { CredentialRow } from "../../store/tables/credentials.ts";
import type { Reader } from "../../store/transaction.ts";
import { send } from "../send.ts";
import type { Gateway } from "../serve-call.ts";

const { reads, ownTransactions } = routesOf(sealsApi);

const MAX_HOSTS_TESTED = 10;
const TIMEOUT_MS = 20 * SECOND;

/** No token may send a credential where no person has signed for it to go, or make a write with it. */
async function routesUsing(reader: Reader, workspaceId: string, credential: CredentialRow, path: string) {
  const rules = await rulesOf(reader, workspaceId)
    .where("credential_ids", "like", `%${credential.id}%`)
    .orderBy("id")
    .execute();
  const byPlace = new Map(rules.map((rule) => [`${rule.host}:${rule.port}`, rule]));
  const routes: RuleRoute[] = [];
  for (const rule of [...byPlace.values()].slice(0, MAX_HOSTS_TESTED)) {
    const activeSkill = await skillForHost(reader, workspaceId, rule.host);
    if (classifyHttp(activeSkill?.skill, { method: "GET", path }).kind === "write")
      throw new Refusal(
        "invalid_input",
        `That path is a write at ${rule.host}. Give a --path that only reads.`,
      );
    routes.push(await routeOfRule(reader, rule));
  }
  return routes;
}

function checked(what: string, run: () => Promise<Omit<CredentialCheck, "what">>): Promise<CredentialCheck> {
  return run().then(
    (result) => ({ what, ...result }),
    (error) =>
      error instanceof Refusal
        ? { what, ok: false, status: null, detail: error.message }
        : Promise.reject(error),
  );
}

/** Only the status is returned, so that a test cannot be used to read data with the credential. */
async function testRoute(gateway: Gateway, route: RuleRoute, target: string) {
  route.credentials.forEach(requireUnrevoked);
  const attachment = await gateway.attachments.open(route);
  const call = { method: "GET", target, headers: { "user-agent": "outturn" }, body: undefined };
  const pending = send(gateway.outbound, route.destination, call, attachment);
  const giveUp = () => pending.cancel(new Refusal("upstream_timeout", "It gave no answer in time."));
  const timer = setTimeout(giveUp, TIMEOUT_MS);
  const reply = await pending.started.finally(() => clearTimeout(timer));
  reply.discard();
  const { status } = reply;
  if (status === 401) gateway.attachments.noteRejected(attachment);
  if (status === 401 || status === 403)
    return { ok: false, status, detail: "The host rejected the credential." };
  if (status >= 500) return { ok: false, status, detail: "The host answered with a server error." };
  const detail =
    status < 300
      ? "The host answered."
      : "The host answered, but this path does not show whether the secret works. Try --path.";
  return { ok: true, status, detail };
}

export const sealRoutes = (gateway: Gateway): Route[] => [
  reads("GET /seal-keys", anyone, async () => ({ key_ids: gateway.keyring.keyIds() })),

  ownTransactions(
    "POST /credentials/{name}/test",
    apiCallers("credentials:seal"),
    async (_, { plane, caller, params, body }) => {
      const { credential, routes } = await plane.store.write(async (tx) => {
        const credential = requireUnrevoked(await credentialNamed(tx, caller.workspace, params.name));
        const routes = await routesUsing(tx, caller.workspace.id, credential, body.path);
        const entry = {
          credential: credential.id,
          path: redactForRecord(body.path.split("?", 1)[0] ?? ""),
          summary: `test credential ${credential.name}`,
        };
        tx.record("credential.test", { visible_to: caller.workspace.id, ...caller.actor, ...entry });
        return { credential, routes };
      });
      const opens = await checked("the seal", async () => {
        await gateway.attachments.verify(credential, caller.workspace.id);
        return { ok: true, status: null, detail: "The gateway opens it." };
      });
      const tries = (opens.ok ? routes : []).map((route) =>
        checked(`GET ${authorityOf(route.rule)}${body.path}`, () => testRoute(gateway, route, body.path)),
      );
      const checks = [opens, ...(await Promise.all(tries))];
      return { id: credential.id, name: credential.name, ok: checks.every(({ ok }) => ok), checks };
    },
  ),
];
