import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Refusal } from "../../base/errors.ts";
import { type JsonObject, objectIn, textOf } from "../../base/json-values.ts";
import { LIMITS } from "../../base/limits.ts";
import { readStream } from "../../base/read-stream.ts";
import type { Connection } from "../../client/api-client.ts";
import { transportFor } from "../../client/transport.ts";
import { CALL_PREFIX } from "../../protocol/api/egress.ts";
import { TUNNEL_HEADER } from "../../protocol/api/headers.ts";
import { DEFAULT_PORTS } from "../../protocol/model/host-and-port.ts";
import type { Forwarder } from "../run/forwarders.ts";
import { REFRESH_PLACEHOLDER, refreshTokenOf, type SignIn, saveTokens } from "./sign-in.ts";

/** Any other field or header, such as a code, could get another account's tokens into the person's file. */
const KEPT_FIELDS = ["client_id", "client_secret", "scope"];
const KEPT_HEADERS = ["user-agent", "originator"];

interface Gateway extends Pick<Connection, "url" | "caFile"> {
  token(): Promise<string>;
}

const readText = async (message: IncomingMessage, source: string): Promise<string> =>
  (await readStream(message, { source, maxBytes: LIMITS.secretBytes })).toString();

function parseObject(text: string): JsonObject {
  try {
    return objectIn(JSON.parse(text));
  } catch {
    return {};
  }
}

/** The same refresh, in the same format, with the real token. */
async function withRealToken(request: IncomingMessage, signIn: SignIn) {
  const text = await readText(request, "The request");
  const isJson = /json/i.test(request.headers["content-type"] ?? "");
  const given = isJson ? parseObject(text) : Object.fromEntries(new URLSearchParams(text));
  const refresh_token = refreshTokenOf(signIn);
  if (given.refresh_token !== REFRESH_PLACEHOLDER || !refresh_token)
    throw new Refusal("forbidden", "Sign in outside the sandbox, and then start the program again.");
  const kept = KEPT_FIELDS.filter((name) => given[name]).map((name) => [name, textOf(given[name])]);
  const fields = { ...Object.fromEntries(kept), grant_type: "refresh_token", refresh_token };
  return {
    used: refresh_token,
    body: isJson ? JSON.stringify(fields) : new URLSearchParams(fields).toString(),
    headers: {
      ...Object.fromEntries(Object.entries(request.headers).filter(([name]) => KEPT_HEADERS.includes(name))),
      "content-type": isJson ? "application/json" : "application/x-www-form-urlencoded",
      "accept-encoding": "identity",
    },
  };
}

/** Makes a program's calls to its token URL for it, through the gateway, and leaves the rest to `next`. */
export function refreshingSignIn(signIn: SignIn | undefined, gateway: Gateway, next: Forwarder): Forwarder {
  if (!signIn) return next;
  const { hostname, pathname } = new URL(signIn.tokenUrl);

  const refresh: Forwarder = async (_target, request, response) => {
    const { used, body, headers } = await withRealToken(request, signIn);
    const url = new URL(`${gateway.url.replace(/\/$/, "")}${CALL_PREFIX}${hostname}${pathname}`);
    const transport = await transportFor(url, gateway.caFile);
    // It goes on if the program hangs up, or the new token would be lost.
    const outgoing = transport.request(url, {
      ...transport.options,
      method: "POST",
      headers: { ...headers, [TUNNEL_HEADER]: await gateway.token() },
    });
    const [reply] = (await once(outgoing.end(body), "response")) as [IncomingMessage];
    const tokens = parseObject(await readText(reply, "The reply"));
    if (reply.statusCode === 200 && tokens.access_token) saveTokens(signIn, tokens);
    if (tokens.refresh_token) tokens.refresh_token = REFRESH_PLACEHOLDER;
    response.writeHead(reply.statusCode ?? 502, { "content-type": "application/json" });
    response.end(JSON.stringify(tokens).replaceAll(used, REFRESH_PLACEHOLDER));
  };

  let last: Promise<unknown> = Promise.resolve();
  return (target, request, response) => {
    const isTokenUrl =
      target.host === hostname && target.port === DEFAULT_PORTS.https && target.path === pathname;
    if (!isTokenUrl || request.method !== "POST") return next(target, request, response);
    // One at a time: a provider may end the sign-in if a token is used twice.
    const refreshing = last.then(() => refresh(target, request, response));
    last = refreshing.catch(() => {});
    return refreshing;
  };
}
