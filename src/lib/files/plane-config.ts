import { isIP } from "node:net";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, Refusal } from "../base/errors.ts";
import { normalizedString, validate } from "../protocol/model/fields.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";
import { readJsonIfPresent } from "./private-files.ts";

export const CONFIG_FILE = "plane.json";
export const IDENTITY_FILE = "identity.key";
export const SEAL_KEY_FILE = "seal.key";
export const SQLITE_FILE = "outturn.db";
export const DATABASE_URL_FILE = "database.url";

export const LOOPBACK = "127.0.0.1";

const publicUrl = normalizedString((text) => {
  const url = URL.parse(text.trim());
  return url?.protocol === "https:" && url.href === `${url.origin}/` ? url.origin : undefined;
}, "must be an https URL with no path, such as https://outturn.example.com");

const port = z.number().int().min(0).max(65535);

const configSchema = z.strictObject({
  listen: z.string().refine(isIP, "must be an IP address, such as 0.0.0.0"),
  port,
  gateway_port: port,
  /** Absent for an instance that serves both. */
  role: z.enum(["api", "gateway"]).optional(),
  public_url: publicUrl.optional(),
  gateway_public_url: publicUrl.optional(),
  tls_cert: z.string().optional(),
  tls_key: z.string().optional(),
  /** Those that end TLS in front of this instance. Nobody else on the network may connect. */
  proxies: z
    .array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], "must be an IP address or a CIDR range"))
    .min(1)
    .optional(),
  /** Authorities that the plane trusts when it calls out, besides the usual ones. */
  ca_file: z.string().optional(),
  disk_reserve_mib: z.number().min(1).optional(),
  max_database_mib: z.number().min(1).optional(),
});

/** How an instance is reached. It is written last, so a folder that has it holds a whole one. */
export type PlaneConfig = z.output<typeof configSchema>;

export type Role = NonNullable<PlaneConfig["role"]>;

function configProblem(config: PlaneConfig): string | undefined {
  const { listen, tls_cert, tls_key, proxies, public_url, gateway_public_url } = config;
  if ((tls_cert === undefined) !== (tls_key === undefined)) return "TLS needs both --tls-cert and --tls-key.";
  if (!isLoopbackHost(listen) && !tls_cert && !proxies)
    return "Listening beyond loopback needs TLS. Give --tls-cert and --tls-key, or name with --proxy what ends TLS in front.";
  if (!public_url && (!isLoopbackHost(listen) || proxies || gateway_public_url))
    return "Give --public-url, the address at which people reach the API.";
  if (public_url && !tls_cert && !proxies)
    return "A public URL needs --tls-cert and --tls-key, or a --proxy in front.";
  if (proxies && !gateway_public_url)
    return "Behind a proxy, give --gateway-public-url, the address at which agents reach the gateway.";
  return undefined;
}

export function checkPlaneConfig(value: unknown): PlaneConfig {
  const config = validate(configSchema, value);
  const problem = configProblem(config);
  if (problem) throw new Refusal("invalid_input", problem);
  return config;
}

export function readPlaneConfig(folder: string): PlaneConfig {
  const file = join(folder, CONFIG_FILE);
  const stored = readJsonIfPresent(file);
  if (!stored) {
    throw new Refusal(
      "not_found",
      `There is no plane in ${folder}. Make one with \`outturn init\`, or pass --data.`,
    );
  }
  try {
    return checkPlaneConfig(stored);
  } catch (error) {
    const asKeys = messageOf(error)
      .replaceAll("--proxy", "proxies")
      .replace(/--([a-z-]+)/g, (_, flag) => flag.replaceAll("-", "_"));
    throw new Refusal("invalid_input", `${file} needs correcting. ${asKeys}`);
  }
}

export const rolesOf = ({ role }: PlaneConfig): Role[] => (role ? [role] : ["api", "gateway"]);

/** Where a listener is reached from its own machine. */
export function localUrlOf(config: PlaneConfig, role: Role): string {
  const address = { "0.0.0.0": LOOPBACK, "::": "::1" }[config.listen] ?? config.listen;
  const host = isIP(address) === 6 ? `[${address}]` : address;
  return `${config.tls_cert ? "https" : "http"}://${host}:${role === "api" ? config.port : config.gateway_port}`;
}

/** Where people and agents reach the plane. */
export function urlsOf(config: PlaneConfig) {
  const { public_url, gateway_public_url, gateway_port } = config;
  const besideApi = public_url && new URL(`https://${new URL(public_url).hostname}:${gateway_port}`).origin;
  return {
    url: public_url ?? localUrlOf(config, "api"),
    gateway_url: gateway_public_url ?? besideApi ?? localUrlOf(config, "gateway"),
  };
}
