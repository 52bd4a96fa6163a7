import type { KeyObject } from "node:crypto";
import type { Server } from "node:http";
import { resolve } from "node:path";
import { Pool } from "undici";
import { MINUTE } from "../base/time.ts";
import { publicKeyOf } from "../crypto/ssh-keys.ts";
import {
  localUrlOf,
  type PlaneConfig,
  type Role,
  readPlaneConfig,
  rolesOf,
  urlsOf,
} from "../files/plane-config.ts";
import { readServerTls, trustOnly } from "../files/plane-tls.ts";
import { bearerOf } from "../gateway/agent-token.ts";
import { SealKeyring } from "../gateway/seal-keyring.ts";
import { Spool } from "../gateway/spool.ts";
import { WebhookSender } from "../gateway/webhooks/sender.ts";
import { Outbound, type OutboundOptions } from "../net/outbound.ts";
import { trustedCertificates } from "../net/trust.ts";
import { TokenSigner } from "../plane/auth/token-signer.ts";
import { delegatedTokenReader } from "../plane/features/grants/delegated-tokens.ts";
import type { Plane } from "../plane/plane.ts";
import { FairShares } from "../plane/routing/fair-shares.ts";
import { Lookout } from "../plane/routing/lookout.ts";
import { RefusalLog } from "../plane/routing/refusal-log.ts";
import { DamageCheck } from "../store/damage.ts";
import type { Store } from "../store/store.ts";
import { Connections, descriptorLimit, maxConnections } from "./connections.ts";
import { openStore, readDatabaseUrl, readIdentity, readSealKeys } from "./data-folder.ts";
import { FEATURES } from "./features.ts";
import { gatewayListener } from "./gateway-listener.ts";
import { LimitLog } from "./limit-log.ts";
import { createListener, listen } from "./listener.ts";
import { log, logError } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { startUpkeep } from "./upkeep.ts";

export interface ServeOptions {
  /** By default, those of the folder. */
  roles?: Role[] | undefined;
  /** How the plane calls out: whom it trusts, and how it resolves and dials. */
  outbound?: OutboundOptions;
}

export interface RunningPlane {
  plane: Plane;
  roles: Role[];
  /** Finishes the requests that are under way, and closes everything. */
  close(): Promise<void>;
}

/** How long a request that is under way may hold up a shutdown. */
const GRACE_MS = 3000;

/** A large upload takes longer than Node's five minutes. */
const GATEWAY_REQUEST_MS = 30 * MINUTE;

export function createPlaneContext(
  store: Store,
  privateKey: KeyObject,
  config: PlaneConfig,
  closing: AbortSignal,
): Plane {
  const { line, fingerprint } = publicKeyOf(privateKey);
  const { url, gateway_url } = urlsOf(config);
  const limits = new LimitLog();
  return {
    store,
    damage: new DamageCheck(store.backend),
    refusals: new RefusalLog(store),
    shares: new FairShares(limits.note),
    lookout: new Lookout(store, closing),
    limits,
    ports: {},
    identity: { privateKey, publicKey: line, fingerprint },
    tokens: new TokenSigner(privateKey, delegatedTokenReader(store, privateKey)),
    url,
    gatewayUrl: gateway_url,
    features: FEATURES,
    closing,
  };
}

/** A plane on its data folder, with no listener. */
export async function openPlane(folder: string, config: PlaneConfig, closing: AbortSignal): Promise<Plane> {
  const identity = readIdentity(folder);
  return createPlaneContext(await openStore(folder, config), identity, config, closing);
}

export async function servePlane(folder: string, options: ServeOptions): Promise<RunningPlane> {
  const config = readPlaneConfig(folder);
  const outbound = { caFile: config.ca_file && resolve(folder, config.ca_file), ...options.outbound };
  const roles = options.roles ?? rolesOf(config);
  const network = { tls: readServerTls(folder, config), proxies: config.proxies };
  const closing = new AbortController();
  const plane = await openPlane(folder, config, closing.signal);
  const listeners: Server[] = [];
  /** Ends the upkeep and the gateway's outbound connections, after the last request has ended. */
  const closers: (() => Promise<unknown>)[] = [];
  const metrics = new Metrics(plane);

  const close = async () => {
    closing.abort();
    const cutShort = setTimeout(() => {
      for (const server of listeners) server.closeAllConnections();
    }, GRACE_MS);
    await Promise.all(listeners.map((server) => new Promise((closed) => server.close(closed))));
    clearTimeout(cutShort);
    for (const closer of closers) await closer();
    await plane.refusals.flush();
    await plane.store.close();
    if (plane.store.unstored.length > 0) log("error", "freezes.lost", { count: plane.store.unstored.length });
  };
  const descriptors = descriptorLimit();
  const open = async (server: Server, role: Role) => {
    listeners.push(server);
    metrics.timeRequests(server, role);
    if (role === "gateway") server.requestTimeout = GATEWAY_REQUEST_MS;
    const connections = new Connections(role, maxConnections(role, descriptors), plane.limits.note);
    connections.watch(server);
    plane.ports[role] = connections;
    await listen(server, config.listen, role === "api" ? config.port : config.gateway_port);
    // A connection that could not be accepted must not end the plane.
    server.on("error", logError);
  };
  const wayToApi = () =>
    roles.includes("api") || !config.public_url
      ? new Pool(localUrlOf(config, "api"), {
          allowH2: false,
          connect: network.tls ? trustOnly(network.tls) : {},
        })
      : new Pool(plane.url, { allowH2: false, connect: { ca: trustedCertificates(outbound.caFile) } });

  try {
    closers.push(await startUpkeep(plane));
    const scrape = metrics.route({ isPublic: config.public_url !== undefined });
    const routes = [...FEATURES.flatMap((feature) => feature.routes), scrape];
    if (roles.includes("api"))
      await open(createListener(plane, { ...network, routes, tokenOf: bearerOf }), "api");
    if (roles.includes("gateway")) {
      const ownPorts = [config.port, config.gateway_port, readDatabaseUrl(folder)?.localPorts ?? []].flat();
      const delivery = {
        keyring: new SealKeyring(() => readSealKeys(folder)),
        outbound: new Outbound({ ...outbound, ownPorts: () => ownPorts }),
        api: wayToApi(),
        spool: new Spool(folder, plane.store.reserve.bytes),
      };
      const webhooks = new WebhookSender(plane.store, delivery, logError);
      closers.push(
        () => webhooks.close(),
        () => delivery.outbound.close(),
        () => delivery.api.destroy(),
      );
      const options = { ...network, routes: roles.includes("api") ? [] : [scrape] };
      await open(gatewayListener(plane, delivery, options), "gateway");
      webhooks.start();
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { plane, roles, close };
}
