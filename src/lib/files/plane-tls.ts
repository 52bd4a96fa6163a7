import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { messageOf, Refusal } from "../base/errors.ts";
import { decodePem } from "../crypto/pem.ts";
import type { PlaneConfig } from "./plane-config.ts";
import { cannotRead } from "./user-files.ts";

export interface ServerTls {
  cert: string;
  key: string;
}

function readPem(path: string): string {
  try {
    return decodePem(readFileSync(path), path);
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/** An instance's certificate and key, checked to belong together. Undefined if it serves plain HTTP. */
export function readServerTls(folder: string, { tls_cert, tls_key }: PlaneConfig): ServerTls | undefined {
  if (!tls_cert || !tls_key) return undefined;
  const pair = { cert: readPem(resolve(folder, tls_cert)), key: readPem(resolve(folder, tls_key)) };
  try {
    new X509Certificate(pair.cert);
    createSecureContext(pair);
  } catch (error) {
    throw new Refusal(
      "invalid_input",
      `${tls_cert} and ${tls_key} must be a PEM certificate and its unencrypted key (${messageOf(error)}).`,
    );
  }
  return pair;
}

/** For reaching an instance's own listener, whose certificate names its public host: that one alone is taken. */
export function trustOnly({ cert }: ServerTls): ConnectionOptions {
  const own = new X509Certificate(cert);
  return {
    ca: own.toString(),
    allowPartialTrustChain: true,
    checkServerIdentity: (_host, { raw }) =>
      raw.equals(own.raw) ? undefined : new Error("the certificate is not this instance's"),
  };
}
