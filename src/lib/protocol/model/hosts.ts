import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { getDomain } from "tldts";

/** The fixed host of a management turn. No workspace can name it. */
export const MANAGE_HOST = "outturn-manage";

const DNS_NAME = /^(?=.{1,253}$)[a-z0-9_]([a-z0-9_-]{0,62})(\.[a-z0-9_]([a-z0-9_-]{0,62}))*$/;

/**
 * A host in its canonical form: lower-case ASCII with no final dot, an IPv6 address in brackets.
 * Undefined for anything else, such as a wildcard, port, scheme or path.
 */
export function canonicalHost(text: string): string | undefined {
  const address = text.replace(/^\[(.*)\]$/, "$1");
  if (isIP(address) === 6) return URL.parse(`http://[${address}]`)?.hostname;
  if (/[\s/:@?#%\\]/.test(text)) return undefined;
  const ascii = domainToASCII(text).replace(/\.$/, "");
  return DNS_NAME.test(ascii) ? ascii : undefined;
}

/** The part of a host that someone registered, which tells whose it is. */
export function registrableDomain(host: string): string | null {
  return canonicalHost(host) === undefined ? null : getDomain(host, { allowPrivateDomains: true });
}

/** A host as a person should read it: `api.example.com (domain example.com)`. */
export function describeHost(host: string): string {
  const domain = registrableDomain(host.replace(/^\*\.|:\d+$/g, ""));
  return domain === null ? `${host} (no registrable domain)` : `${host} (domain ${domain})`;
}
