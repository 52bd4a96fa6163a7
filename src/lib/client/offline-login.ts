import { createPrivateKey } from "node:crypto";
import { rmSync } from "node:fs";
import { sameJson } from "../base/canonical.ts";
import { Refusal } from "../base/errors.ts";
import { newPrivateKey } from "../crypto/new-key.ts";
import { publicKeyOf } from "../crypto/ssh-keys.ts";
import { signSshsig } from "../crypto/sshsig.ts";
import { readJsonIfPresent, writePrivateJson } from "../files/private-files.ts";
import { readPinnedBundle } from "../protocol/formats/bundle.ts";
import { invalidSignature, type Statement } from "../protocol/formats/statement.ts";
import { recognizeEffect } from "../protocol/kinds/index.ts";
import { ApiClient, type Connection } from "./api-client.ts";
import type { Profile } from "./home.ts";
import { type PlaneHandshake, saveLogin } from "./login.ts";
import { chooseTokenStore } from "./saved-tokens.ts";

/** What this machine keeps while the bundle is signed elsewhere. It grants nothing without that signature. */
interface PendingLogin {
  id: string;
  connection: Connection;
  bundle: string;
  one_time_key: string;
  keychain: boolean;
}

const pendingLoginFile = (profile: Profile) => profile.path("offline-login.json");

/** Returns the bundle to sign offline, and its hash. A new request replaces an earlier one. */
export async function requestOfflineLogin(
  profile: Profile,
  { api, fingerprint }: PlaneHandshake,
  person: string,
  keychain: boolean,
) {
  const privateKey = newPrivateKey("ed25519");
  const body = { person, one_time_key: publicKeyOf(privateKey).fingerprint };
  const { bundle } = await api.call("POST /v1/login/offline/challenge", { body });
  const [item] = (await readPinnedBundle(bundle, fingerprint)).items;
  if (!item || !sameJson(item.effect.change, body)) {
    throw new Refusal(
      "hash_mismatch",
      "The plane answered with another login than the one asked for. Tell the plane's owner.",
    );
  }
  const { hash } = recognizeEffect(item);
  writePrivateJson(pendingLoginFile(profile), {
    id: item.id,
    connection: { ...api.connection, pinned: fingerprint },
    bundle,
    one_time_key: privateKey.export({ format: "pem", type: "pkcs8" }).toString(),
    keychain,
  } satisfies PendingLogin);
  return { bundle, id: item.id, hash, expires_at: item.expires_at };
}

/** Completes the login, and returns whether the request asked for the keychain. */
export async function redeemOfflineLogin(
  profile: Profile,
  signature: string,
  { subject }: Statement,
): Promise<boolean> {
  const pending = readJsonIfPresent<PendingLogin>(pendingLoginFile(profile));
  if (pending?.id !== subject) {
    throw invalidSignature(
      "it is for a login that this machine and profile are not waiting for. Hand it in where `outturn login --offline` was last run",
    );
  }
  const { connection, bundle } = pending;
  const { plane_key, seal_key } = await readPinnedBundle(bundle, connection.pinned);
  const store = await chooseTokenStore(profile, pending.keychain);
  const api = new ApiClient(connection);
  const proof = signSshsig(createPrivateKey(pending.one_time_key), signature);
  const reply = await api.call("POST /v1/login/offline", { body: { bundle, signature, proof } });
  await saveLogin(profile, api, { plane_key, seal_key }, reply, store);
  rmSync(pendingLoginFile(profile));
  return pending.keychain;
}
