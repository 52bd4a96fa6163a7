// The CLI loads this on every run, so it imports nothing heavy. It does not use proxy-from-env, which
// reads only process.env and takes a proxy with no scheme to speak TLS.
import { BlockList, isIP } from "node:net";
import { Refusal } from "../base/errors.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");

export const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

/** The proxy that the environment names for a URL. Loopback and `NO_PROXY` matches go direct. */
export function proxyFor(url: URL, env: Environment = process.env): URL | undefined {
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = proxySetting(env, variable);
  if (setting === "") return undefined;

  const host = withoutBrackets(url.hostname).replace(/\.$/, "");
  const exemptions =
    proxySetting(env, "NO_PROXY")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  const isLocal = isLoopbackHost(host) || host.endsWith(".localhost");
  if (isLocal || exemptions.some((entry) => exempts(entry, host, portOf(url)))) return undefined;

  const proxy = URL.parse(setting.includes("://") ? setting : `http://${setting}`);
  if (proxy?.protocol === "http:" || proxy?.protocol === "https:") return proxy;
  // The setting may hold a password, so it is not quoted.
  throw new Refusal(
    "invalid_input",
    `${variable} is not an HTTP or HTTPS proxy. Set it to a URL such as http://proxy.example.com:3128.`,
  );
}

/** A proxy as a message may name it: with no user name or password. */
export const describeProxy = (proxy: URL): string => `${proxy.protocol}//${proxy.hostname}:${portOf(proxy)}`;

export const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

export const proxySetting = (env: Environment, name: string): string =>
  (env[name.toLowerCase()] || env[name] || "").trim();

/** As in curl, a name covers its subdomains, and a range covers a host that is written as an address. */
export function exempts(entry: string, host: string, port: number): boolean {
  if (entry === "*") return true;
  if (entry.includes("/")) return isInRange(host, entry);
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  const domain = withoutBrackets(name).replace(/^\*?\.|\.$/g, "");
  return host === domain || (isIP(host) === 0 && host.endsWith(`.${domain}`));
}

function isInRange(host: string, range: string): boolean {
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const version = isIP(network);
  if (version === 0 || version !== isIP(host) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, family);
}
