import { Refusal } from "../../../base/errors.ts";
import type { ModelProvider } from "../../../enforce/agents/model-providers.ts";
import { readSkillFolder } from "../../../files/skill-folder.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import { readSecret } from "../credentials/read-secret.ts";
import { type Plan, WRITE_WAIT } from "./plan.ts";
import { activeCredentials, type Seal, sealMissing } from "./secrets.ts";

export interface ModelRequest {
  "model-key"?: boolean | undefined;
  "model-key-file"?: string | undefined;
}

const sealOf = ({ name, host, keyForm }: ModelProvider): Seal => ({ name, hosts: [host], ...keyForm });

async function wantsSealedKey(plan: Plan, provider: ModelProvider, request: ModelRequest): Promise<boolean> {
  if (request["model-key-file"] !== undefined) return true;
  if (request["model-key"] !== undefined) return request["model-key"];
  const rule = await plan.ruleFor(provider.host);
  if (rule?.passthrough_auth || rule?.credentials.length) return !rule.passthrough_auth;
  const isThere = (await activeCredentials(plan.steps, [sealOf(provider)])).size > 0;
  if (!plan.steps.asks) return isThere;
  note("A sealed key is out of the agent's reach. Its own sign-in or key works too, but it can read that.");
  return askYesNo(
    isThere ? `Use the sealed ${provider.title} key?` : `Seal an API key for ${provider.title}?`,
  );
}

async function planSealedKey(plan: Plan, provider: ModelProvider, file: string | undefined): Promise<void> {
  const { name, title, host } = provider;
  const { credentials = [] } = (await plan.ruleFor(host)) ?? {};
  const works = credentials.length > 0 && credentials.every(({ state }) => state === "active");
  const read = async () => {
    // Standard input is for the GitHub token.
    if (file !== undefined || canPrompt()) return readSecret(title, { "from-file": file });
    throw new Refusal(
      "invalid_input",
      `Give the ${title} key with --model-key-file, or pass --no-model-key.`,
    );
  };
  const otherwise = "Add the rule yourself with `outturn egress add`, and run this again.";
  const isNew = !works && (await sealMissing(plan.steps, [sealOf(provider)], { read, otherwise }));
  plan.steps.record(`${title} key, sealed`, isNew);
  if (file && !isNew) note("  The file was not read. See `outturn credentials rotate`.");
  await plan.addRule(host, { credentials: [name], wait: WRITE_WAIT }, () => works);
}

/** Sends the model's calls through the gateway. True if the gateway adds the key. */
export async function planModel(
  plan: Plan,
  provider: ModelProvider,
  request: ModelRequest,
): Promise<boolean> {
  const isSealed = await wantsSealedKey(plan, provider, request);
  if (isSealed) await planSealedKey(plan, provider, request["model-key-file"]);
  await plan.addSkill(provider.name);
  if (isSealed) return true;
  const signInHosts = provider.signInSkill ? await plan.addSkill(provider.signInSkill) : [];
  for (const host of [provider.host, ...signInHosts])
    await plan.addRule(host, { passthrough_auth: true, wait: WRITE_WAIT }, (rule) => rule.passthrough_auth);
  return false;
}

/** With a sealed key, the rules that let a sign-in through are only a way out. */
export async function removeSignInRules(plan: Plan, { signInSkill }: ModelProvider): Promise<void> {
  const api = await plan.steps.operator.api();
  for (const host of signInSkill ? parseSkill(readSkillFolder(`builtin:${signInSkill}`)).hosts : []) {
    const rule = await plan.ruleFor(host);
    if (!rule?.passthrough_auth) continue;
    await api.call("POST /v1/egress-rules/{rule}/remove", { params: { rule: rule.id } });
    plan.steps.record(`Rule for ${host}, removed`, true);
  }
}
