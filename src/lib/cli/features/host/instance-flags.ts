import { resolve } from "node:path";
import { Flags, type Interfaces } from "@oclif/core";
import { LIMITS } from "../../../base/limits.ts";
import { LOOPBACK, type PlaneConfig } from "../../../files/plane-config.ts";
import { readUserText } from "../../../files/user-files.ts";
import { PostgresUrl } from "../../../net/postgres-url.ts";

const serving = (description: string, helpValue: string) =>
  Flags.string({ description, helpValue, helpGroup: "SERVING" });

const port = (description: string) =>
  Flags.integer({ description, min: 0, max: 65535, helpValue: "PORT", helpGroup: "SERVING" });

export const SERVING_FLAGS = {
  port: port("The API's port, at first 7420; 0 picks a free one"),
  "gateway-port": port("The gateway's port, at first 7421; 0 picks a free one"),
  listen: serving(`The address to listen on, at first ${LOOPBACK}`, "IP"),
  "public-url": serving("Where people reach the API", "URL"),
  "gateway-public-url": serving("Where agents reach the gateway; by default the API's host", "URL"),
  "tls-cert": serving("The certificate chain to serve, in PEM", "FILE"),
  "tls-key": serving("Its private key", "FILE"),
  proxy: Flags.string({
    description: "The address or range of a proxy that ends TLS in front",
    helpValue: "IP",
    helpGroup: "SERVING",
    multiple: true,
    multipleNonGreedy: true,
    delimiter: ",",
  }),
};

export const DATABASE_FLAGS = {
  database: Flags.string({
    description: "The PostgreSQL database to use",
    helpValue: "URL",
    exclusive: ["database-file"],
  }),
  "database-file": Flags.string({
    description: "Read that URL from a file, to keep its password out of your shell's history",
    helpValue: "FILE",
  }),
};

export type ServingFlags = Partial<Interfaces.InferredFlags<typeof SERVING_FLAGS>>;

export type DatabaseFlags = Partial<Interfaces.InferredFlags<typeof DATABASE_FLAGS>>;

const DEFAULT_CONFIG: PlaneConfig = { listen: LOOPBACK, port: 7420, gateway_port: 7421 };

/** What the flags say, and `base` for the rest. It is not checked yet. */
export function configFrom(flags: ServingFlags, base = DEFAULT_CONFIG): PlaneConfig {
  const given = {
    listen: flags.listen,
    port: flags.port,
    gateway_port: flags["gateway-port"],
    public_url: flags["public-url"],
    gateway_public_url: flags["gateway-public-url"],
    tls_cert: flags["tls-cert"] && resolve(flags["tls-cert"]),
    tls_key: flags["tls-key"] && resolve(flags["tls-key"]),
    proxies: flags.proxy,
  };
  return { ...base, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}

export async function databaseFrom(flags: DatabaseFlags): Promise<PostgresUrl | undefined> {
  const file = flags["database-file"];
  if (file !== undefined)
    return new PostgresUrl(await readUserText(file, LIMITS.secretBytes, "the file given to --database-file"));
  if (flags.database === undefined) return undefined;
  // Other accounts can list a process's arguments, and this overwrites them.
  process.title = "outturn";
  return new PostgresUrl(flags.database);
}
