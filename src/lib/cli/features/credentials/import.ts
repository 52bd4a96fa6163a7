import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { plural } from "../../../base/text.ts";
import { type CredentialOptions, prepareRotation, prepareSeal } from "../../../client/sealing.ts";
import { forVariable, parseBindingsFile, type VariableBinding } from "../../../files/bindings-file.ts";
import { type EnvEntry, parseEnvFile } from "../../../files/env-file.ts";
import { readUserText } from "../../../files/user-files.ts";
import type { ExistingCredential, SealedCredential, StoredItem } from "../../../protocol/api/credentials.ts";
import { table } from "../../../terminal/table.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { done, type Outcome } from "../../framework/outcome.ts";
import type { ChangeFlags } from "../../signing/make-change.ts";
import { sealTarget } from "./seal-target.ts";
import { storeSeals } from "./store-seals.ts";

const ENV_FILE = "the file of secrets";

function secretOf(entries: Map<string, EnvEntry>, variable: string): string {
  const entry = entries.get(variable);
  if (!entry) {
    const near = [...entries.keys()].find((name) => name.toLowerCase() === variable.toLowerCase());
    const next = near ? `It has ${near}, and letter case counts.` : "Add it, or drop its binding.";
    throw new Refusal("invalid_input", `It is not in ${ENV_FILE}. ${next}`);
  }
  if (entry.ambiguity === undefined) return entry.value;
  throw new Refusal(
    "invalid_input",
    `Line ${entry.line} of ${ENV_FILE} has ${entry.ambiguity}. Write the value once, in single quotes.`,
  );
}

/** The function that seals a variable's secret, or undefined where the stored credential stands. */
function sealerFor(pin: string, plan: CredentialOptions, present: ExistingCredential | undefined) {
  const sameRevision = present?.revision === (plan.revision ?? null);
  if (present?.state === "revoked" && sameRevision) {
    throw new Refusal(
      "credential_revoked",
      `Credential ${plan.name} was revoked. Get a new secret and change its revision, or drop its binding.`,
    );
  }
  if (present?.state !== "active") return prepareSeal(pin, plan);
  const rotation = prepareRotation(pin, present, {
    header: plan.tokenUrl ? undefined : "authorization",
    ...defined(plan),
  });
  if (!sameRevision && plan.revision !== undefined) return rotation;
  if (present.form === null || sameJson(present.form, defined({ prefix: plan.prefix, basic: plan.basic })))
    return undefined;
  throw new Refusal(
    "invalid_input",
    "Its prefix or Basic user is not the stored one. Change its revision too.",
  );
}

const defined = <Value extends object>(value: Value): Partial<Value> =>
  Object.fromEntries(Object.entries(value).filter(([, member]) => member !== undefined)) as Partial<Value>;

const planOf = (
  { token_url, variable: _, ...entry }: VariableBinding,
  workspaces: string[],
): CredentialOptions => ({
  ...entry,
  kind: entry.kind ?? "static",
  tokenUrl: token_url,
  workspaces,
});

/** Seals what a bindings file names from a `.env` file. What is stored under the same revision is left alone. */
export async function importCredentials(
  operator: Operator,
  envFile: string,
  flags: ChangeFlags & { bindings: string; "seal-key"?: string | undefined },
): Promise<Outcome> {
  const limit = LIMITS.credentialImportBytes;
  const bindings = parseBindingsFile(await readUserText(flags.bindings, limit), flags.bindings);
  const entries = parseEnvFile(await readUserText(envFile, limit, ENV_FILE), ENV_FILE);
  const { pin, workspaces } = await sealTarget(operator, flags);
  const names = bindings.map(({ name }) => name);
  const found = await (await operator.api()).call("POST /v1/credentials/lookup", { body: { names } });
  const present = new Map(found.items.map((item) => [item.name, item]));

  const seals = await Promise.all(
    bindings.map((binding) =>
      forVariable(binding.variable, () => {
        const secret = secretOf(entries, binding.variable);
        return sealerFor(pin, planOf(binding, workspaces), present.get(binding.name))?.(secret);
      }),
    ),
  );
  const changes = seals.filter((seal): seal is SealedCredential => seal !== undefined);
  const rotates = changes.some(({ id, name }) => present.get(name)?.id === id);
  const outcome =
    changes.length > 0
      ? await storeSeals(operator, changes, rotates && found.signs, flags)
      : { json: { items: [], changed: false, proposal: null } };
  if (!outcome.json.items) return outcome;

  const stored = new Map<string, StoredItem>(outcome.json.items.map((item) => [item.name, item]));
  const items = bindings.map(({ variable, name }) => {
    const { id, fingerprint, revision } = (stored.get(name) ?? present.get(name)) as StoredItem;
    return { variable, name, id, fingerprint, revision, status: stored.get(name)?.status ?? "unchanged" };
  });
  const count = (status: string) => items.filter((item) => item.status === status).length;
  const counts = { created: count("created"), rotated: count("rotated"), unchanged: count("unchanged") };
  if (entries.size > items.length)
    note(`Left out, with no binding: ${plural(entries.size - items.length, "variable")}.`);
  return {
    json: { ...outcome.json, items, ...counts },
    text: [
      ...table(items, {
        variable: (item) => item.variable,
        name: (item) => item.name,
        status: (item) => item.status,
      }),
      ...done(`${counts.created} created, ${counts.rotated} rotated, ${counts.unchanged} unchanged.`),
    ],
  };
}
