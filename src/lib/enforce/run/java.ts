import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClientIdentity } from "./certificate-authority.ts";
import { encodeKeyStore, encodeTrustStore } from "./pkcs12.ts";

/** Java reads no key without a password, and prints its options. The folder's mode is what protects the key. */
const KEY_STORE_PASSWORD = "changeit";

export interface JavaSettings {
  /** The proxy's port that takes a client certificate. */
  port: number;
  identity: ClientIdentity | undefined;
  trusted: string[];
  noProxy: string;
}

/** Java's patterns have no ports, so an entry with a port covers the whole host. */
const nonProxyHosts = (noProxy: string): string =>
  (noProxy.match(/[^,]+/g) ?? [])
    .map((entry) => (entry === "::1" ? "[::1]" : entry.replace(/:\d+$/, "")))
    .flatMap((host) => [host, `*.${host}`])
    .join("|");

/** Writes Java's key store and trust store, and gives the options that send a JVM's calls to the proxy. */
export function writeJavaOptions(folder: string, { port, identity, trusted, noProxy }: JavaSettings): string {
  const [keyStore, trustStore] = [join(folder, "java-key.p12"), join(folder, "java-trust.p12")];
  if (identity)
    writeFileSync(keyStore, encodeKeyStore(identity.certificate, identity.key, KEY_STORE_PASSWORD), {
      mode: 0o600,
    });
  writeFileSync(trustStore, encodeTrustStore(trusted));
  const properties = {
    "http.proxyHost": "127.0.0.1",
    "http.proxyPort": port,
    "https.proxyHost": "127.0.0.1",
    "https.proxyPort": port,
    "http.nonProxyHosts": nonProxyHosts(noProxy),
    ...(identity && {
      "javax.net.ssl.keyStore": keyStore,
      "javax.net.ssl.keyStorePassword": KEY_STORE_PASSWORD,
    }),
    "javax.net.ssl.trustStore": trustStore,
    // Maven ignores the rest without this, from version 3.9.
    "aether.connector.http.useSystemProperties": true,
  };
  return Object.entries(properties)
    .map(([name, value]) => `-D${name}=${/[\s']/.test(`${value}`) ? `"${value}"` : value}`)
    .join(" ");
}
