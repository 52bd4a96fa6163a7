import { type AgentKey, saveAgentKey } from "../../client/agent-keys.ts";
import { agentAdd, agentKeyCreate } from "../../protocol/kinds/agents.ts";
import { approvalIssue } from "../../protocol/kinds/approvals.ts";
import { configApply } from "../../protocol/kinds/config.ts";
import { grantCreate } from "../../protocol/kinds/delegation.ts";
import { egressAdd } from "../../protocol/kinds/egress.ts";
import { personAdd } from "../../protocol/kinds/people.ts";
import { policyCreate } from "../../protocol/kinds/policies.ts";
import { tokenCreate } from "../../protocol/kinds/tokens.ts";
import type { KindSpec } from "../../protocol/model/effect.ts";
import { validate } from "../../protocol/model/fields.ts";
import { DEFAULT_WORKSPACE, shortId, workspaceFlag } from "../../protocol/model/names.ts";
import type { Operator } from "../framework/operator.ts";

import { done, type Outcome } from "../framework/outcome.ts";

interface ShownResult {
  json: object;
  text: string[];
}

type Presenter<Result> = (result: Result, operator: Operator, workspace: string) => ShownResult;

const presenter = <Result>(
  spec: KindSpec<unknown, unknown, unknown, unknown, unknown, Result>,
  present: Presenter<Result>,
): [string, Presenter<unknown>] => [
  spec.kind,
  (result, ...rest) => present(validate(spec.result, result), ...rest),
];

export const loginCommand = ({ connection }: Operator, name: string): string =>
  `outturn login ${connection.url} --name ${name} --plane ${connection.pinned}`;

const shownOnce = (env: Record<string, string | undefined>): string[] => [
  "This is shown once. Keep it where you keep secrets:",
  "",
  ...Object.entries(env).map(([name, value]) => `${name}=${value}`),
];

/** Kinds whose result needs more than printing, whichever command completes them. */
const PRESENTERS = new Map([
  presenter(personAdd, (person, operator) => {
    const login_command = loginCommand(operator, person.name);
    return {
      json: { ...person, login_command },
      text: [`Pass this on to ${person.name}:`, `  ${login_command}`],
    };
  }),

  presenter(egressAdd, (rule) => ({
    json: rule,
    text: rule.base_url
      ? [
          "Give its client this base URL, with its turn token or agent key as the API key:",
          `  ${rule.base_url}`,
        ]
      : [],
  })),

  presenter(policyCreate, (policy, _operator, workspace) => ({
    json: policy,
    text: [
      "It only records for now. To let it pass calls:",
      `  outturn policies enable ${policy.name}${workspaceFlag(workspace)}`,
    ],
  })),

  presenter(tokenCreate, (issued, { connection, sealKey }) => {
    const env = { OUTTURN_URL: connection.url, OUTTURN_TOKEN: issued.token, OUTTURN_SEAL_KEY: sealKey };
    return { json: { ...issued, env }, text: shownOnce(env) };
  }),

  presenter(approvalIssue, (issued, _operator, workspace) => ({
    json: issued,
    text: [
      "This is shown once. The agent sends it with the call, as this header:",
      "",
      `Outturn-Confirmation: ${issued.token}`,
      "",
      `To take it back: outturn approvals revoke ${shortId(issued.id)}${workspaceFlag(workspace)}`,
    ],
  })),

  presenter(agentAdd, ({ key, ...agent }, { profile }, workspace) => ({
    json: agent,
    text: [
      ...(key ? ["Its key is saved in:", `  ${saveAgentKey(profile, workspace, agent.name, key)}`] : []),
      "To let it reach a host:",
      `  outturn egress add HOST --agent ${agent.name}${workspaceFlag(workspace)}`,
    ],
  })),

  presenter(grantCreate, (grant, _operator, workspace) => ({
    json: grant,
    text: [
      grant.audiences.length > 0
        ? `For the agent's orchestrator: outturn grants subject-token ${shortId(grant.id)}${workspaceFlag(workspace)}`
        : `Its id is ${shortId(grant.id)}.`,
    ],
  })),

  presenter(configApply, ({ changes, agents }, { profile }, workspace) => ({
    json: { changes, agents: agents.map(({ key: _, ...agent }) => agent) },
    text: agents.flatMap(({ name, key }) =>
      key ? `The key of ${name} is saved in ${saveAgentKey(profile, workspace, name, key)}` : [],
    ),
  })),

  presenter(agentKeyCreate, (key, _operator, workspace) => ({
    json: { ...key, workspace },
    text: shownOnce({ OUTTURN_GATEWAY_URL: key.gateway_url, OUTTURN_AGENT_KEY: key.agent_key }),
  })),
]);

export const presentResult = (
  operator: Operator,
  kind: string,
  result: unknown,
  workspace = DEFAULT_WORKSPACE,
): ShownResult => PRESENTERS.get(kind)?.(result, operator, workspace) ?? { json: result as object, text: [] };

/** Saves the key that a change has just made, in place of showing it. */
export function keepAgentKey({ profile }: Operator, outcome: Outcome): Outcome {
  const made = outcome.json as AgentKey & { changed: boolean; agent: string; workspace: string };
  if (!made.changed) return outcome;
  const file = saveAgentKey(profile, made.workspace, made.agent, made);
  return {
    json: { ...made, agent_key: undefined, file },
    text: done(`A new key for ${made.agent} is saved in ${file}`),
  };
}
