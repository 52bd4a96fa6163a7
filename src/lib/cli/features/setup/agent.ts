import { decodeJwt } from "jose";
import { Refusal } from "../../../base/errors.ts";
import { findAgentKey } from "../../../client/agent-keys.ts";
import { readSkillFolder } from "../../../files/skill-folder.ts";
import { agentAdd, agentKeyCreate } from "../../../protocol/kinds/agents.ts";
import { skillPublish } from "../../../protocol/kinds/skills.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { keepAgentKey } from "../../signing/results.ts";
import { findListed, type Steps } from "./steps.ts";

async function hasLiveKey(operator: Operator, agent: string): Promise<boolean> {
  const saved = findAgentKey(operator.profile, operator.workspace, agent);
  if (!saved) return false;
  const [api, { jti }] = [await operator.api(), decodeJwt(saved.agent_key)];
  const key = await findListed(
    (cursor) => api.call("GET /v1/agent-keys", { query: { agent, cursor } }),
    ({ id }) => id === jti,
  );
  return key?.state === "active";
}

export async function setUpAgent(steps: Steps, name: string): Promise<void> {
  const { operator } = steps;
  const api = await operator.api();
  const agent = await findListed(
    (cursor) => api.call("GET /v1/agents", { query: { cursor } }),
    (each) => each.name === name,
  );
  if (agent && agent.state !== "active") {
    const next = agent.state === "suspended" ? `Run \`outturn agents resume ${name}\`, or pass` : "Pass";
    throw new Refusal("agent_inactive", `Agent ${name} is ${agent.state}. ${next} another --agent.`);
  }
  const isReady = agent !== undefined && (await hasLiveKey(operator, name));
  if (!agent) await steps.sign(agentAdd, { name });
  else if (!isReady) keepAgentKey(operator, await steps.sign(agentKeyCreate, { name }));
  steps.record(`Agent ${name}, with its key`, !isReady);
}

/** A skill of that name is someone's work, and its write flag someone's choice, so both are left alone. */
export async function setUpSkill(steps: Steps, name: string): Promise<void> {
  const api = await steps.operator.api();
  const skill = await findListed(
    (cursor) => api.call("GET /v1/skills", { query: { cursor } }),
    (each) => each.name === name,
  );
  if (!skill)
    await steps.sign(skillPublish, { files: readSkillFolder(`builtin:${name}`), turn_writes_on: true });
  steps.record(`Skill ${name}`, !skill);
  if (skill?.writes === "off")
    note(
      `  Its writes are off, so they are refused without asking. See \`outturn skills writes ${name} on\`.`,
    );
}
