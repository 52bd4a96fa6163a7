import type { IncomingHttpHeaders } from "node:http";
import type { Endpoint, Endpoints, ParamsOf, Received } from "../../protocol/api/contract.ts";
import { validate } from "../../protocol/model/fields.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Audience, Claims } from "../auth/token-signer.ts";
import type { Plane } from "../plane.ts";
import type { AuditFields } from "./audit-fields.ts";

/** A request as a listener hands it over, with the token's signature and audience checked. */
export interface Request {
  plane: Plane;
  claims: Claims | undefined;
  headers: IncomingHttpHeaders;
  params: Record<string, string>;
  query: unknown;
  body: unknown;
  /** How a refusal of this request will be recorded. Handlers add to it as they learn more. */
  attempt: AuditFields;
  /** Whether the caller has hung up. */
  hasDisconnected(): boolean;
}

export interface Route {
  key: string;
  endpoint: Endpoint;
  /** Undefined for a route that takes no token. */
  audience: Audience | undefined;
  handle(request: Request): Promise<unknown>;
}

/** Who may call a route. `authenticate` runs on the same state as the handler. */
export interface Access<Caller, State extends Reader = Reader> {
  audience: Audience | undefined;
  authenticate: (state: State, request: Request) => Promise<Caller>;
}

export const anyone: Access<undefined> = { audience: undefined, authenticate: async () => undefined };

export function tokensFor<Caller, State extends Reader = Reader>(
  audience: Audience,
  authenticate: (state: State, claims: Claims, request: Request) => Promise<Caller>,
): Access<Caller, State> {
  return {
    audience,
    authenticate(state, request) {
      if (request.claims?.aud !== audience)
        throw new Error(`A listener let through a token not for ${audience}`);
      return authenticate(state, request.claims, request);
    },
  };
}

export interface RouteCall<Key, E, Caller>
  extends Pick<Request, "plane" | "headers" | "attempt" | "hasDisconnected"> {
  caller: Caller;
  /** Checks the caller again, for a reply that stays open. */
  reauthenticate(): Promise<Caller>;
  params: Record<ParamsOf<Key>, string>;
  query: Received<E, "query">;
  body: Received<E, "body">;
}

/** A streamed reply gives text until it is done or the signal says that the reader has gone. */
export type StreamedReply = (gone: AbortSignal) => AsyncIterable<string>;

type Handler<State, Key, E, Caller> = (
  state: State,
  call: RouteCall<Key, E, Caller>,
) => Promise<E extends { stream: string } ? StreamedReply : Received<E, "reply">>;

/** Runs a handler with a reader or a transaction. */
type StateRunner<State> = <T>(request: Request, work: (state: State) => Promise<T>) => Promise<T>;

/** Builders for the routes of one contract. */
export function routesOf<Api extends Endpoints>(api: Api) {
  const builder =
    <State extends Reader>(enter: StateRunner<State>) =>
    <Key extends keyof Api & string, Caller>(
      key: Key,
      access: Access<Caller, State>,
      handler: Handler<State, Key, Api[Key], Caller>,
      /** Adds to the reply after the transaction, so that a slow read does not hold the write lock. */
      finish?: (plane: Plane, reply: Received<Api[Key], "reply">) => Promise<Received<Api[Key], "reply">>,
    ): Route => {
      const endpoint = api[key] as Endpoint;
      const handle = (request: Request) =>
        enter(request, async (state) => {
          const caller = await access.authenticate(state, request);
          const { plane, headers, attempt, params, hasDisconnected } = request;
          const query = endpoint.query && validate(endpoint.query, request.query);
          const body = endpoint.body && validate(endpoint.body, request.body ?? {});
          const reauthenticate = () => enter(request, (later) => access.authenticate(later, request));
          const call = {
            plane,
            headers,
            attempt,
            hasDisconnected,
            caller,
            reauthenticate,
            params,
            query,
            body,
          };
          return handler(state, call as RouteCall<Key, Api[Key], Caller>);
        });
      const finished = async (request: Request) =>
        finish?.(request.plane, (await handle(request)) as Received<Api[Key], "reply">);
      return { key, endpoint, audience: access.audience, handle: finish ? finished : handle };
    };

  return {
    /** Reads committed state, and changes nothing. */
    reads: builder<Reader>(({ plane, claims }, work) =>
      plane.shares.run(claims, () => work(plane.store.reader())),
    ),
    /**
     * For a handler that calls the store itself, because it prepares its write or waits. What it does for an agent
     * must go through `plane.shares`.
     */
    ownTransactions: builder<Reader>(({ plane }, work) => work(plane.store.reader())),
    /** Runs under the write lock, as everything that changes or allows something must. */
    writes: builder<Tx>(({ plane, claims }, work) => plane.shares.run(claims, () => plane.store.write(work))),
    /** The same, for a write that is queued in its own way, as a freeze is. */
    writesBy: (enter: StateRunner<Tx>) => builder(enter),
  };
}
