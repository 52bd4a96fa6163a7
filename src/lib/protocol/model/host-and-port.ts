import { canonicalHost } from "./hosts.ts";

export interface HostAndPort {
  host: string;
  /** Undefined where none was written. */
  port: number | undefined;
}

export const DEFAULT_PORTS = { https: 443, http: 80 } as const;

/** `HOST[:PORT]`, with the host in its canonical form. Undefined for anything else. */
export function parseHostAndPort(text: string): HostAndPort | undefined {
  const [, name = "", digits] = /^(\[[^\]]*\]|[^:]*)(?::([1-9]\d{0,4}))?$/.exec(text) ?? [];
  const [host, port] = [canonicalHost(name), digits === undefined ? undefined : Number(digits)];
  return host === undefined || (port ?? 0) > 65535 ? undefined : { host, port };
}

/** A host as it stands in a URL: without the port where that is the scheme's own. */
export const authorityOf = (place: { host: string; port: number; scheme: "https" | "http" }): string =>
  place.port === DEFAULT_PORTS[place.scheme] ? place.host : `${place.host}:${place.port}`;
