import { Refusal } from "../../../base/errors.ts";
import { parseSealKeyPin } from "../../../client/sealing.ts";
import { readBundle } from "../../../protocol/formats/bundle.ts";
import { name as nameField, validate } from "../../../protocol/model/fields.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { planeFingerprint } from "../log-in.ts";
import { readBundleInput } from "./transfer.ts";

/** Pins a plane from any bundle of its own, as `login` would. Doing it again adds newer workspaces. */
export async function trustPlane(
  { home, profile }: Operator,
  path: string,
  flags: { plane: string; name: string; "seal-key"?: string | undefined },
) {
  const [expected, person] = [planeFingerprint(flags.plane), validate(nameField, flags.name)];
  const { bundle, plane } = await readBundle(await readBundleInput(path));
  if (plane !== expected) {
    throw new Refusal(
      "invalid_bundle",
      `That bundle is not from the plane ${expected}, so nothing was pinned. Check the fingerprint with the plane's owner.`,
    );
  }
  const earlier = profile.find();
  if (earlier && earlier.plane_fingerprint !== plane) {
    throw new Refusal(
      "pin_mismatch",
      `Profile ${profile.name} is pinned to ${earlier.plane_fingerprint}. To trust a second plane, pass another --profile.`,
    );
  }
  if (earlier?.token_store && earlier.person !== person) {
    throw new Refusal(
      "invalid_input",
      `Profile ${profile.name} is logged in as ${earlier.person}. Pass that --name.`,
    );
  }
  const { url, gateway_url, plane_key, seal_key } = bundle;
  const accepted = flags["seal-key"] === undefined ? undefined : parseSealKeyPin(flags["seal-key"]);
  if ((accepted ?? seal_key) !== seal_key) {
    throw new Refusal(
      "pin_mismatch",
      "The bundle's seal key is not that one, so nothing was pinned. Export a new bundle, or tell the plane's owner.",
    );
  }
  const byName = new Map(
    [...(earlier?.workspaces ?? []), ...bundle.workspaces].map((each) => [each.name, each]),
  );
  const pins = { url, gateway_url, plane_key, plane_fingerprint: plane, seal_key };
  profile.save({
    ...pins,
    ...earlier,
    ...(accepted && { seal_key }),
    person,
    workspaces: [...byName.values()],
  });
  if (!home.profile().find()) home.use(profile);
  if (profile.read().seal_key !== seal_key) {
    note(
      "The bundle's seal key is not the one pinned here, which was kept. To move the pin, pass --seal-key with the key that the plane's owner gave you.",
    );
  }
  return profile.read();
}
