import * as z from "zod";
import { personView, roleView } from "../kinds/people.ts";
import { fingerprint, id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const peopleApi = {
  "POST /v1/login/challenge": {
    summary: "Get a challenge to sign, made with the plane's identity key",
    body: z.object({ nonce: z.string().max(128) }),
    reply: z.object({ plane_key: z.string(), challenge: z.string() }),
  },
  "POST /v1/login": {
    summary: "Trade a signed challenge for a login token and a token that can only freeze",
    body: z.object({ challenge: z.string().max(4096), signature: z.string().max(8192) }),
    reply: z.object({
      person: name,
      token: z.string(),
      freeze_token: z.string(),
      gateway_url: z.string(),
      workspaces: z.array(z.object({ id, name })),
    }),
  },
  "POST /v1/logout": {
    summary: "End this login and its freeze token",
    reply: z.object({ person: name }),
  },
  "GET /v1/people": {
    summary: "List the people in this workspace",
    query: pageQuery,
    reply: pageOf(personView),
  },
  "GET /v1/people/{name}": {
    summary: "Read a person, with what they hold in this workspace",
    reply: personView.extend({ authorities: z.array(z.string()), last_seen_at: time.nullable() }),
  },
  "POST /v1/people/{name}/logout": {
    summary: "End every login of a person",
    reply: z.object({ name, logins_ended: z.number() }),
  },
  "GET /v1/roles": { summary: "List roles", query: pageQuery, reply: pageOf(roleView) },
  "GET /v1/roles/{name}": { summary: "Read a role", reply: roleView.extend({ held_by: z.array(name) }) },
  "GET /v1/keys": {
    summary: "List every key that can sign, and the newest audit entry",
    reply: z.object({ seq: z.number(), keys: z.array(z.object({ person: name, fingerprint })) }),
  },
} satisfies Endpoints;
