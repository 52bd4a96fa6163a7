import { sha256Hex } from "../../base/canonical.ts";
import { isSecretKey } from "../../redact/keys.ts";
import { type Content, plainContentType } from "./content.ts";

export type Headers = Record<string, string | string[] | undefined>;

/** What a client changes from one try to the next, or says only about itself. */
const VARYING_HEADERS = new RegExp(
  `^(${[
    "user-agent|date|content-length|accept-encoding|sec-fetch-mode|priority",
    "(x-)?idempotency-key|(x-)?(client-)?(request|correlation)-id|x-ms-client-request-id",
    "traceparent|tracestate|baggage|sentry-trace|b3|x-b3-[a-z]+|x-amzn-trace-id|x-cloud-trace-context",
    "x-datadog-[a-z-]+|x-stainless-[a-z-]+|x-stripe-client-(telemetry|user-agent)|amz-sdk-(invocation-id|request)",
  ].join("|")})$`,
);

/** The defaults that clients send by themselves. */
const CLIENT_DEFAULTS = new Set(["accept: */*", "accept: application/json", "accept-language: *"]);

/** Of the headers that will be forwarded, those that an approval is bound to. */
export function boundHeaders(headers: Headers, content: Content, free: string[]): [string, string][] {
  const isFree = new Set(free.map((name) => name.toLowerCase()));
  return Object.keys(headers)
    .filter((name) => !VARYING_HEADERS.test(name) && !isFree.has(name))
    .sort()
    .flatMap((name) => [headers[name] ?? []].flat().map((value): [string, string] => [name, value]))
    .filter(([name, value]) => !CLIENT_DEFAULTS.has(`${name}: ${value}`))
    .map(([name, value]) => [name, boundValue(name, value, content)]);
}

function boundValue(name: string, value: string, content: Content): string {
  // An agent's own credential, where its rule passes one through, is neither stored nor shown.
  if (isSecretKey(name)) return `(hidden; SHA-256 ${sha256Hex(value)})`;
  return name === "content-type" ? plainContentType(value, content) : value;
}
