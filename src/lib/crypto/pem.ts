import { Refusal } from "../base/errors.ts";
import { decodeFileLoosely } from "../base/file-text.ts";
import { withLineFeeds } from "../base/text.ts";

/** OpenSSL takes no indented or blank line in a PEM, and passes over a trusted certificate that has one. */
export const plainPem = (text: string): string =>
  withLineFeeds(text)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "")
    .join("\n");

/** Every DER certificate and key is a sequence, and all but the shortest have a long length. */
const isDer = ([tag, length = 0]: Buffer): boolean => tag === 0x30 && length > 0x80;

/** What stands between the blocks may be in any encoding, as it is in some systems' bundles. */
export function decodePem(bytes: Buffer, source: string): string {
  if (isDer(bytes))
    throw new Refusal(
      "invalid_input",
      `${source} is in DER form. Give it as PEM: \`openssl x509 -inform DER\` converts a certificate.`,
    );
  return plainPem(decodeFileLoosely(bytes, source));
}
