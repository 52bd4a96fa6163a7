import { readFileSync } from "node:fs";
import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { decodePem } from "../crypto/pem.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

const UNKNOWN_AUTHORITY = "its certificate is signed by an authority that is not trusted";

const TRUST_PROBLEMS: Record<string, string> = {
  DEPTH_ZERO_SELF_SIGNED_CERT: "its certificate is self-signed",
  SELF_SIGNED_CERT_IN_CHAIN: UNKNOWN_AUTHORITY,
  UNABLE_TO_GET_ISSUER_CERT: UNKNOWN_AUTHORITY,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNKNOWN_AUTHORITY,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNKNOWN_AUTHORITY,
  CERT_SIGNATURE_FAILURE: UNKNOWN_AUTHORITY,
  CERT_UNTRUSTED: UNKNOWN_AUTHORITY,
};

const OTHER_PROBLEMS: Record<string, string> = {
  CERT_HAS_EXPIRED: "its certificate has expired",
  CERT_NOT_YET_VALID: "its certificate is not valid yet, or this machine's clock is behind",
  CERT_REVOKED: "its certificate was revoked",
  ERR_TLS_CERT_ALTNAME_INVALID: "its certificate is for another name",
};

/**
 * The `ca` option that trusts a file's authorities as well as the usual ones, or undefined for Node's
 * default. Node drops its roots and NODE_EXTRA_CA_CERTS once `ca` is set, so both are put back.
 */
export function trustedCertificates(caFile?: string): string[] | undefined {
  if (caFile === undefined || caFile === "") return undefined;
  // Loaded late: a command that talks to a local plane never needs TLS.
  return [...process.getBuiltinModule("node:tls").getCACertificates(), ...readCertificates(caFile)];
}

/** What is wrong with a peer's certificate, as a clause. Undefined for any other failure. */
export function certificateProblem(error: unknown): string | undefined {
  const code = systemCodeOf(error) ?? "";
  const problem = TRUST_PROBLEMS[code] ?? OTHER_PROBLEMS[code];
  return problem && `${problem} (${code})`;
}

/** Whether trusting one more authority would cure the failure. */
export const isUntrustedCertificate = (error: unknown): boolean =>
  Object.hasOwn(TRUST_PROBLEMS, systemCodeOf(error) ?? "");

/** For a file that a variable names. */
export function certificatesIfAny(file: string | undefined): string[] {
  try {
    return file ? readCertificates(file) : [];
  } catch {
    // Its own reader warns about such a file and carries on without it.
    return [];
  }
}

function readCertificates(file: string): string[] {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new Refusal("invalid_input", `Cannot read the CA file ${file}: ${messageOf(error)}`);
  }
  const certificates = decodePem(bytes, `The CA file ${file}`).match(CERTIFICATE);
  if (certificates !== null) return certificates;
  throw new Refusal("invalid_input", `The CA file ${file} holds no certificate. Give one in PEM format.`);
}
