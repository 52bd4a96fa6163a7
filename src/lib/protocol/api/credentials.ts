import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const sealKeyIdField = z.string().regex(/^[0-9a-f]{16}$/, "must be 16 hex digits");

export const revision = z
  .string()
  .regex(/^[\w.:+-]{1,64}$/, "must be up to 64 letters, digits and . : + - _, such as 2 or 2027-01");

/** How a secret became its header's value. It is no secret, and lets a rotation do the same. */
const secretForm = z.strictObject({
  prefix: z.string().max(200).optional(),
  basic: z.string().max(200).optional(),
});

export type SecretForm = z.output<typeof secretForm>;

export const sealedCredential = z.strictObject({
  id,
  name,
  binding: z.base64(),
  sealed: z.base64(),
  key_id: sealKeyIdField,
  form: secretForm.optional(),
  revision: revision.optional(),
});

export type SealedCredential = z.output<typeof sealedCredential>;

export const sealedCredentials = z
  .array(sealedCredential)
  .min(1)
  .max(LIMITS.credentialsPerImport)
  .refine(
    (all) => new Set(all.map((each) => each.name)).size === all.length,
    "must each have their own name",
  );

export const credentialView = z.object({
  id,
  name,
  key_id: z.string(),
  fingerprint: z.string(),
  revision: z.string().nullable(),
  state: z.enum(["active", "revoked"]),
  kind: z.string(),
  hosts: z.array(z.string()),
  header: z.string().nullable(),
  token_url: z.string().nullable(),
  created_by: name,
  created_at: time,
  rotated_by: name.nullable(),
  rotated_at: time.nullable(),
  last_used_at: time.nullable(),
  revoked_at: time.nullable(),
});

export type CredentialView = z.output<typeof credentialView>;

export const storedItem = credentialView.extend({ status: z.enum(["created", "rotated", "unchanged"]) });

export type StoredItem = z.output<typeof storedItem>;

/** Everything that is needed to seal a replacement secret for a credential. */
const existingCredential = credentialView.extend({ binding: z.base64(), form: secretForm.nullable() });

export type ExistingCredential = z.output<typeof existingCredential>;

export const credentialsApi = {
  "GET /v1/credentials/seal-key": {
    summary: "Read the gateway's public key. Compare it with a pin before sealing to it.",
    reply: z.object({ public_key: z.string(), key_id: z.string(), suite: z.string(), info: z.string() }),
  },
  "POST /v1/credentials": {
    summary: "Store a sealed credential",
    body: sealedCredential,
    status: 201,
    reply: credentialView,
  },
  "POST /v1/credentials/lookup": {
    summary: "Find the credentials that have these names, or that last had them, in order to seal them again",
    body: z.strictObject({ names: z.array(name).max(LIMITS.credentialsPerImport) }),
    reply: z.object({
      items: z.array(existingCredential),
      signs: z.boolean().describe("Whether this caller rotates by a signed change."),
    }),
  },
  "POST /v1/credentials/import": {
    summary: "Store many seals, all or none. A known id is a rotation, for a service token that names it.",
    body: z.strictObject({ credentials: sealedCredentials }),
    bodyLimit: LIMITS.credentialImportBytes,
    reply: z.object({ items: z.array(storedItem) }),
  },
  "GET /v1/credentials": { summary: "List credentials", query: pageQuery, reply: pageOf(credentialView) },
  "GET /v1/credentials/{name}": { summary: "Read a credential's binding", reply: credentialView },
  "POST /v1/credentials/{name}/revoke": {
    summary: "Revoke a credential and wipe its seal",
    reply: credentialView,
  },
} satisfies Endpoints;

const check = z.object({
  what: z.string(),
  ok: z.boolean(),
  status: z.number().nullable(),
  detail: z.string(),
});

export type CredentialCheck = z.output<typeof check>;

/** On the gateway's port, because only the gateway can open a seal. */
export const sealsApi = {
  "GET /seal-keys": {
    summary: "The ids of the seal keys that this gateway holds",
    reply: z.object({ key_ids: z.array(z.string()) }),
  },
  "POST /credentials/{name}/test": {
    summary: "Open a credential's seal, and try it where a signed rule uses it",
    body: z.strictObject({
      path: z.string().max(2000).startsWith("/", "must start with /").default("/"),
    }),
    reply: z.object({ id, name, ok: z.boolean(), checks: z.array(check) }),
  },
} satisfies Endpoints;
