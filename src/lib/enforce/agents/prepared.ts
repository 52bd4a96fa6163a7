import { basename } from "node:path";
import { workspaceNameOf } from "../../client/agent-keys.ts";
import type { Profile } from "../../client/home.ts";
import { readJsonIfPresent, writePrivateJson } from "../../files/private-files.ts";
import type { AgentProgram, SandboxNeeds } from "./agent-program.ts";
import { AGENT_PROGRAMS } from "./programs.ts";
import { type SignIn, signInInside } from "./sign-in.ts";

export interface PreparedProgram extends SandboxNeeds {
  agent: string;
  /** A subscription that the person is signed in to, which the run refreshes for the program. */
  signIn: SignIn | undefined;
}

/** What `setup` leaves for `run`. */
export interface SetupRecord {
  agent: string;
  provider: string;
  model_key_sealed: boolean;
  github: boolean;
}

function recordFile(profile: Profile, workspace: string | undefined, { name }: AgentProgram) {
  const workspaceName = workspaceNameOf(profile, workspace);
  return workspaceName && profile.path("programs", workspaceName, `${name}.json`);
}

export function findSetupRecord(profile: Profile, workspace: string | undefined, program: AgentProgram) {
  const file = recordFile(profile, workspace, program);
  return file ? readJsonIfPresent<SetupRecord>(file) : undefined;
}

export function saveSetupRecord(
  profile: Profile,
  workspace: string | undefined,
  program: AgentProgram,
  record: SetupRecord,
): void {
  const file = recordFile(profile, workspace, program);
  if (file) writePrivateJson(file, record);
}

/** How to run a command in the present folder, if its program is one that `setup` prepared. */
export function preparedProgram(
  profile: Profile,
  workspace: string | undefined,
  command: string[],
): PreparedProgram | undefined {
  const program = AGENT_PROGRAMS.find(({ executable }) => executable === basename(command[0] ?? ""));
  const record = program && findSetupRecord(profile, workspace, program);
  if (!program || !record) return undefined;
  const provider = program.providers.find(({ name }) => name === record.provider) ?? program.providers[0];
  const needs = program.inSandbox(command, { provider, isSealed: record.model_key_sealed });
  const placeholders = [...needs.placeholders, ...(record.github ? ["GH_TOKEN"] : [])];
  const { files, signIn } = signInInside(program.signIn(provider), record.model_key_sealed);
  const homeSettings = { ...needs.homeSettings, ...files };
  return { ...needs, agent: record.agent, placeholders, homeSettings, signIn };
}
