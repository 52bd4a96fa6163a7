import { Refusal } from "../../../base/errors.ts";
import { ApiClient } from "../../../client/api-client.ts";
import { handshakeWithPlane } from "../../../client/login.ts";
import { parseSealKeyPin } from "../../../client/sealing.ts";
import { sealKeyId } from "../../../crypto/seal.ts";
import { sealKeyRotate } from "../../../protocol/kinds/credentials.ts";
import { cancelled } from "../../../terminal/keyboard.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { done, type Outcome } from "../../framework/outcome.ts";
import { type ChangeFlags, makeChange } from "../../signing/make-change.ts";

/** The plane's gateway, called as this person. */
export async function gatewayOf(operator: Operator): Promise<ApiClient> {
  const api = await operator.api();
  const url =
    process.env.OUTTURN_GATEWAY_URL ||
    operator.pins?.gateway_url ||
    (await api.call("GET /v1/status")).gateway_url;
  return new ApiClient({ ...api.connection, url });
}

/** Signs for a key that the gateway holds, and pins it here, since its signer has read it on the card. */
export async function switchSealKey(
  operator: Operator,
  publicKey: string,
  flags: ChangeFlags,
): Promise<Outcome> {
  const public_key = parseSealKeyPin(publicKey);
  const { key_ids } = await (await gatewayOf(operator)).call("GET /seal-keys");
  if (!key_ids.includes(sealKeyId(public_key))) {
    throw new Refusal(
      "invalid_input",
      "The gateway does not hold that key, so nothing sealed to it would open. Make one on its host with `outturn seal-key new`.",
    );
  }
  const outcome = await makeChange(operator, sealKeyRotate, { public_key }, flags);
  const { pins, profile } = operator;
  if (!(outcome.json as { changed: boolean }).changed || !pins) return outcome;
  profile.save({ ...pins, seal_key: public_key });
  const next = [
    "Pass this on to everyone who seals, and put the key in OUTTURN_SEAL_KEY for scripts:",
    `  outturn seal-key accept ${public_key}`,
    "Then, on the gateway's host, `outturn seal-key retire` moves the credentials and erases the old key.",
  ];
  return { ...outcome, text: [...(outcome.text ?? []), ...next] };
}

/** Moves this home's pin to the plane's present key, which the person must have from its owner. */
export async function acceptSealKey(operator: Operator, given: string | undefined): Promise<Outcome> {
  const record = operator.profile.read();
  const { claims } = await handshakeWithPlane({
    url: record.url,
    pinned: record.plane_fingerprint,
    caFile: operator.connection.caFile,
  });
  const offered = parseSealKeyPin(claims.seal_key);
  if (given !== undefined && parseSealKeyPin(given) !== offered) {
    throw new Refusal(
      "pin_mismatch",
      `The plane offers the seal key ${sealKeyId(offered)}, which is not that one. The pin was kept. Tell the plane's owner.`,
    );
  }
  const changed = offered !== record.seal_key;
  if (changed && given === undefined) {
    if (!canPrompt())
      throw new Refusal("invalid_input", "Give the whole key that the plane's owner passed on to you.");
    note(`Secrets that you seal will be readable by whoever holds the key\n  ${offered}`);
    if (!(await askYesNo("Is that the key that the plane's owner gave you?"))) throw cancelled();
  }
  operator.profile.save({ ...record, seal_key: offered });
  return {
    json: { public_key: offered, key_id: sealKeyId(offered), changed },
    text: done(`Seal key ${sealKeyId(offered)} is ${changed ? "now" : "already"} pinned.`),
  };
}
