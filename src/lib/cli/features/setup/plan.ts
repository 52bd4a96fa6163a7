import { decodeJwt } from "jose";
import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { findAgentKey } from "../../../client/agent-keys.ts";
import { readSkillFolder } from "../../../files/skill-folder.ts";
import { agentKeyCreate } from "../../../protocol/kinds/agents.ts";
import { configApply } from "../../../protocol/kinds/config.ts";
import type { EgressRuleView } from "../../../protocol/kinds/egress.ts";
import type { Config } from "../../../protocol/model/config.ts";
import { DEFAULT_PORTS } from "../../../protocol/model/host-and-port.ts";
import { conflictBetween } from "../../../skills/overlap.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { note } from "../../../terminal/terminal.ts";
import { keepAgentKey } from "../../signing/results.ts";
import { findListed, type Steps } from "./steps.ts";

/** How long a write is held for its answer. It is under the two minutes that agents give a shell command. */
export const WRITE_WAIT = "90s";

type RuleTerms = Partial<Pick<Config["egress"][number], "credentials" | "passthrough_auth" | "wait">>;

/** The agent, skills and rules that are still missing, gathered so that one card can show them all. */
export class Plan {
  readonly steps: Steps;
  readonly agent: string;
  readonly #skills: Config["skills"] = [];
  readonly #rules: (RuleTerms & { host: string })[] = [];
  readonly #agentExists: boolean;

  private constructor(steps: Steps, agent: string, agentExists: boolean) {
    this.steps = steps;
    this.agent = agent;
    this.#agentExists = agentExists;
  }

  static async for(steps: Steps, name: string): Promise<Plan> {
    const api = await steps.operator.api();
    const agent = await findListed(
      (cursor) => api.call("GET /v1/agents", { query: { cursor } }),
      (each) => each.name === name,
    );
    if (!agent || agent.state === "active") return new Plan(steps, name, agent !== undefined);
    const next = agent.state === "suspended" ? `Run \`outturn agents resume ${name}\`, or pass` : "Pass";
    throw new Refusal("agent_inactive", `Agent ${name} is ${agent.state}. ${next} another --agent.`);
  }

  /**
   * Adds a starter skill, and gives its hosts. A skill that has its name, or one of its hosts or tools, is
   * someone's work, and its write flag someone's choice, so both are left alone.
   */
  async addSkill(name: string, { writes = true } = {}): Promise<string[]> {
    const api = await this.steps.operator.api();
    const files = readSkillFolder(`builtin:${name}`);
    const starter = parseSkill(files);
    const present = await findListed(
      (cursor) => api.call("GET /v1/skills", { query: { cursor } }),
      (each) => each.name === name || conflictBetween(each, starter) !== undefined,
    );
    if (!present) {
      this.#skills.push({ name, files, writes });
      return starter.hosts;
    }
    this.steps.record(`Skill ${present.name}`, false);
    if (writes && present.writes === "off")
      note(
        `  Its writes are off, so they are refused without asking. See \`outturn skills writes ${present.name} on\`.`,
      );
    const published = await api.call("GET /v1/skills/{name}", { params: { name: present.name } });
    if (present.name !== name) note(`  It stands in for the starter skill ${name}.`);
    else if (!sameJson(published.files, files))
      note(
        `  It is not this version's starter skill. To take that, run \`outturn skills publish builtin:${name}\`.`,
      );
    return starter.hosts;
  }

  async ruleFor(host: string): Promise<EgressRuleView | undefined> {
    if (!this.#agentExists) return undefined;
    const api = await this.steps.operator.api();
    return findListed(
      (cursor) => api.call("GET /v1/egress-rules", { query: { agent: this.agent, host, cursor } }),
      (rule) => rule.host === host && rule.port === DEFAULT_PORTS.https,
    );
  }

  /** A rule that is there is kept, unless its credential was revoked or it is not `suitable`. */
  async addRule(host: string, terms: RuleTerms = {}, suitable = (_rule: EgressRuleView) => true) {
    const rule = await this.ruleFor(host);
    if (rule?.credentials.every(({ state }) => state === "active") && suitable(rule))
      this.steps.record(`Rule for ${host}`, false);
    else this.#rules.push({ host, ...terms, wait: rule?.wait ?? terms.wait ?? null });
  }

  async sign(): Promise<void> {
    const { steps, agent } = this;
    const needsKey = this.#agentExists && !(await this.#hasLiveKey());
    if (needsKey) keepAgentKey(steps.operator, await steps.sign(agentKeyCreate, { name: agent }));
    const agents = this.#agentExists ? [] : [{ name: agent }];
    const egress = this.#rules.map((rule) => ({ ...rule, agent, port: DEFAULT_PORTS.https }));
    if (agents.length + this.#skills.length + egress.length > 0)
      await steps.sign(configApply, { config: { agents, skills: this.#skills, egress, policies: [] } });
    steps.record(`Agent ${agent}, with its key`, needsKey || !this.#agentExists);
    for (const { name } of this.#skills) steps.record(`Skill ${name}`, true);
    for (const { host } of egress) steps.record(`Rule for ${host}`, true);
  }

  async #hasLiveKey(): Promise<boolean> {
    const { operator } = this.steps;
    const saved = findAgentKey(operator.profile, operator.workspace, this.agent);
    if (!saved) return false;
    const [api, { jti }] = [await operator.api(), decodeJwt(saved.agent_key)];
    const key = await findListed(
      (cursor) => api.call("GET /v1/agent-keys", { query: { agent: this.agent, cursor } }),
      ({ id }) => id === jti,
    );
    return key?.state === "active";
  }
}
