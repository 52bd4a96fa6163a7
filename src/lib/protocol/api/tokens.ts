import * as z from "zod";
import { id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const tokenStatus = z.object({
  id,
  state: z.enum(["active", "expired", "revoked"]),
  created_by: name,
  created_at: time,
  expires_at: time.nullable(),
});

const tokenView = tokenStatus.extend({
  name,
  authorities: z.array(z.string()),
  audiences: z.array(z.string()),
  credential_ids: z.array(id),
});

export const tokensApi = {
  "GET /v1/tokens": { summary: "List service tokens", query: pageQuery, reply: pageOf(tokenView) },
  "GET /v1/tokens/{name}": { summary: "Read a service token's terms", reply: tokenView },
  "POST /v1/tokens/{name}/revoke": { summary: "Revoke a service token", reply: tokenView },
} satisfies Endpoints;
