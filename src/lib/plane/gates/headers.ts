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

const MEDIA_RANGES = /^[\w.+*-]+\/[\w.+*/,;=" -]+$/;
const TOKEN_LIST = /^[\w*,;=. -]+$/;

/**
 * Headers that choose how a call and its reply are written, and not what the call does or for whom.
 * Both the name and the value must fit, so a version with a beta flag after it is not one of them.
 */
const NEUTRAL_HEADERS: [name: RegExp, value: RegExp][] = [
  [/^accept$/, MEDIA_RANGES],
  [/^(accept-charset|content-encoding|cache-control|pragma)$/, TOKEN_LIST],
  [/^(accept-language|content-language|(x-)?locale)$/, TOKEN_LIST],
  [/^(x-)?time-?zone$/, /^[\w/:+-]+$/],
  [/^([a-z-]+-)?api-?version$|^(accept-|odata-|odata-max)version$/, /^v?\d[\d.-]*$/],
  // A vendor's dated release, as in `Stripe-Version: 2025-03-31.basil`. A record's version is not a date.
  [/^(x-)?[a-z]+-version$/, /^\d{4}-\d\d-\d\d(\.(?!preview$)[a-z]+)?$/],
  [/^git-protocol$/, /^version=\d$/],
];

/** Whether a policy may pass a call with this header although its gate does not list it. */
export const isNeutralHeader = (name: string, value: string): boolean =>
  name === "content-type" ||
  NEUTRAL_HEADERS.some(([names, values]) => names.test(name) && values.test(value));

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
