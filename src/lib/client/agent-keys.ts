import { Refusal } from "../base/errors.ts";
import { readJsonIfPresent, writePrivateJson } from "../files/private-files.ts";
import { DEFAULT_WORKSPACE, NAME } from "../protocol/model/names.ts";
import { ApiClient } from "./api-client.ts";
import type { Profile } from "./home.ts";

export interface AgentKey {
  agent_key: string;
  gateway_url: string;
}

const fileOf = (profile: Profile, workspace: string, agent: string) =>
  profile.path("agents", workspace, `${agent}.json`);

export function saveAgentKey(
  profile: Profile,
  workspace: string,
  agent: string,
  { agent_key, gateway_url }: AgentKey,
): string {
  writePrivateJson(fileOf(profile, workspace, agent), { agent_key, gateway_url });
  return fileOf(profile, workspace, agent);
}

/** The name that a workspace's files are saved under, given its name, its id or neither. */
export function workspaceNameOf(profile: Profile, workspace: string | undefined): string | undefined {
  const workspaces = profile.find()?.workspaces ?? [];
  const fallback = workspaces.find(({ name }) => name === DEFAULT_WORKSPACE) ?? workspaces[0];
  const name =
    workspace === undefined
      ? fallback?.name
      : (workspaces.find(({ id }) => id === workspace)?.name ?? workspace);
  return name !== undefined && NAME.test(name) ? name : undefined;
}

/** The key in the environment, or else the one saved for the agent. It never reads a login token. */
export function findAgentKey(
  profile: Profile,
  workspace: string | undefined,
  agent: string | undefined,
): AgentKey | undefined {
  const { OUTTURN_AGENT_KEY, OUTTURN_GATEWAY_URL } = process.env;
  if (OUTTURN_AGENT_KEY) {
    const gateway_url = OUTTURN_GATEWAY_URL || profile.find()?.gateway_url;
    if (!gateway_url)
      throw new Refusal("invalid_input", "OUTTURN_AGENT_KEY needs OUTTURN_GATEWAY_URL beside it.");
    return { agent_key: OUTTURN_AGENT_KEY.trim(), gateway_url };
  }
  const workspaceName = workspaceNameOf(profile, workspace);
  if (!agent || !workspaceName || !NAME.test(agent)) return undefined;
  return readJsonIfPresent<AgentKey>(fileOf(profile, workspaceName, agent));
}

export const noAgentKey = (agent: string): Refusal =>
  new Refusal(
    "forbidden",
    `Only an agent key runs ${agent}, and none is saved here. Make one with \`outturn agents keys create ${agent} --save\`, ` +
      "or set OUTTURN_AGENT_KEY and OUTTURN_GATEWAY_URL.",
  );

export const gatewayClient = (profile: Profile, { agent_key, gateway_url }: AgentKey): ApiClient =>
  new ApiClient({
    url: gateway_url,
    token: agent_key,
    caFile: process.env.OUTTURN_CA_FILE || profile.find()?.ca_file,
  });
