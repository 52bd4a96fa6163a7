import * as z from "zod";
import { sha256Hex } from "../../base/canonical.ts";
import { plural } from "../../base/text.ts";
import { revision, sealedCredentials, sealKeyIdField, storedItem } from "../api/credentials.ts";
import { parseBinding } from "../formats/binding.ts";
import { defineKind } from "../model/effect.ts";
import { hash, host, id, name } from "../model/fields.ts";

export const sealDigest = (sealed: string): string => sha256Hex(Buffer.from(sealed, "base64"));

const newSeal = z.strictObject({
  id,
  name,
  hosts: z.array(host),
  revision: revision.nullable(),
  seal_sha256: hash,
});

/** New secrets for credentials, with any new credentials that must come with them or not at all. */
export const credentialRotate = defineKind({
  kind: "credential.rotate",
  request: z.strictObject({ credentials: sealedCredentials }),
  // The audit log is permanent and a revocation must wipe the seal, so the effect holds only its digest.
  change: z.strictObject({ credentials: z.array(newSeal) }),
  state: ({ credentials }) => ({
    credentials: credentials.map((each) => ({
      id: each.id,
      name: each.name,
      hosts: parseBinding(Buffer.from(each.binding, "base64")).hosts,
      revision: each.revision ?? null,
      seal_sha256: sealDigest(each.sealed),
    })),
  }),
  replaces: z.strictObject({ seals: z.array(z.strictObject({ name, fingerprint: z.string() })) }),
  result: z.object({ items: z.array(storedItem) }),
  title: ({ change: { credentials } }) =>
    credentials.length === 1
      ? `rotate credential ${credentials[0]?.name}`
      : `replace or add ${plural(credentials.length, "credential")}`,
});

const publicKey = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[0-9a-f]{64}$/, "must be 64 hex digits");

const sealKey = z.strictObject({ public_key: publicKey, key_id: sealKeyIdField });

export const sealKeyRotate = defineKind({
  kind: "seal_key.rotate",
  request: z.strictObject({ public_key: publicKey }),
  replaces: sealKey,
  becomes: sealKey,
  result: sealKey,
  title: ({ becomes }) => `make ${becomes.key_id} the seal key`,
});

export const credentialKinds = [credentialRotate, sealKeyRotate];
