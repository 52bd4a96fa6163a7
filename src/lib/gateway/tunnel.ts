import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { Refusal } from "../base/errors.ts";
import { type Claims, requireAudience } from "../plane/auth/token-signer.ts";
import { decide } from "../plane/decision/decide.ts";
import { prepareTurn, requireTurn } from "../plane/decision/implicit-turn.ts";
import { requireStillAllowed } from "../plane/decision/still-allowed.ts";
import type { Plane } from "../plane/plane.ts";
import { type AuditFields, auditFieldsOf, recordRefusal } from "../plane/routing/audit-fields.ts";
import { TUNNEL_PREFIX, TUNNEL_PROTOCOL } from "../protocol/api/egress.ts";
import { REFUSAL_HEADER } from "../protocol/api/headers.ts";
import { asRefusal, PROBLEM_TYPE } from "../protocol/api/problem.ts";
import { parseHostAndPort } from "../protocol/model/host-and-port.ts";
import { redactForRecord } from "../redact/text.ts";
import { problemForAgent } from "./agent-problem.ts";
import { agentTokenOf } from "./agent-token.ts";
import type { Gateway } from "./serve-call.ts";

const SWITCHED = `HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: ${TUNNEL_PROTOCOL}\r\n\r\n`;

/** A tunnel starts as an upgrade and not as a CONNECT, which a reverse proxy would not pass on. */
export const asksForTunnel = ({ method, url = "", headers }: IncomingMessage): boolean =>
  method === "GET" &&
  headers.upgrade === TUNNEL_PROTOCOL &&
  url.startsWith(TUNNEL_PREFIX) &&
  // With a body, Node would hand over a stream that is not the socket.
  !("content-length" in headers || "transfer-encoding" in headers);

function placeOf({ url = "" }: IncomingMessage): { host: string; port: number } {
  const { host, port } = parseHostAndPort(url.slice(TUNNEL_PREFIX.length)) ?? {};
  if (host && port) return { host, port };
  throw new Refusal("invalid_input", `Ask for a tunnel at ${TUNNEL_PREFIX}HOST:PORT.`);
}

/** Decides and records a tunnel in one transaction. `entry` gains the turn's id and the host. */
function authorizeTunnel(
  { store, shares }: Plane,
  claims: Claims,
  request: IncomingMessage,
  entry: AuditFields,
) {
  const place = placeOf(request);
  entry.host = redactForRecord(`${place.host}:${place.port}`);
  const authorize = () =>
    store.allow(
      async (tx) => {
        const presented = await requireTurn(tx, claims);
        entry.session = presented.actor.session;
        const { route, ...allowed } = await decide(tx, presented, { type: "tunnel", ...place });
        if (!route) throw new Error("A tunnel was allowed without a rule");
        tx.record("tunnel.opened", { ...entry, decision: "allow" });
        return { ...allowed, route };
      },
      (reader) => prepareTurn(store, reader, claims),
    );
  return shares.run(claims, authorize);
}

/** Joins two sockets until both have ended, one breaks or `signal` aborts. */
async function join(client: Socket, host: Socket, signal: AbortSignal): Promise<void> {
  // Either side may finish sending and still wait for the other's answer.
  client.allowHalfOpen = host.allowHalfOpen = true;
  const broken = new AbortController();
  const either = { signal: AbortSignal.any([signal, broken.signal]) };
  await Promise.all([pipeline(client, host, either), pipeline(host, client, either)]).catch(() => {
    broken.abort();
    client.destroy();
    host.destroy();
  });
}

function refuseUpgrade(client: Socket, refusal: Refusal): void {
  const body = JSON.stringify(problemForAgent(refusal));
  const head = [
    `HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status]}`,
    `content-type: ${PROBLEM_TYPE}`,
    `content-length: ${Buffer.byteLength(body)}`,
    `${REFUSAL_HEADER}: ${refusal.code}`,
    "connection: close",
  ];
  client.write(`${head.join("\r\n")}\r\n\r\n${body}`);
  client.destroySoon();
}

/** Serves an agent's opaque connection to one host and port, for as long as its rule and its turn allow. */
export async function serveTunnel(gateway: Gateway, request: IncomingMessage, client: Socket): Promise<void> {
  const { plane, outbound, openCalls, logError } = gateway;
  const cut = new AbortController();
  let claims: Claims | undefined;
  let entry: AuditFields | undefined;
  let unwatch: (() => void) | undefined;
  client.on("error", () => client.destroy());
  try {
    claims = await plane.tokens.verify(agentTokenOf(request.headers));
    plane.ports.gateway?.identify(request, claims);
    entry = { ...auditFieldsOf(claims), method: "CONNECT" };
    requireAudience(claims, "outturn:gateway");
    const allowed = await authorizeTunnel(plane, claims, request, entry);
    const byKey = claims.use === "agent";
    unwatch = openCalls.add({
      sessionId: allowed.session?.id,
      check: (reader) => requireStillAllowed(reader, allowed, byKey),
      cut: (reason) => cut.abort(reason),
    });
    const host = await outbound.connect(allowed.route.destination);
    if (cut.signal.aborted) {
      host.destroy();
      throw cut.signal.reason;
    }
    client.setKeepAlive(true, 60_000).write(SWITCHED);
    await join(client, host, AbortSignal.any([cut.signal, plane.closing]));
    const closed = {
      ...entry,
      bytes_sent: host.bytesWritten,
      bytes_received: host.bytesRead,
      code: (cut.signal.reason as Refusal | undefined)?.code,
    };
    await plane.store.write(async (tx) => tx.record("tunnel.closed", closed)).catch(logError);
  } catch (error) {
    const refusal = asRefusal(error);
    if (refusal !== error) logError(error);
    if (entry) await recordRefusal(plane, "call.refused", entry, refusal, claims);
    refuseUpgrade(client, refusal);
  } finally {
    unwatch?.();
  }
}
