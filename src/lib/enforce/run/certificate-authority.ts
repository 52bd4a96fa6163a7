import "reflect-metadata";
import { KeyObject, randomUUID, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";
import { LRUCache } from "lru-cache";
import { DAY, HOUR } from "../../base/time.ts";
import { withoutBrackets } from "../../net/proxy.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

const newKeys = (extractable: boolean) =>
  webcrypto.subtle.generateKey(ALGORITHM, extractable, ["sign", "verify"]);

/** A run can last for weeks, and some clients take no certificate of over 398 days. */
const validity = () => ({
  notBefore: new Date(Date.now() - HOUR),
  notAfter: new Date(Date.now() + 397 * DAY),
});

export interface CertificateAuthority {
  /** In PEM. */
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

export interface ClientIdentity {
  /** In PEM. */
  certificate: string;
  key: KeyObject;
}

/** What a client shows the proxy in place of its password. It is self-signed, so nothing else accepts it. */
export async function createClientIdentity(): Promise<ClientIdentity> {
  const keys = await newKeys(true);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=outturn run client",
    keys,
    signingAlgorithm: ALGORITHM,
    ...validity(),
  });
  return { certificate: certificate.toString("pem"), key: KeyObject.from(keys.privateKey) };
}

/** A certificate authority for one run. Its key never leaves this process's memory. */
export async function createCertificateAuthority(): Promise<CertificateAuthority> {
  const [caKeys, leafKeys] = await Promise.all([newKeys(false), newKeys(true)]);
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=outturn run ${randomUUID()}`,
    keys: caKeys,
    signingAlgorithm: ALGORITHM,
    ...validity(),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  const key = KeyObject.from(leafKeys.privateKey).export({ format: "pem", type: "pkcs8" });

  const contexts = new LRUCache<string, SecureContext>({
    max: 256,
    ignoreFetchAbort: true,
    async fetchMethod(name) {
      const leaf = await x509.X509CertificateGenerator.create({
        subject: "O=outturn run",
        issuer: root.subject,
        publicKey: leafKeys.publicKey,
        signingKey: caKeys.privateKey,
        signingAlgorithm: ALGORITHM,
        ...validity(),
        extensions: [
          new x509.SubjectAlternativeNameExtension([{ type: isIP(name) ? "ip" : "dns", value: name }]),
          new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
          new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
          // Python 3.13 takes no certificate without it.
          await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
        ],
      });
      // OpenSSL resumes no session that asks for a client certificate without a `sessionIdContext`.
      return createSecureContext({ key, cert: leaf.toString("pem"), sessionIdContext: "outturn run" });
    },
  });
  return {
    certificate: root.toString("pem"),
    contextFor: (host) => contexts.forceFetch(withoutBrackets(host)),
  };
}
