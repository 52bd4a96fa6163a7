import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Ranges that an owner may open by marking a host internal. Any other special range stays shut. */
const INTERNAL_RANGES: Record<string, string> = {
  private: "a private address",
  uniqueLocal: "a private address",
  deprecatedSiteLocal: "a private address",
  loopback: "a loopback address",
  carrierGradeNat: "a carrier-grade NAT address",
  reserved: "a reserved address",
};

const FORBIDDEN_RANGES: Record<string, string> = {
  linkLocal: "a link-local address",
  unspecified: "an unspecified address",
  multicast: "a multicast address",
  broadcast: "a broadcast address",
};

/** Cloud metadata services outside the link-local range. They hand out the machine's own credentials. */
const METADATA = new Set([
  "100.100.100.200",
  "168.63.129.16",
  "192.0.0.192",
  "fd00:ec2::254",
  "fd20:ce::254",
]);

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");

/** IPv6 ranges that carry an IPv4 address, with the byte at which it starts. */
const IPV4_CARRIERS = (
  [
    ["::ffff:0:0/96", 12],
    ["::ffff:0:0:0/96", 12],
    ["::/96", 12],
    ["64:ff9b::/96", 12],
    ["2002::/16", 2],
  ] as const
).map(([range, offset]) => ({ range: ipaddr.IPv6.parseCIDR(range), offset }));

export type AddressClass = { reach: "public" } | { reach: "internal" | "never"; kind: string };

/** Who may connect to an address, and what to call it in a refusal. */
export function classifyAddress(text: string): AddressClass {
  const address = parse(text);
  if (address === undefined) return { reach: "never", kind: "something that is not an IP address" };
  const carried = carriedIPv4(address);
  if (carried !== undefined) {
    const inner = classifyAddress(carried.toString());
    return inner.reach === "public" ? { reach: "internal", kind: "an IPv4 address written as IPv6" } : inner;
  }
  if (METADATA.has(address.toString())) return { reach: "never", kind: "a cloud metadata address" };
  const range = address.range();
  if (range === "unicast" && (address instanceof ipaddr.IPv4 || address.match(GLOBAL_UNICAST))) {
    return { reach: "public" };
  }
  const kind = INTERNAL_RANGES[range];
  if (kind !== undefined) return { reach: "internal", kind };
  return { reach: "never", kind: FORBIDDEN_RANGES[range] ?? "a special-purpose address" };
}

export const isLoopback = (text: string): boolean => unwrapped(text)?.range() === "loopback";

/** Whether an address leads back to this machine. `aliases` are ones that no interface shows. */
export function isOwnAddress(text: string, aliases: readonly string[]): boolean {
  const interfaces = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  const own = [...aliases, ...interfaces.map(({ address }) => address)];
  const address = unwrapped(text)?.toString();
  return isLoopback(text) || own.some((one) => unwrapped(one)?.toString() === address);
}

function parse(text: string): Address | undefined {
  // A zone names an interface and does not change what the address is.
  const address = text.replace(/%.*$/, "");
  return isIP(address) !== 0 && ipaddr.isValid(address) ? ipaddr.parse(address) : undefined;
}

function unwrapped(text: string): Address | undefined {
  const address = parse(text);
  return address && (carriedIPv4(address) ?? address);
}

function carriedIPv4(address: Address): Address | undefined {
  if (address instanceof ipaddr.IPv4 || address.range() === "loopback") return undefined;
  const offset = IPV4_CARRIERS.find(({ range }) => address.match(range))?.offset;
  return offset === undefined
    ? undefined
    : ipaddr.fromByteArray(address.toByteArray().slice(offset, offset + 4));
}
