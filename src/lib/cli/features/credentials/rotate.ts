import { Refusal } from "../../../base/errors.ts";
import { prepareRotation } from "../../../client/sealing.ts";
import { parseBinding } from "../../../protocol/formats/binding.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { done, type Outcome } from "../../framework/outcome.ts";
import type { ChangeFlags } from "../../signing/make-change.ts";
import { requireAbleToSign } from "../../signing/signing-key.ts";
import { readSecret } from "./read-secret.ts";
import { pinnedSealKey } from "./seal-target.ts";
import { storeSeals } from "./store-seals.ts";

interface RotateFlags extends ChangeFlags {
  host: string[];
  header?: string | undefined;
  prefix?: string | undefined;
  basic?: string | undefined;
  "from-file"?: string | undefined;
  exact?: boolean;
  "seal-key"?: string | undefined;
}

export async function rotateCredential(
  operator: Operator,
  name: string,
  flags: RotateFlags,
): Promise<Outcome> {
  const pin = await pinnedSealKey(operator, flags);
  const { items, signs } = await (await operator.api()).call("POST /v1/credentials/lookup", {
    body: { names: [name] },
  });
  const [present] = items;
  if (!present)
    throw new Refusal("not_found", "No credential has that name. See `outturn credentials list`.");
  if (present.state === "revoked")
    throw new Refusal("credential_revoked", `Credential ${present.name} was revoked. Seal a new one.`);
  if (signs && !flags["dry-run"] && !flags.propose)
    requireAbleToSign(operator.home, flags["passphrase-file"]);

  const { host, header, prefix, basic } = flags;
  const kept = (prefix ?? basic) === undefined ? present.form : undefined;
  const form = kept ?? { prefix, basic };
  const seal = prepareRotation(pin, present, { hosts: host.length > 0 ? host : undefined, header, ...form });
  const binding = parseBinding(Buffer.from(present.binding, "base64"));
  // The binding comes from the plane, so the person sees it before giving up a secret.
  note(
    `The new secret is for ${[...binding.hosts, ...("token_url" in binding ? [binding.token_url] : [])].join(", ")}.`,
  );
  if (kept === null && binding.kind === "static")
    note("It is sent as it is. If it needs a prefix, give --prefix or --basic.");

  const secret = await readSecret(present.name, flags);
  const bare =
    kept?.prefix && secret.startsWith(kept.prefix) && kept.prefix.endsWith(" ")
      ? secret.slice(kept.prefix.length)
      : secret;
  const { json, ...outcome } = await storeSeals(operator, [await seal(bare)], signs, flags);
  const { items: [rotated] = [], ...rest } = json;
  if (!rotated) return { json, ...outcome };
  return {
    json: { ...rotated, ...rest },
    text: done(`Rotated ${rotated.name}. The next call uses the new secret.`),
  };
}
