import { jwkOf } from "../../../crypto/client-key.ts";
import { JWT_ALGORITHMS } from "../../../crypto/jwt.ts";
import { parsePublicKey } from "../../../crypto/ssh-keys.ts";
import { TOKEN_EXCHANGE } from "../../../protocol/model/oauth.ts";
import type { Reader } from "../../../store/transaction.ts";
import {
  currentSigningKey,
  isTrusted,
  openSigningKey,
  signingKeys,
} from "../../features/grants/signing-keys.ts";
import type { Plane } from "../../plane.ts";

const CLIENT_AUTH_METHODS = ["client_secret_basic", "client_secret_post", "private_key_jwt"];

export const metadataOf = ({ url }: Plane) => ({
  issuer: url,
  jwks_uri: `${url}/.well-known/jwks.json`,
  registration_endpoint: `${url}/oauth/register`,
  response_types_supported: [],
  grant_types_supported: [TOKEN_EXCHANGE],
  token_endpoint: `${url}/oauth/token`,
  token_endpoint_auth_methods_supported: ["private_key_jwt"],
  token_endpoint_auth_signing_alg_values_supported: JWT_ALGORITHMS,
  introspection_endpoint: `${url}/oauth/introspect`,
  introspection_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
  introspection_endpoint_auth_signing_alg_values_supported: JWT_ALGORITHMS,
  revocation_endpoint: `${url}/oauth/revoke`,
  revocation_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
  revocation_endpoint_auth_signing_alg_values_supported: JWT_ALGORITHMS,
});

/** The keys of tokens that may still be live, and the identity key, which countersigns receipts. */
export async function keySetOf(reader: Reader, { identity, store }: Plane) {
  const stored = await signingKeys(reader);
  // Anyone may ask, so the lock is taken only to make the first key.
  const rows =
    stored.length > 0 ? stored : [await store.write((tx) => currentSigningKey(tx, identity.privateKey))];
  const keys = [];
  for (const row of rows.filter((key) => isTrusted(key, reader.now))) {
    const { publicKey } = await openSigningKey(identity.privateKey, row);
    keys.push({ ...jwkOf(publicKey), kid: row.id, alg: "ES256", use: "sig" });
  }
  const { key, fingerprint } = parsePublicKey(identity.publicKey);
  return { keys: [...keys, { ...jwkOf(key), kid: fingerprint, alg: "EdDSA", use: "sig" }] };
}
