import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { id, name, normalizedString, time } from "../model/fields.ts";
import { canonicalHost, MANAGE_HOST } from "../model/hosts.ts";

/** People paste the address of the call as often as the base URL. */
function normalizeBaseUrl(text: string): string | undefined {
  const url = text.length <= 500 ? URL.parse(text.trim()) : null;
  const host = url && canonicalHost(url.hostname);
  if (!url || !host || host === MANAGE_HOST || !/^https?:$/.test(url.protocol) || url.port === "0")
    return undefined;
  if (url.username || url.password || url.search || url.hash) return undefined;
  url.hostname = host;
  return url.origin + url.pathname.replace(/(\/+chat\/completions)*\/*$/, "");
}

const terms = {
  url: normalizedString(
    normalizeBaseUrl,
    "must be a base URL such as https://api.example.com/v1, with no key or query in it",
  ),
  model: z
    .string()
    .trim()
    .regex(/^[\x20-\x7e]{1,200}$/, "must be the name that the server knows the model by"),
  internal: z.boolean().default(false),
};

const credentialUsed = z.strictObject({ id, name }).nullable();

const modelSettings = z.strictObject({ ...terms, credential: credentialUsed });

export type ModelSettings = z.output<typeof modelSettings>;

export const modelView = modelSettings.extend({ set_by: name, set_at: time });

export const modelSet = defineKind({
  kind: "model.set",
  request: z.strictObject({ ...terms, credential: name.nullable().default(null) }),
  replaces: modelSettings.nullable(),
  becomes: z.strictObject({ credential: credentialUsed }),
  result: modelView,
  title: ({ change }) => `let the admin agent use a model at ${new URL(change.url).host}`,
});

export const modelRemove = defineKind({
  kind: "model.remove",
  request: z.strictObject({}),
  replaces: modelSettings,
  result: z.object({}),
  title: () => "take the admin agent's model away",
});

export const modelKinds = [modelSet, modelRemove];
