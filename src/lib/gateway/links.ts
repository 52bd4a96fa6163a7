import { originOf } from "../net/connector.ts";
import type { Destination } from "../net/vet.ts";

/**
 * Points a redirect or a paging link that stays on the host back through the gateway. A client would
 * otherwise follow it straight to the host, with its Outturn token. Other hosts' are left as they are.
 */
export function rewriteLinks(
  headers: Record<string, string | string[]>,
  destination: Destination,
  base: string,
): void {
  const { location, link, "set-cookie": cookies } = headers;
  if (cookies !== undefined)
    headers["set-cookie"] = [cookies].flat().map((line) => rewriteCookie(line, base));
  if (location === undefined && link === undefined) return;
  const own = originOf(destination);
  const through = (reference: string): string => {
    const [, origin = "", rest = ""] = /^((?:https?:)?\/\/[^/?#\\]*)?(.*)$/is.exec(reference) ?? [];
    if (origin === "") return rest.startsWith("/") ? base + rest : reference;
    return URL.parse(origin, own.href)?.origin === own.origin ? base + rest : reference;
  };
  if (typeof location === "string") headers.location = through(location);
  if (link !== undefined) {
    headers.link = [link].flat().map((one) => one.replace(/<([^<>]*)>/g, (_, url) => `<${through(url)}>`));
  }
}

/** Makes a cookie apply under `base`, where the agent's client sees the host, and to no other host there. */
function rewriteCookie(line: string, base: string): string {
  const { pathname, protocol } = new URL(base);
  const [pair, ...attributes] = line.split(";");
  const kept = attributes
    .filter((attribute) => !/^\s*domain\s*=/i.test(attribute))
    .filter((attribute) => protocol === "https:" || !/^\s*secure\s*$/i.test(attribute))
    .map((attribute) => attribute.replace(/^(\s*path\s*=\s*)(?=\/)/i, (start) => start + pathname));
  return [pair, ...kept].join(";");
}
