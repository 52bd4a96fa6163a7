import { v7 as uuid } from "uuid";
import { sameJson } from "../base/canonical.ts";
import { Refusal } from "../base/errors.ts";
import { CREDENTIAL_LABEL, seal, sealKeyId } from "../crypto/seal.ts";
import type { ExistingCredential, SealedCredential } from "../protocol/api/credentials.ts";
import { type Binding, bindingSchema, parseBinding } from "../protocol/formats/binding.ts";
import { checkSecret, headerValueOf } from "../protocol/formats/secret.ts";
import { name as nameField, validate } from "../protocol/model/fields.ts";
import type { ApiClient } from "./api-client.ts";

export interface CredentialOptions {
  name: string;
  hosts: string[];
  workspaces: string[];
  kind?: string | undefined;
  header?: string | undefined;
  prefix?: string | undefined;
  basic?: string | undefined;
  tokenUrl?: string | undefined;
  revision?: string | undefined;
}

export function parseSealKeyPin(hex: string | undefined): string {
  if (!hex) {
    throw new Refusal(
      "pin_mismatch",
      "No seal key is pinned, and a secret is never sealed to a key that a server merely offers. " +
        "Run `outturn login`, or set OUTTURN_SEAL_KEY to the key that `outturn status` shows.",
    );
  }
  if (!/^[0-9a-f]{64}$/i.test(hex.trim())) throw new Refusal("invalid_input", "A seal key is 64 hex digits.");
  return hex.trim().toLowerCase();
}

export async function requirePinnedSealKey(api: ApiClient, pin: string): Promise<void> {
  const { public_key } = await api.call("GET /v1/credentials/seal-key");
  if (public_key === pin) return;
  throw new Refusal(
    "pin_mismatch",
    `The plane offers the seal key ${sealKeyId(String(public_key))}, and ${sealKeyId(pin)} is pinned, so nothing was sealed. ` +
      "If the plane's owner has passed on a new key, pin it with `outturn seal-key accept KEY`, or in OUTTURN_SEAL_KEY.",
  );
}

type Sealer = (secret: string) => Promise<SealedCredential>;

/** Validates the options before anyone types a secret, and returns the function that seals it. */
export function prepareSeal(pin: string, options: CredentialOptions): Sealer {
  const { hosts, workspaces, kind = "static", header, tokenUrl } = options;
  requireOneKind(kind, options);
  const name = validate(nameField, options.name);
  const use = kind === "static" ? { header: header ?? "authorization" } : { token_url: tokenUrl };
  const binding = validate(bindingSchema, { credential: uuid(), kind, workspaces, hosts, ...use });
  return createSealer(pin, name, binding, Buffer.from(JSON.stringify(binding)), options);
}

/** Does the same for a new secret under a stored binding. Any options given must match that binding. */
export function prepareRotation(
  pin: string,
  current: ExistingCredential,
  options: { [Key in keyof CredentialOptions]?: CredentialOptions[Key] | undefined },
): Sealer {
  const bytes = Buffer.from(current.binding, "base64");
  const binding = parseBinding(bytes);
  const { hosts, header, kind, tokenUrl: token_url, workspaces } = options;
  const stated = Object.entries({ hosts, header, kind, token_url, workspaces }).filter(
    ([, value]) => value !== undefined,
  );
  const wanted = bindingSchema.safeParse({ ...binding, ...Object.fromEntries(stated) }).data;
  const comparable = (each: Binding) => ({ ...each, hosts: [...new Set(each.hosts)].sort() });
  if (!wanted || !sameJson(comparable(wanted), comparable(binding))) {
    throw new Refusal(
      "invalid_input",
      `Credential ${current.name} is bound to ${binding.hosts.join(", ")} as ${"header" in binding ? binding.header : binding.kind}, ` +
        "and a rotation cannot change a binding. Seal the secret under another name.",
    );
  }
  requireOneKind(binding.kind, options);
  return createSealer(pin, current.name, binding, bytes, options);
}

type FormatOptions = Pick<CredentialOptions, "header" | "prefix" | "basic" | "tokenUrl" | "revision">;

function requireOneKind(kind: string, { header, prefix, basic, tokenUrl }: FormatOptions): void {
  if (prefix !== undefined && basic !== undefined)
    throw new Refusal("invalid_input", "Give a prefix or a Basic user, not both.");
  if (kind === "static" ? tokenUrl === undefined : (header ?? prefix ?? basic) === undefined) return;
  throw new Refusal(
    "invalid_input",
    "A static credential has a header, and an OAuth client has a token URL. Give the flags of only one kind.",
  );
}

function createSealer(
  pin: string,
  name: string,
  binding: Binding,
  bytes: Buffer,
  { prefix, basic, revision }: FormatOptions,
): Sealer {
  const form = { ...(prefix !== undefined && { prefix }), ...(basic !== undefined && { basic }) };
  return async (secret) => {
    checkSecret(secret);
    const plaintext = binding.kind === "static" ? headerValueOf(secret, form) : secret;
    const sealed = await seal(pin, CREDENTIAL_LABEL, bytes, Buffer.from(plaintext));
    return {
      id: binding.credential,
      name,
      binding: bytes.toString("base64"),
      sealed: sealed.toString("base64"),
      key_id: sealKeyId(pin),
      form,
      ...(revision !== undefined && { revision }),
    };
  };
}
