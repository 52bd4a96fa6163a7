import { canonicalHost } from "./hosts.ts";
import { canonicalRuleHost, WILDCARD_HINT } from "./wildcards.ts";

export interface HostAndPort {
  host: string;
  /** Undefined where none was written. */
  port: number | undefined;
}

export const DEFAULT_PORTS = { https: 443, http: 80 } as const;

/** `HOST[:PORT]`, with the host in its canonical form. Undefined for anything else. */
export function parseHostAndPort(text: string, canonical = canonicalHost): HostAndPort | undefined {
  const [, name = "", digits] = /^(\[[^\]]*\]|[^:]*)(?::([1-9]\d{0,4}))?$/.exec(text) ?? [];
  const [host, port] = [canonical(name), digits === undefined ? undefined : Number(digits)];
  return host === undefined || (port ?? 0) > 65535 ? undefined : { host, port };
}

/** A host as it stands in a URL: without the port where that is the scheme's own. */
export const authorityOf = ({
  host,
  port,
  scheme,
}: {
  host: string;
  port: number;
  scheme: "https" | "http" | "tcp";
}): string => (scheme !== "tcp" && port === DEFAULT_PORTS[scheme] ? host : `${host}:${port}`);

/** The same as `parseHostAndPort` for a rule, whose host may be a wildcard. */
export const parseRuleTarget = (text: string) => parseHostAndPort(text.trim(), canonicalRuleHost);

export const RULE_TARGET_HINT = `HOST or HOST:PORT, such as api.example.com, with no scheme or path. ${WILDCARD_HINT}`;
