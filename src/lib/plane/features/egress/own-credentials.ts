import { Refusal } from "../../../base/errors.ts";
import { isSecretKey } from "../../../redact/keys.ts";

/** Tokens that guard a form, hold a lock or mark a place. None of them says who is calling. */
const NOT_FOR_LOGIN = /[cx]srf|verification|(lock|lease|client|consistency|change|version)[-_]?token$/i;

const HAS_AUTH_SCHEME = /^(bearer|basic|token) +[\w.~+/=-]{8,}$/i;

/** Whether a header says who is calling, by its name or by the form of its value. */
export function isCredentialHeader(name: string, value: string): boolean {
  if (HAS_AUTH_SCHEME.test(value)) return true;
  return isSecretKey(name) && !NOT_FOR_LOGIN.test(name) && !/^(|true|false)$/i.test(value);
}

export const ownCredential = (header: string): Refusal =>
  new Refusal(
    "credential_header_refused",
    `The request brings a credential of its own in ${header.slice(0, 64)}. Send only the Outturn token.`,
  );

/** The header in which a call brings a credential of its own. `attached` is the one that the gateway will set. */
export function findOwnCredential(
  headers: Record<string, string | string[]>,
  attached?: string,
  hasKnownCookies = false,
): string | undefined {
  for (const name in headers) {
    // Some servers read _ as -.
    const isAttached = name.replaceAll("_", "-") === attached?.replaceAll("_", "-");
    const isOwn = name === "cookie" ? !hasKnownCookies : isCredentialHeader(name, String(headers[name]));
    if (isAttached || isOwn) return name;
  }
  return undefined;
}

/**
 * Only the gateway attaches credentials: with one of its own, an agent could put what it has read into
 * an account that is not yours.
 */
export function refuseOwnCredentials(...call: Parameters<typeof findOwnCredential>): void {
  const header = findOwnCredential(...call);
  if (header !== undefined) throw ownCredential(header);
}
