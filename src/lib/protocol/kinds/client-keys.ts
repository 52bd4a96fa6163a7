import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { readClientKey } from "../../crypto/client-key.ts";
import { time } from "../model/fields.ts";

/** A public JWK or PEM, which is normalized to a JWK. */
export const clientKey = z.union([z.string().max(16_384), z.looseObject({})]).transform((given, context) => {
  try {
    return readClientKey(given);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
    return z.NEVER;
  }
});

export const thumbprint = z.string().regex(/^[\w-]{43}$/, "must be a key's thumbprint");

export const MAX_CLIENT_KEYS = 5;

export const clientKeyView = z.object({
  id: z.string(),
  thumbprint,
  type: z.string(),
  state: z.enum(["active", "revoked"]),
  created_at: time,
});
