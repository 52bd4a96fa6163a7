import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { Refusal, systemCodeOf } from "../base/errors.ts";
import { classifyAddress, isOwnAddress } from "./addresses.ts";
import { withoutBrackets } from "./proxy.ts";

export interface Destination {
  host: string;
  port: number;
  tls: boolean;
  /** An owner marked the host as inside the network, which opens private addresses and plain HTTP. */
  internal: boolean;
}

/** Every address of a name. */
export type Resolver = (name: string) => Promise<readonly string[]>;

export interface VetOptions {
  resolver?: Resolver | undefined;
  /** The ports of the plane and of its database. Asked at each connection, since they are known only once bound. */
  ownPorts?: (() => readonly number[]) | undefined;
  /** Addresses that reach this machine but belong to none of its interfaces, as behind NAT. */
  ownAddresses?: readonly string[] | undefined;
}

const systemResolver: Resolver = async (name) =>
  (await lookup(name, { all: true })).map(({ address }) => address);

/** Resolves a host once. One bad address refuses them all, so a connection may use any that is returned. */
export async function vettedAddresses(
  destination: Destination,
  options: VetOptions,
): Promise<readonly string[]> {
  const { host, port, internal } = destination;
  const addresses = await resolve(withoutBrackets(host), options.resolver ?? systemResolver);
  const isOwnPort = options.ownPorts?.().includes(port) ?? false;

  // A refusal reaches the agent, so it names the kind of address and not the address.
  for (const address of addresses) {
    if (isOwnPort && isOwnAddress(address, options.ownAddresses ?? [])) {
      throw new Refusal(
        "address_denied",
        `${host}:${port} is the plane itself or its database, which no rule can open.`,
      );
    }
    const standing = classifyAddress(address);
    if (standing.reach === "never") {
      throw new Refusal("address_denied", `${host} leads to ${standing.kind}, which no rule can open.`);
    }
    if (standing.reach === "internal" && !internal) {
      throw new Refusal(
        "address_denied",
        `${host} leads to ${standing.kind}. If that is intended, an owner can allow it with --internal.`,
      );
    }
  }
  return addresses;
}

async function resolve(host: string, resolver: Resolver): Promise<readonly string[]> {
  if (isIP(host) !== 0) return [host];
  let cause = "no address";
  try {
    const addresses = await resolver(host);
    if (addresses.length > 0) return addresses;
  } catch (error) {
    cause = systemCodeOf(error) ?? "the lookup failed";
  }
  throw new Refusal(
    "upstream_failed",
    `Cannot resolve ${host} (${cause}). The plane must resolve a name itself to check it, even behind a proxy.`,
  );
}
