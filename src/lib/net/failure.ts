import { Refusal, systemCodeOf } from "../base/errors.ts";
import { certificateProblem, isUntrustedCertificate } from "./trust.ts";

const TIMEOUTS: Record<string, string> = {
  ETIMEDOUT: "the connection timed out",
  UND_ERR_HEADERS_TIMEOUT: "it sent no reply in time",
  UND_ERR_BODY_TIMEOUT: "its reply went silent for too long",
};

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "it refused the connection",
  ECONNRESET: "it reset the connection",
  EPIPE: "it closed the connection",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
  ENOTFOUND: "its name does not resolve",
  ERR_SSL_WRONG_VERSION_NUMBER: "it does not speak TLS on that port",
  UND_ERR_SOCKET: "it closed the connection early",
  UND_ERR_HEADERS_OVERFLOW: "its reply's headers are too large",
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: "its reply is not as long as it said",
  UND_ERR_DESTROYED: "the plane is shutting down",
};

const BAD_REQUESTS: Record<string, string> = {
  UND_ERR_INVALID_ARG: "its method, its path or one of its headers is not valid",
  UND_ERR_NOT_SUPPORTED: "it has an Expect header",
  UND_ERR_REQ_CONTENT_LENGTH_MISMATCH: "its body is not as long as its Content-Length",
};

const TRUST_ADVICE =
  "If it uses a private authority, start the plane with `outturn plane serve --ca-file F` or set NODE_EXTRA_CA_CERTS.";

/** Describes a failure from its code alone: a library's own message may quote a header or the peer's bytes. */
export function upstreamFailure(error: unknown, peer: string): Refusal {
  if (error instanceof Refusal) return error;
  const code = systemCodeOf(error) ?? (error instanceof Error ? error.name : "unknown");
  if (code in BAD_REQUESTS) {
    return new Refusal("invalid_input", `The call to ${peer} cannot be sent: ${BAD_REQUESTS[code]}.`);
  }
  if (code in TIMEOUTS)
    return new Refusal("upstream_timeout", `The call to ${peer} failed: ${TIMEOUTS[code]}.`);
  const fallback = /^HPE_|^HTTPParserError$/.test(code)
    ? "its reply is not valid HTTP"
    : "the connection broke";
  const cause = certificateProblem(error) ?? `${CAUSES[code] ?? fallback} (${code})`;
  const advice = isUntrustedCertificate(error) ? ` ${TRUST_ADVICE}` : "";
  return new Refusal("upstream_failed", `The call to ${peer} failed: ${cause}.${advice}`);
}
