import { Refusal } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json-values.ts";
import { iso, SECOND } from "../../base/time.ts";
import { keyOfJwk } from "../../crypto/client-key.ts";
import { decodeToken, isSignedBy } from "../../crypto/jwt.ts";
import { parsePublicKey } from "../../crypto/ssh-keys.ts";
import { readAttestation } from "./attestation.ts";

/** What the plane countersigns. It has no `aud` or `scope`, so that no verifier can take it for a token. */
export type ReceiptClaims = {
  jti: string;
  iss: string;
  iat?: number;
  plane_key: string;
  workspace: string;
  sub: string;
  person: string;
  act: { sub: string };
  agent: string;
  grant: string;
  resource: string;
  scopes: string[];
  /** The agent's own JWS, and the key that it had enrolled then. */
  statement: string;
  client_key: Record<string, string>;
};

export interface VerifiedReceipt {
  id: string;
  /** The fingerprint of the plane that countersigned it. */
  plane: string;
  at: string;
  workspace: string;
  person: string;
  agent: string;
  grant: string;
  resource: string;
  scopes: string[];
  /** What the agent said. That it said so is proved; that it is true is not. */
  statement: JsonObject;
}

const notValid = (cause: string) =>
  new Refusal("invalid_signature", `The receipt does not verify: ${cause}.`);

/** Checks both signatures with no network. `plane` is the fingerprint that `outturn status` shows. */
export async function verifyReceipt(receipt: string, plane: string): Promise<VerifiedReceipt> {
  const jwt = decodeToken(receipt.trim());
  const planeKey = jwt?.payload.plane_key;
  if (jwt?.header.typ !== "receipt+jwt" || typeof planeKey !== "string") {
    throw notValid("it is not a receipt, or is not whole");
  }
  const { fingerprint } = parsePublicKey(planeKey);
  if (fingerprint !== plane) {
    throw new Refusal("pin_mismatch", `The receipt is from the plane ${fingerprint}, and not from ${plane}.`);
  }
  const claims = await readAttestation(planeKey, "receipt+jwt", receipt.trim());
  if (!claims) throw notValid("it was changed after the plane signed it");
  const statement = decodeToken(claims.statement);
  if (!statement || !(await isSignedBy(statement, keyOfJwk(claims.client_key)))) {
    throw notValid("the agent's key did not sign its statement");
  }
  const { jti: id, iat = 0, workspace, person, agent, grant, resource, scopes } = claims;
  const at = iso(iat * SECOND);
  return { id, plane, at, workspace, person, agent, grant, resource, scopes, statement: statement.payload };
}
