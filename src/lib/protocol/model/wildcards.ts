import { canonicalHost, registrableDomain } from "./hosts.ts";

const PREFIX = "*.";

export const isWildcard = (host: string): boolean => host.startsWith(PREFIX);

/** A rule's host in its canonical form: one host, or `*.` and a domain that has one owner. */
export function canonicalRuleHost(text: string): string | undefined {
  if (!isWildcard(text)) return canonicalHost(text);
  const domain = canonicalHost(text.slice(PREFIX.length));
  return domain && registrableDomain(domain) !== null ? PREFIX + domain : undefined;
}

/**
 * The wildcards that cover a host, the narrowest first. They stop at its registrable domain, so
 * `*.amazonaws.com` does not cover a stranger's `bucket.s3.amazonaws.com`.
 */
export function wildcardsOver(host: string): string[] {
  const depth = registrableDomain(host)?.split(".").length;
  if (depth === undefined) return [];
  const labels = host.split(".");
  return labels.slice(depth).map((_, index) => PREFIX + labels.slice(index + 1).join("."));
}

export const WILDCARD_HINT =
  "A wildcard looks like *.example.com, and cannot cover a public suffix such as com or github.io";
