import * as z from "zod";
import { SERVICE_AUTHORITIES } from "../model/authorities.ts";
import { defineKind } from "../model/effect.ts";
import { duration, id, name, setOf, time } from "../model/fields.ts";

export const TOKEN_TTL = "90d";

/** A resource server's address, which is compared as a plain string. */
export const audience = z
  .url({ protocol: /^https?$/, error: "must be a resource server's http or https URL" })
  .max(500)
  .regex(/^[\x21\x22\x24-\x7e]+$/, "must be plain ASCII with no fragment");

export const tokenCreate = defineKind({
  kind: "token.create",
  request: z.strictObject({
    name,
    authorities: setOf(z.enum(SERVICE_AUTHORITIES)).min(1),
    audiences: setOf(audience).default([]),
    credentials: setOf(name, 2000).default([]),
    ttl: duration.default(TOKEN_TTL),
  }),
  becomes: z.strictObject({ credential_ids: z.array(id) }),
  result: z.object({ id, name, workspace_id: id, token: z.string(), expires_at: time }),
  title: ({ change }) => `create service token ${change.name}`,
});

export const tokenKinds = [tokenCreate];
