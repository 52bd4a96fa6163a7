import { Refusal } from "../../../base/errors.ts";
import { prepareSeal } from "../../../client/sealing.ts";
import { sealTarget } from "../credentials/seal-target.ts";
import type { Steps } from "./steps.ts";

/** One form of a secret. It must serve the first host, and is sealed for the others too. */
export interface Seal {
  name: string;
  hosts: string[];
  header?: string;
  prefix?: string;
  basic?: string;
}

export async function activeCredentials({ operator }: Steps, seals: Seal[]) {
  const api = await operator.api();
  const { items } = await api.call("POST /v1/credentials/lookup", {
    body: { names: seals.map(({ name }) => name) },
  });
  return new Map(items.filter(({ state }) => state === "active").map((item) => [item.name, item]));
}

/** Seals a secret in each form that is missing. False if none was, and then the secret is not asked for. */
export async function sealMissing(
  steps: Steps,
  seals: Seal[],
  { read, otherwise }: { read(): Promise<string>; otherwise: string },
): Promise<boolean> {
  const active = await activeCredentials(steps, seals);
  const missing = seals.filter(({ name, hosts: [host = ""] }) => {
    const present = active.get(name);
    if (!present || present.hosts.includes(host)) return !present;
    throw new Refusal("already_exists", `Credential ${name} exists, and is not for ${host}. ${otherwise}`);
  });
  if (missing.length === 0) return false;
  // Its rule will need a signature.
  steps.requireAbleToSign();
  const { pin, workspaces } = await sealTarget(steps.operator, {});
  const [api, secret] = [await steps.operator.api(), await read()];
  const sealing = missing.map((plan) => prepareSeal(pin, { ...plan, workspaces })(secret));
  for (const body of await Promise.all(sealing)) await api.call("POST /v1/credentials", { body });
  return true;
}
