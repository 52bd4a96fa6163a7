import { decodeJwt } from "jose";
import { v7 as uuid } from "uuid";
import { sha256Hex } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { decodeUtf8, parseJson } from "../../../base/text.ts";
import { iso, SECOND } from "../../../base/time.ts";
import { decodeToken, type Jwt } from "../../../crypto/jwt.ts";
import type { ReceiptView } from "../../../protocol/api/delegation.ts";
import { attest } from "../../../protocol/formats/attestation.ts";
import type { ReceiptClaims } from "../../../protocol/formats/receipt.ts";
import { invalidSignature } from "../../../protocol/formats/statement.ts";
import { STATEMENT_TYPE, tokenHash } from "../../../protocol/model/oauth.ts";
import type { ReceiptRow } from "../../../store/tables/delegation.ts";
import { decideDelegated, presentedWithGrant } from "../../decision/delegated.ts";
import { clientKeysOf, isUnrevoked } from "../../features/agents/client-keys.ts";
import type { DelegatedClaims } from "../../features/grants/delegated-tokens.ts";
import type { Plane } from "../../plane.ts";
import { signerOf } from "../oauth/assertion.ts";

export function viewReceipt({ id, receipt }: Pick<ReceiptRow, "id" | "receipt">): ReceiptView {
  const { iat = 0, person, agent, grant, resource, statement } = decodeJwt<ReceiptClaims>(receipt);
  return {
    id,
    at: iso(iat * SECOND),
    person,
    agent,
    grant,
    resource,
    statement: decodeJwt(statement),
    receipt,
  };
}

/** Anyone can turn an ECDSA signature into a second valid one, but only by changing its second half. */
function digestOf({ token }: Jwt): string {
  const [header, payload, signature = ""] = token.split(".");
  return sha256Hex(`${header}.${payload} ${Buffer.from(signature, "base64url").toString("hex", 0, 32)}`);
}

/** Whether this is a client assertion or a DPoP proof. Any server that received one could replay it here. */
function isProofOfKey({ header: { typ }, payload: { iss, sub, aud } }: Jwt): boolean {
  if (typ === STATEMENT_TYPE) return false;
  return typ === "dpop+jwt" || (aud !== undefined && sub !== undefined && iss === sub);
}

function requireStatement(jwt: Jwt, token: string): void {
  const { payload } = jwt;
  const bytes = Buffer.from(jwt.token.split(".")[1] ?? "", "base64url");
  // What is listed must be what was signed, digit for digit.
  parseJson(decodeUtf8(bytes, "The statement"), "The statement");
  if (isProofOfKey(jwt)) {
    throw invalidSignature(
      `it reads as a client assertion or a DPoP proof. Give a statement the typ ${STATEMENT_TYPE}`,
    );
  }
  if (payload.ath !== undefined && payload.ath !== tokenHash(token)) {
    throw invalidSignature("its ath is the hash of another token");
  }
}

/** Who acted, for whom and where come from the live token alone, whatever the statement says. */
export async function countersign(plane: Plane, claims: DelegatedClaims, token: string, statement: string) {
  const jwt = decodeToken(statement);
  const signer = jwt && (await signerOf(plane, claims.client_id, jwt));
  return plane.store.write(async (tx) => {
    const presented = await presentedWithGrant(tx, claims);
    const scopes = await decideDelegated(tx, presented, { audience: claims.resource });
    const keys = await clientKeysOf(tx, claims.client_id);
    const key = keys.find((each) => each.thumbprint === signer && isUnrevoked(each));
    if (!jwt || !key) {
      throw invalidSignature(
        `a statement is a JWS of a JSON object, by a client key of agent ${claims.agent}`,
      );
    }
    requireStatement(jwt, token);

    const statement_digest = digestOf(jwt);
    const earlier = await tx.db
      .selectFrom("receipts")
      .selectAll()
      .where("statement_digest", "=", statement_digest)
      .executeTakeFirst();
    if (earlier?.token_id === claims.jti) return viewReceipt(earlier);
    if (earlier) {
      throw new Refusal("already_exists", "That statement has a receipt. Sign a new one, with a new jti.");
    }

    const [id, { sub, person, act, agent, workspace, resource }] = [uuid(), claims];
    const { grant } = claims.via;
    const receipt = await attest(plane.identity.privateKey, "receipt+jwt", {
      jti: id,
      iss: plane.url,
      plane_key: plane.identity.publicKey,
      ...{ workspace, sub, person, act, agent, grant, resource, scopes, statement },
      client_key: JSON.parse(key.jwk),
    });
    const owners = { workspace_id: workspace, person_id: sub, agent_id: act.sub };
    await tx.db
      .insertInto("receipts")
      .values({ id, ...owners, token_id: claims.jti, statement_digest, receipt })
      .execute();
    tx.record("receipt", {
      visible_to: workspace,
      ...presented.actor,
      subject: id,
      summary: `countersign a statement made at ${resource}`,
      grant,
      jti: claims.jti,
      audience: resource,
      receipt_hash: sha256Hex(receipt),
    });
    return viewReceipt({ id, receipt });
  });
}
