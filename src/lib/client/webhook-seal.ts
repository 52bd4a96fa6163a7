import { randomBytes } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { seal, sealKeyId } from "../crypto/seal.ts";
import {
  SECRET_PREFIX,
  WEBHOOK_LABEL,
  type WebhookSecrets,
  webhookBinding,
  webhookSettings,
} from "../protocol/kinds/webhooks.ts";
import { validate } from "../protocol/model/fields.ts";
import { DEFAULT_PORTS } from "../protocol/model/host-and-port.ts";

const MAX_URL_LENGTH = 4096;

export interface WebhookOptions {
  http?: boolean | undefined;
  internal?: boolean | undefined;
  format?: string | undefined;
  events?: string[] | undefined;
  plane_events?: boolean | undefined;
}

const invalid = (message: string) => new Refusal("invalid_input", message);

/** No message repeats the text, which may be a secret. */
export function parseWebhookUrl(given: string): URL {
  const text = given.trim();
  if (!/^https?:\/\/[^\s\p{C}]+$/iu.test(text) || text.length > MAX_URL_LENGTH || !URL.canParse(text))
    throw invalid(
      `Give one URL that starts with https://, with no spaces, of up to ${MAX_URL_LENGTH} characters.`,
    );
  const url = new URL(text);
  if (url.username || url.password)
    throw invalid(
      "The URL has a user or a password, which is never sent. Have the receiver check the signature.",
    );
  return url;
}

export const isSlackUrl = ({ hostname }: URL): boolean => /^hooks\.slack(-gov)?\.com\.?$/.test(hostname);

/** Makes a signing secret, and seals it to the gateway with the URL's path. The rest is for the card. */
export async function sealWebhook(pin: string, workspaceId: string, url: URL, plan: WebhookOptions) {
  const http = url.protocol === "http:";
  if (http !== (plan.http ?? false))
    throw invalid(
      http ? "An http:// URL needs --internal and --http." : "--http is only for an http:// URL.",
    );
  const terms = validate(webhookSettings, {
    ...plan,
    host: url.hostname,
    port: url.port ? Number(url.port) : DEFAULT_PORTS[http ? "http" : "https"],
    format: plan.format ?? (isSlackUrl(url) ? "slack" : "standard"),
  });
  const secret = SECRET_PREFIX + randomBytes(32).toString("base64");
  const secrets: WebhookSecrets = { path: url.pathname + url.search, secret };
  const sealed = await seal(
    pin,
    WEBHOOK_LABEL,
    webhookBinding(workspaceId, terms),
    Buffer.from(JSON.stringify(secrets)),
  );
  return { request: { ...terms, sealed: sealed.toString("base64"), key_id: sealKeyId(pin) }, secret };
}
