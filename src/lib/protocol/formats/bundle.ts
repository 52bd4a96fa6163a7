import { decodeJwt } from "jose";
import { Refusal } from "../../base/errors.ts";
import { parsePublicKey } from "../../crypto/ssh-keys.ts";
import type { Bundle } from "../api/offline.ts";
import { readAttestation } from "./attestation.ts";

/**
 * A bundle, with the fingerprint of the plane that signed it. The caller must still check that it
 * is the pinned one. No clock is read, so one that is wrong changes nothing.
 */
export async function readBundle(signed: string): Promise<{ bundle: Bundle; plane: string }> {
  try {
    const { line, fingerprint } = parsePublicKey(String(decodeJwt(signed).plane_key));
    const bundle = await readAttestation(line, "bundle+jwt", signed);
    if (bundle) return { bundle, plane: fingerprint };
  } catch {}
  throw new Refusal("invalid_bundle", "That bundle is not as its plane signed it. Have it exported again.");
}

export async function readPinnedBundle(signed: string, pinned: string | undefined): Promise<Bundle> {
  const { bundle, plane } = await readBundle(signed);
  if (plane === pinned) return bundle;
  throw new Refusal(
    "invalid_bundle",
    `That bundle is not from ${pinned ? `the pinned plane, ${pinned}` : "a plane that is pinned here"}. ` +
      "Pass the right --profile, or pin its plane with `outturn offline trust` and the fingerprint that the plane's owner gave you.",
  );
}
