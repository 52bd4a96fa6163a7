import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { thumbprintOf } from "../../../crypto/client-key.ts";
import { agentAdd, agentResume, agentRetire } from "../../../protocol/kinds/agents.ts";
import { TOKEN_TTL } from "../../../protocol/kinds/tokens.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { loosens, notes, tightens } from "../../../protocol/model/safety.ts";
import { revokingTokens } from "../../auth/token-rows.ts";
import { implementKind } from "../../signing/kind.ts";
import { issueAgentKey } from "./agent-keys.ts";
import { agentNamed, findAgent, insertAgent, setAgentState, viewAgent } from "./agents.ts";
import { clientKeyNote, hasClientKey, insertClientKey } from "./client-keys.ts";

const add = implementKind(agentAdd, {
  authority: "agents:write",
  secretResult: true,
  async derive(tx, { name, scopes, client_key }, { workspace }) {
    if (name === ADMIN_AGENT)
      throw new Refusal("already_exists", "admin is the built-in agent. Choose another name.");
    const existing = await findAgent(tx, workspace.id, name);
    const thumbprint = client_key && thumbprintOf(client_key);
    const hasKey = !thumbprint || (existing && (await hasClientKey(tx, existing.id, thumbprint)));
    if (existing?.state === "active" && hasKey && sameJson(viewAgent(existing).scopes, scopes)) {
      return { unchanged: viewAgent(existing) };
    }
    if (existing) {
      throw new Refusal(
        "already_exists",
        `An agent named ${name} already exists, and is ${existing.state}. Choose another name, or change it with \`outturn agents scopes\` or \`agents client-keys add\`.`,
      );
    }
    const safety = [
      notes(
        `the signer gets a key that runs ${name} for them for ${TOKEN_TTL}; it reaches no host until a rule says so`,
      ),
    ];
    if (thumbprint) safety.unshift(clientKeyNote(name, thumbprint));
    if (scopes.length > 0)
      safety.unshift(loosens(`people can delegate to ${name} up to ${scopes.join(", ")}`));
    return { safety };
  },
  async apply(tx, { name, scopes, client_key }, applying) {
    const agent = await insertAgent(tx, applying.workspace.id, name, scopes);
    if (client_key) await insertClientKey(tx, agent.id, client_key);
    return {
      ...viewAgent(agent),
      key: await issueAgentKey(tx, agent, { trigger: false, ttl: TOKEN_TTL }, applying),
    };
  },
});

const resume = implementKind(agentResume, {
  authority: "agents:write",
  async derive(tx, { name }, { workspace }) {
    const agent = await agentNamed(tx, workspace, name);
    if (agent.state === "active") return { unchanged: viewAgent(agent) };
    if (agent.state !== "suspended") {
      throw new Refusal(
        "agent_inactive",
        `Agent ${agent.name} is ${agent.state}. Only a suspended agent resumes.`,
      );
    }
    return {
      replaces: { id: agent.id, state: agent.state, suspended_at: iso(agent.state_since) },
      safety: [loosens(`${agent.name} can act again, with the keys and rules that it had`)],
    };
  },
  apply: async (tx, _request, { effect }) => viewAgent(await setAgentState(tx, effect.replaces.id, "active")),
});

const retire = implementKind(agentRetire, {
  authority: "agents:write",
  async derive(tx, { name }, { workspace }) {
    const agent = await agentNamed(tx, workspace, name);
    if (agent.name === ADMIN_AGENT) {
      throw new Refusal(
        "invalid_input",
        "The admin agent is built in. `outturn agents suspend admin` stops it.",
      );
    }
    if (agent.state === "retired") return { unchanged: viewAgent(agent) };
    return {
      replaces: { id: agent.id, state: agent.state },
      safety: [
        tightens(`${agent.name} stops for good and its keys are revoked`),
        notes("its name is never used again"),
      ],
    };
  },
  async apply(tx, _request, { effect }) {
    await revokingTokens(tx).where("agent_id", "=", effect.replaces.id).execute();
    return viewAgent(await setAgentState(tx, effect.replaces.id, "retired"));
  },
});

export const lifecycleKinds = [add, resume, retire];
