import { randomUUID } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { parsePublicKey } from "../crypto/ssh-keys.ts";
import type { ReplyOf } from "../protocol/api/index.ts";
import { readAttestation } from "../protocol/formats/attestation.ts";
import { loginStatement, type Sign, signDecision } from "../protocol/formats/statement.ts";
import { ApiClient, type Connection, wrongPlane } from "./api-client.ts";
import type { Profile, ProfileRecord } from "./home.ts";
import { findFreezeToken, saveTokens } from "./saved-tokens.ts";

export type PlaneHandshake = Awaited<ReturnType<typeof handshakeWithPlane>>;

/** Has the plane prove, over a fresh nonce, which identity key and seal key are its own. */
export async function handshakeWithPlane(connection: Connection) {
  const api = new ApiClient(connection);
  const nonce = randomUUID();
  const { plane_key, challenge } = await api.call("POST /v1/login/challenge", { body: { nonce } });
  const { fingerprint, line } = parsePublicKey(String(plane_key));
  if (connection.pinned && connection.pinned !== fingerprint)
    throw wrongPlane(connection.url, fingerprint, connection.pinned);
  const claims = await readAttestation(line, "challenge+jwt", challenge);
  if (claims?.nonce !== nonce) {
    throw new Refusal(
      "pin_mismatch",
      `${connection.url} cannot prove that it holds the key it shows. Do not trust it.`,
    );
  }
  return { api, planeKey: line, fingerprint, challenge, claims };
}

/** Signs the challenge, pins the plane and keeps the tokens. */
export async function logIn(
  profile: Profile,
  handshake: PlaneHandshake,
  person: string,
  sign: Sign,
  store: "keychain" | "file",
) {
  const { api, planeKey, fingerprint, challenge, claims } = handshake;
  const signature = await signDecision({ ...loginStatement(fingerprint, challenge, claims), person }, sign);
  const reply = await api.call("POST /v1/login", { body: { challenge, signature } });
  await saveLogin(profile, api, { plane_key: planeKey, seal_key: claims.seal_key }, reply, store);
}

/** A seal key that is pinned stays pinned. */
export async function saveLogin(
  profile: Profile,
  api: ApiClient,
  { plane_key, seal_key }: Pick<ProfileRecord, "plane_key" | "seal_key">,
  reply: ReplyOf<"POST /v1/login">,
  store: "keychain" | "file",
) {
  const earlier = profile.find();
  const replaced = findFreezeToken(profile);
  profile.save({
    seal_key,
    ...earlier,
    url: api.connection.url,
    gateway_url: reply.gateway_url,
    person: reply.person,
    plane_key,
    plane_fingerprint: parsePublicKey(plane_key).fingerprint,
    workspaces: reply.workspaces,
    ca_file: api.connection.caFile,
  });
  await saveTokens(profile, reply, store);
  // Nothing could end the earlier login once its tokens are overwritten.
  if (replaced)
    await new ApiClient({ ...api.connection, token: replaced }).call("POST /v1/logout").catch(() => {});
}
