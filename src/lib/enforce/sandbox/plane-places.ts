// What belongs to Outturn on this machine. No flag lets a sandbox reach it.
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Home } from "../../client/home.ts";
import { readJsonIfPresent, readTextIfPresent } from "../../files/private-files.ts";
import { PostgresUrl } from "../../net/postgres-url.ts";
import { portOf } from "../../net/proxy.ts";
import { unlessFailing } from "./unless-failing.ts";

// The files' names are also in plane-config.ts, which would load the schema library.
const configIn = (folder: string) =>
  unlessFailing(() =>
    readJsonIfPresent<{ tls_key?: string; port?: number; gateway_port?: number }>(join(folder, "plane.json")),
  );

function databasePortsIn(folder: string): number[] {
  const hosts = unlessFailing(() => {
    const text = readTextIfPresent(join(folder, "database.url"));
    return text === undefined ? undefined : new PostgresUrl(text).hosts;
  });
  return hosts?.map(({ port }) => port) ?? [];
}

/** Outturn's home, and the data folders and TLS keys of its planes, with links resolved. */
export function planePaths(home: Home): string[] {
  const ofPlanes = home.dataFolders().flatMap((folder) => {
    const tlsKey = configIn(folder)?.tls_key;
    return tlsKey ? [folder, resolve(folder, tlsKey)] : [folder];
  });
  return [home.folder, ...ofPlanes].filter((path) => existsSync(path)).map((path) => realpathSync(path));
}

/** The ports of the planes that this home knows, and of their databases. */
export function planePorts(home: Home, gatewayUrl: string): Set<number> {
  const urls = [gatewayUrl, process.env.OUTTURN_URL, ...home.profiles().map((profile) => profile.read().url)];
  const ofFolders = [home.path("plane"), ...home.dataFolders()].flatMap((folder) => {
    const { port, gateway_port } = configIn(folder) ?? {};
    return [port, gateway_port, ...databasePortsIn(folder)];
  });
  const ofUrls = urls.map((url) => URL.parse(url ?? "")).map((url) => url && portOf(url));
  return new Set([...ofUrls, ...ofFolders].filter((port) => typeof port === "number"));
}
