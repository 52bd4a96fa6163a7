import { Refusal } from "../base/errors.ts";
import { HOUR, MINUTE, SECOND } from "../base/time.ts";
import type { Outbound } from "../net/outbound.ts";
import { portOf } from "../net/proxy.ts";

export interface OAuthClient {
  tokenUrl: string;
  id: string;
  secret: string;
  scope: string | null;
  /** The token URL may be inside the network if an owner said that the host is. */
  internal: boolean;
}

export interface AccessToken {
  /** As it goes in `Authorization`. */
  value: string;
  renewAt: number;
}

const MAX_REPLY_BYTES = 256 * 1024;
const TIMEOUT_MS = 30 * SECOND;
const DEFAULT_LIFETIME_MS = 5 * MINUTE;

/** RFC 6749 §5.2. Nothing else that the server wrote is repeated, since it may hold the secret. */
const KNOWN_ERRORS =
  /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type|access_denied)$/;

const formEncoded = (text: string) => new URLSearchParams({ "": text }).toString().slice(1);

export const basicAuthOf = ({ id, secret }: OAuthClient): string =>
  `Basic ${Buffer.from(`${formEncoded(id)}:${formEncoded(secret)}`).toString("base64")}`;

/** The client credentials grant. Every server must take `Basic`, yet some take only the form. */
export async function fetchAccessToken(outbound: Outbound, client: OAuthClient): Promise<AccessToken> {
  let reply = await requestToken(outbound, client, { authorization: basicAuthOf(client) }, {});
  if ([400, 401, 403].includes(reply.status) && reply.fields.error !== "invalid_scope") {
    reply = await requestToken(outbound, client, {}, { client_id: client.id, client_secret: client.secret });
  }
  const { access_token, token_type = "bearer", expires_in, error } = reply.fields;
  const isUsable = typeof access_token === "string" && /^[!-~]+$/.test(access_token);
  if (reply.status !== 200 || !isUsable || String(token_type).toLowerCase() !== "bearer") {
    const why = typeof error === "string" && KNOWN_ERRORS.test(error) ? `, ${error}` : "";
    throw new Refusal(
      "upstream_failed",
      `${new URL(client.tokenUrl).host} gave no bearer token for the OAuth client (status ${reply.status}${why}). ` +
        "A person can check it with `outturn credentials test`.",
    );
  }
  const life =
    Number(expires_in) > 0 ? Math.min(Number(expires_in) * SECOND, 24 * HOUR) : DEFAULT_LIFETIME_MS;
  return { value: `Bearer ${access_token}`, renewAt: Date.now() + life - Math.min(MINUTE, life / 2) };
}

async function requestToken(outbound: Outbound, client: OAuthClient, headers: object, form: object) {
  const url = new URL(client.tokenUrl);
  const deadline = new AbortController();
  const timer = setTimeout(
    () => deadline.abort(new Refusal("upstream_timeout", `${url.host} gave no access token in time.`)),
    TIMEOUT_MS,
  );
  try {
    const reply = await outbound.request({
      host: url.hostname,
      port: portOf(url),
      tls: true,
      internal: client.internal,
      method: "POST",
      path: url.pathname + url.search,
      headers: {
        ...headers,
        accept: "application/json",
        "content-type": "application/x-www-form-urlencoded",
      },
      body: new URLSearchParams({
        grant_type: "client_credentials",
        ...(client.scope !== null && { scope: client.scope }),
        ...form,
      }).toString(),
      signal: deadline.signal,
    });
    return { status: reply.status, fields: fieldsOf(await reply.bytes(MAX_REPLY_BYTES)) };
  } finally {
    clearTimeout(timer);
  }
}

function fieldsOf(body: Buffer): Record<string, unknown> {
  try {
    return Object(JSON.parse(body.toString()));
  } catch {
    return {};
  }
}
