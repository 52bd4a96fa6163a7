import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject, type webcrypto } from "node:crypto";
import { EncryptJWT, jwtDecrypt } from "jose";
import { LRUCache } from "lru-cache";
import { iso, isoOrNull, parseDuration } from "../../../base/time.ts";
import { jwkOf, thumbprintOf } from "../../../crypto/client-key.ts";
import { newPrivateKey } from "../../../crypto/new-key.ts";
import { signingKeyRotate } from "../../../protocol/kinds/delegation.ts";
import { notes, tightens } from "../../../protocol/model/safety.ts";
import { SETTINGS } from "../../../protocol/model/settings.ts";
import type { SigningKeyRow } from "../../../store/tables/delegation.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";

/**
 * The ES256 keys of delegated tokens. They are in the store, so that every instance has them, and
 * encrypted under the identity key, so that the database alone can neither show one nor plant one.
 */
export interface SigningKey {
  privateKey: KeyObject;
  publicKey: KeyObject;
}

const MAX_TOKEN_LIFETIME_MS = SETTINGS.delegated_token_ttl.initial;

function wrappingKey(identity: KeyObject): Uint8Array {
  const secret = identity.export({ format: "der", type: "pkcs8" });
  return new Uint8Array(hkdfSync("sha256", secret, "", "outturn signing-key wrap v1", 32));
}

const opened = new LRUCache<string, SigningKey>({ max: 100 });

export async function openSigningKey(identity: KeyObject, { wrapped }: SigningKeyRow): Promise<SigningKey> {
  const known = opened.get(wrapped);
  if (known) return known;
  const { payload } = await jwtDecrypt<webcrypto.JsonWebKey>(wrapped, wrappingKey(identity));
  const privateKey = createPrivateKey({ format: "jwk", key: payload });
  const key = { privateKey, publicKey: createPublicKey(privateKey) };
  opened.set(wrapped, key);
  return key;
}

async function insertSigningKey(tx: Tx, identity: KeyObject): Promise<SigningKeyRow> {
  const privateKey = newPrivateKey("p256");
  const wrapped = await new EncryptJWT(jwkOf(privateKey))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(wrappingKey(identity));
  const row = {
    id: thumbprintOf(jwkOf(createPublicKey(privateKey))),
    wrapped,
    created_at: tx.now,
    trusted_until: null,
  };
  await tx.db.insertInto("signing_keys").values(row).execute();
  return row;
}

export const signingKeys = (reader: Reader): Promise<SigningKeyRow[]> =>
  reader.cached("signing keys", () => reader.db.selectFrom("signing_keys").selectAll().execute());

export const isTrusted = ({ trusted_until }: SigningKeyRow, now: number): boolean =>
  trusted_until === null || now < trusted_until;

/** The first one is made when it is first needed. */
export const currentSigningKey = async (tx: Tx, identity: KeyObject): Promise<SigningKeyRow> =>
  (await signingKeys(tx)).find((key) => key.trusted_until === null) ?? insertSigningKey(tx, identity);

export function viewSigningKey(key: SigningKeyRow, now: number) {
  const past = isTrusted(key, now) ? ("retiring" as const) : ("retired" as const);
  return {
    id: key.id,
    state: key.trusted_until === null ? ("current" as const) : past,
    created_at: iso(key.created_at),
    trusted_until: isoOrNull(key.trusted_until),
  };
}

export const rotateSigningKey = implementKind(signingKeyRotate, {
  authority: "plane:admin",
  async derive(tx, { revoke }, { plane }) {
    const { id } = await currentSigningKey(tx, plane.identity.privateKey);
    const note = revoke
      ? tightens("every delegated token stops working now, and agents must exchange again")
      : notes(`the old key stays published for ${MAX_TOKEN_LIFETIME_MS}, until its last token has expired`);
    return { replaces: { id }, safety: [note], planeWide: true };
  },
  async apply(tx, { revoke }, { plane }) {
    const trusted_until = tx.now + (revoke ? 0 : (parseDuration(MAX_TOKEN_LIFETIME_MS) ?? 0));
    await tx.db
      .updateTable("signing_keys")
      .set({ trusted_until })
      .where(({ or, eb }) => or([eb("trusted_until", "is", null), eb("trusted_until", ">", trusted_until)]))
      .execute();
    return viewSigningKey(await insertSigningKey(tx, plane.identity.privateKey), tx.now);
  },
});
