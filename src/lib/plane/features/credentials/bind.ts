import { Refusal } from "../../../base/errors.ts";
import { nameTaken } from "../../../protocol/formats/binding.ts";
import { credentialBind, type PlannedCredential } from "../../../protocol/kinds/bindings.ts";
import { describeHost } from "../../../protocol/model/hosts.ts";
import { notes } from "../../../protocol/model/safety.ts";
import type { Skill } from "../../../skills/skill.ts";
import { implementKind } from "../../signing/kind.ts";
import { activeSkillOf } from "../skills/active-skills.ts";
import { skillNamed } from "../skills/skills.ts";
import { findLiveCredential } from "./credentials.ts";

function credentialsFor({ name, hosts, credential }: Skill): PlannedCredential[] {
  const { header = "authorization", prefix = "", token_url, basic = {} } = credential ?? {};
  const stem = name.slice(0, 54);
  if (token_url) {
    return [
      { name: `${stem}-id`, hosts, kind: "client_id", token_url },
      { name: `${stem}-secret`, hosts, kind: "client_secret", token_url },
    ];
  }
  const users = new Map(Object.entries(basic));
  const inOrder = hosts.toSorted((a, b) => Number(users.has(a)) - Number(users.has(b)));
  const forms = [...new Set(inOrder.map((host) => users.get(host)))];
  return forms.map((user, index) => ({
    name: index === 0 ? name : `${stem}-basic${index > 1 ? index : ""}`,
    hosts: hosts.filter((host) => users.get(host) === user),
    kind: "static",
    ...(user === undefined ? { header, prefix } : { header: "authorization", basic: user }),
  }));
}

/** Whoever proposes picks only the skill, so no host or header here is a model's invention. */
export const bind = implementKind(credentialBind, {
  authority: "credentials:seal",
  agentMayPropose: true,
  async derive(tx, request, { workspace }) {
    const { row, skill } = await activeSkillOf(tx, await skillNamed(tx, workspace, request.skill));
    const { hosts, credential } = skill;
    if (hosts.length === 0)
      throw new Refusal(
        "invalid_input",
        `Skill ${row.name} declares no host, so there is nowhere to send a secret.`,
      );
    const credentials = credentialsFor(skill);
    for (const { name } of credentials)
      if (await findLiveCredential(tx, workspace.id, name)) throw nameTaken(name);

    const tokenHost = credential?.token_url && new URL(credential.token_url).hostname;
    const cautions = [
      `give only a secret that is meant for ${hosts.map(describeHost).join(", ")}`,
      tokenHost &&
        `the client's id and secret will go to ${describeHost(tokenHost)}${hosts.includes(tokenHost) ? "" : ", which is not one of the skill's hosts"}`,
      !credential && "the skill names no header, so the secret goes in authorization exactly as you type it",
      "you type the secret next, at a hidden prompt. It does nothing until a signed egress rule uses it",
    ];
    return {
      becomes: { skill_version: row.version, credentials },
      safety: cautions.flatMap((text) => (text ? notes(text) : [])),
    };
  },
  apply: async (_tx, _request, { effect }) => effect.becomes,
});
