import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { decodeUtf8, parseJson } from "../../base/text.ts";
import { headerName, host, id, validate } from "../model/fields.ts";

/** Headers that frame or route a request, which a credential must not set. */
const RESERVED_HEADER =
  /^(host|connection|content-length|transfer-encoding|upgrade|te|trailer|expect|keep-alive)$/;

const reach = {
  workspaces: z.union([z.array(id).min(1).max(200), z.tuple([z.literal("*")]), z.literal("*")]),
  hosts: z.array(host).min(1).max(200),
};

/**
 * Where a secret may be used. Its JSON is the seal's associated data, so it is sent and stored as
 * the exact bytes that were sealed and is never written again from this type.
 */
export const bindingSchema = z.discriminatedUnion("kind", [
  z.strictObject({
    credential: id,
    kind: z.literal("static"),
    ...reach,
    header: headerName.refine((header) => !RESERVED_HEADER.test(header), "cannot carry a credential"),
  }),
  z.strictObject({
    credential: id,
    kind: z.enum(["client_id", "client_secret"]),
    ...reach,
    token_url: z.url({ protocol: /^https$/, error: "must be an https URL" }),
  }),
]);

export type Binding = z.output<typeof bindingSchema>;

export function parseBinding(bytes: Uint8Array): Binding {
  const written = parseJson(decodeUtf8(bytes, "The binding"), "The binding");
  const binding = validate(bindingSchema, written);
  if (!isDeepStrictEqual(binding, written)) {
    throw new Refusal("invalid_input", "The binding's hosts, header and ids must be in lower-case ASCII.");
  }
  return binding;
}

export const isForEveryWorkspace = (binding: Binding): boolean => binding.workspaces[0] === "*";

export const bindsWorkspace = (binding: Binding, workspaceId: string): boolean =>
  isForEveryWorkspace(binding) || (binding.workspaces as string[]).includes(workspaceId);

export function requireBoundHost(binding: Binding, name: string, host: string): void {
  if (binding.hosts.includes(host)) return;
  throw new Refusal(
    "host_not_bound",
    `Credential ${name} is sealed for ${binding.hosts.slice(0, 5).join(", ")}, and not for ${host}. ` +
      "Seal the secret again, under another name, with that --host.",
  );
}

export const nameTaken = (name: string): Refusal =>
  new Refusal(
    "already_exists",
    `A credential is named ${name}. To replace its secret, run \`outturn credentials rotate ${name}\`.`,
  );
