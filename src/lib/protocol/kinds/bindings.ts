import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { headerName, host, name } from "../model/fields.ts";

const plannedCredential = z.strictObject({
  name,
  hosts: z.array(host).min(1),
  kind: z.enum(["static", "client_id", "client_secret"]),
  header: headerName.optional(),
  prefix: z.string().optional(),
  basic: z.string().optional(),
  token_url: z.string().optional(),
});

export type PlannedCredential = z.output<typeof plannedCredential>;

/** There are several for an OAuth client, and where some hosts take the secret in Basic form. */
const plan = z.strictObject({
  skill_version: z.number().int(),
  credentials: z.array(plannedCredential).min(1),
});

/** Agrees on where a secret may go. The signer then seals it on their own machine, to what they signed. */
export const credentialBind = defineKind({
  kind: "credential.bind",
  request: z.strictObject({ skill: name.describe("The skill whose hosts and header the secret is for") }),
  becomes: plan,
  result: plan,
  title: ({ change }) => `seal a credential for skill ${change.skill}`,
});
