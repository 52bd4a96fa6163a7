import { Refusal } from "../../../base/errors.ts";
import { isSecretKey } from "../../../redact/keys.ts";

/** A name that is redacted on the way in holds a credential on the way out. */
export const isCredentialHeader = isSecretKey;

export const ownCredential = (header: string): Refusal =>
  new Refusal(
    "credential_header_refused",
    `The request brings a credential of its own in ${header.slice(0, 64)}. Send only the Outturn token.`,
  );

/**
 * Only the gateway attaches credentials: with one of its own, an agent could put what it has read into
 * an account that is not yours. `attached` is the header that the gateway will set.
 */
export function refuseOwnCredentials(headers: object, attached?: string): void {
  // Some servers read _ as -.
  const same = (name: string) => name.replaceAll("_", "-") === attached?.replaceAll("_", "-");
  const name = Object.keys(headers).find((each) => isCredentialHeader(each) || same(each));
  if (name !== undefined) throw ownCredential(name);
}
