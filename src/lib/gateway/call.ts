import type { IncomingMessage } from "node:http";
import { Refusal } from "../base/errors.ts";
import type { HttpCall } from "../plane/decision/decide.ts";
import { isCredentialHeader, ownCredential } from "../plane/features/egress/own-credentials.ts";
import { parseHostAndPort } from "../protocol/model/host-and-port.ts";
import { containsToken } from "../protocol/model/names.ts";
import { tokenIn } from "./agent-token.ts";
import type { Cookies } from "./cookies.ts";
import { endToEnd } from "./hop-by-hop.ts";
import type { MemoryShare } from "./request-bodies.ts";
import type { SpoolFile } from "./spool.ts";

/** A request as it reached the gateway, however it came: under `/to/`, or through a tunnel. */
export interface IncomingCall {
  token: string | undefined;
  /** `HOST[:PORT]`, as the agent wrote it. */
  authority: string;
  /** The path and the query, with nothing decoded or tidied. */
  target: string;
  request: IncomingMessage;
  /** The URL at which the agent reaches this host's root, where that is not the host's own. */
  base?: string;
}

/** What an agent asks the gateway to send. */
export interface GatewayCall extends HttpCall {
  body: IncomingMessage | Buffer | SpoolFile | undefined;
  /** It is sent on only when the reply will not be searched, and is no part of what an approval binds. */
  acceptEncoding: string | undefined;
  /** Headers that speak to the gateway and are not sent on: `prefer`, and any that start with `outturn-`. */
  controls: Record<string, string>;
  /** Its share of the memory for bodies, in case its body has to be buffered. */
  memory: MemoryShare;
  /** Whether the agent has hung up. */
  hasDisconnected(): boolean;
}

/** The gateway sets these itself. A forwarding header would let an agent pose as another address. */
const DROPPED = /^(host|expect|accept-encoding|forwarded|x[-_]forwarded[-_].*|x[-_]real[-_]ip)$/;

/** These would make some servers act on another path than the one that was judged. */
const REROUTING = /^x[-_](original|rewrite)[-_]ur[il]$/;

const invalid = (message: string) => new Refusal("invalid_input", message);

export function parseCall(
  { token, authority, target, request }: IncomingCall,
  memory: MemoryShare,
  cookies: Cookies,
): GatewayCall {
  const { method = "GET", headers: given, socket } = request;
  const hostAndPort = parseHostAndPort(authority);
  if (!hostAndPort)
    throw new Refusal("egress_denied", "That is not a valid host. Call /to/HOST/PATH or /to/HOST:PORT/PATH.");
  // Any other upgrade is only an offer, and is dropped with the hop-by-hop headers.
  if (given.upgrade !== undefined && /websocket/i.test(given.upgrade))
    throw new Refusal("upgrade_refused", "The gateway cannot check a WebSocket. Use plain HTTP requests.");
  // The reply to TRACE would echo the request, credential included.
  if (method === "TRACE") throw invalid("The gateway does not forward TRACE requests.");
  const hasBody = given["transfer-encoding"] !== undefined || Number(given["content-length"] ?? 0) > 0;
  if (containsToken(target)) throw invalid("The URL holds an Outturn token, which the host must not see.");
  const { headers, controls } = sortHeaders(request, token);
  const cookie = headers.cookie
    ? cookies.forHost([headers.cookie].flat().join("; "), hostAndPort.host)
    : undefined;
  if (cookie?.header) headers.cookie = cookie.header;
  else if (cookie) delete headers.cookie;
  return {
    type: "http",
    ...hostAndPort,
    method,
    path: target.split("?", 1)[0] ?? "",
    target,
    headers,
    controls,
    acceptEncoding: given["accept-encoding"],
    hasKnownCookies: !cookie || cookie.isKnown,
    hasBody,
    body: hasBody ? request : undefined,
    memory,
    hasDisconnected: () => socket.destroyed,
  };
}

/** Raw headers are read because Node drops or joins a repeated one. */
function sortHeaders(
  { rawHeaders, headers: given }: IncomingMessage,
  token: string | undefined,
): Pick<GatewayCall, "headers" | "controls"> {
  const headers: GatewayCall["headers"] = Object.create(null);
  const controls: GatewayCall["controls"] = Object.create(null);
  const isEndToEnd = endToEnd(given.connection);
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index]?.toLowerCase() ?? "";
    let value = rawHeaders[index + 1] ?? "";
    if (REROUTING.test(name)) throw new Refusal("ambiguous_request", `Send the real path, and no ${name}.`);
    if (name.startsWith("outturn-") || name === "prefer") {
      controls[name] = name in controls ? `${controls[name]}, ${value}` : value;
      value = name === "prefer" ? withoutWait(value) : "";
      if (value === "") continue;
    }
    const carried = tokenIn(value);
    if (carried !== undefined && carried !== token)
      throw new Refusal(
        "credential_header_refused",
        `The request has a second Outturn token, in ${name.slice(0, 64)}. Send one.`,
      );
    if (carried !== undefined) continue;
    // No rule can pass on a credential that is meant for this hop, such as `Proxy-Authorization`.
    if (!isEndToEnd(name) && isCredentialHeader(name, value)) throw ownCredential(name);
    if (!isEndToEnd(name) || DROPPED.test(name)) continue;
    const earlier = headers[name];
    headers[name] = earlier === undefined ? value : [earlier, value].flat();
  }
  return { headers, controls };
}

/** `wait` is for the gateway. Other preferences, such as `return=minimal`, are the host's. */
const withoutWait = (prefer: string): string =>
  prefer
    .split(",")
    .filter((preference) => !/^\s*wait\s*=/i.test(preference))
    .join(",")
    .trim();

/**
 * Before a large push git sends an empty one, to see whether it needs to log in. That changes nothing, and
 * would use up an approval, so the gateway answers it. Four bytes have no room for a command.
 */
export const isGitProbe = ({ method, path, headers }: GatewayCall): boolean =>
  method === "POST" && headers["content-length"] === "4" && path.endsWith("/git-receive-pack");
