import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../../base/errors.ts";
import { startPlane } from "../../../client/local-plane.ts";
import type { AgentProgram, HookInstallation } from "../../../enforce/agents/agent-program.ts";
import { DEFAULT_HOOK_WAIT_MS } from "../../../enforce/agents/hook-event.ts";
import { findSetupRecord, saveSetupRecord } from "../../../enforce/agents/prepared.ts";
import { install } from "../../../host/service/install.ts";
import { MANAGERS } from "../../../host/service/managers.ts";
import { ADMIN_AGENT, workspaceFlag } from "../../../protocol/model/names.ts";
import { cancelled } from "../../../terminal/keyboard.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { type InitRequest, initPlane } from "../host/init.ts";
import { settingsOf } from "../install-hook.ts";
import { planGitHub } from "./github.ts";
import { type ModelRequest, planModel, removeSignInRules } from "./model.ts";
import { Plan } from "./plan.ts";
import { Steps } from "./steps.ts";

export interface SetupRequest extends Omit<InitRequest, "name" | "start">, ModelRequest {
  name?: string | undefined;
  agent?: string | undefined;
  settings?: string | undefined;
  provider?: string | undefined;
  github?: boolean | undefined;
  "from-file"?: string | undefined;
  service?: boolean | undefined;
}

const REGISTRY_SKILLS = ["npm", "pypi", "crates"];

/** Gives the recovery code, if a plane was made. */
async function setUpPlane(steps: Steps, request: SetupRequest): Promise<string | undefined> {
  const known = steps.operator.profile.find();
  if (known) {
    if (known.data && existsSync(known.data)) await startPlane(known.data);
    return undefined;
  }
  if (request.name === undefined) {
    throw new Refusal(
      "invalid_input",
      "No plane is set up here. Pass --name with your name to make one, or join one with `outturn login`.",
    );
  }
  const keepKey = (key: Steps["key"]) => {
    steps.key = key;
  };
  const { recovery_code } = await initPlane(steps.operator, {
    ...request,
    name: request.name,
    start: true,
    keepKey,
  });
  steps.record("A plane of your own", true);
  return recovery_code;
}

async function addHook(steps: Steps, program: AgentProgram, installation: HookInstallation): Promise<void> {
  if (steps.asks) {
    note(
      `With the hook, every ${program.title} session that reads ${installation.settings} needs the plane.`,
    );
    if (!(await askYesNo("Add the hook?"))) throw cancelled();
  }
  await program.installHook(installation);
}

async function offerService(steps: Steps, wanted: boolean | undefined) {
  const { profile } = steps.operator;
  const data = profile.read().data;
  if (wanted === false || !data || !existsSync(data) || process.platform === "win32") return null;
  const manager = process.platform === "darwin" ? "launchd" : "systemd";
  const name = profile.name === "default" ? "outturn" : `outturn-${profile.name.replace(/[^a-z0-9]/g, "-")}`;
  if (existsSync(join(MANAGERS[manager].folder(true), MANAGERS[manager].file(name)))) return null;
  const isWanted =
    wanted ?? (steps.asks && (await askYesNo("Write a service that starts the plane after a reboot?")));
  return isWanted ? install(data, { manager, name, user: true }) : null;
}

/** Does whatever is still missing, so it can be stopped at any card and run again. */
export async function setUp(operator: Operator, program: AgentProgram, request: SetupRequest) {
  const { profile, workspace } = operator;
  const earlier = findSetupRecord(profile, workspace, program);
  const agent = request.agent ?? earlier?.agent ?? program.defaultAgent;
  const github = request.github ?? (request["from-file"] !== undefined || (earlier?.github ?? true));
  const provider =
    program.providers.find(({ name }) => name === (request.provider ?? earlier?.provider)) ??
    program.providers[0];
  if (agent === ADMIN_AGENT) throw new Refusal("invalid_input", "admin is built in. Pass another --agent.");
  if (process.env.OUTTURN_AGENT_KEY)
    throw new Refusal(
      "invalid_input",
      "OUTTURN_AGENT_KEY would be used in place of the agent's own key. Unset it.",
    );
  const settings = settingsOf(program, request.settings);
  const installation = { agent, settings, operator, waitMs: DEFAULT_HOOK_WAIT_MS };
  // A file that cannot be edited is refused before anything is signed.
  const hasHook = await program.hasHook(installation);

  const steps = new Steps(operator, request["passphrase-file"]);
  const recovery_code = await setUpPlane(steps, request);
  // Now, in case a later step is interrupted.
  if (recovery_code)
    note(
      `Its recovery code is the way back if keys are lost. Keep it away from this machine:\n  ${recovery_code}\n`,
    );

  const plan = await Plan.for(steps, agent);
  const isSealed = await planModel(plan, provider, request);
  if (github) await planGitHub(plan, request["from-file"]);
  await plan.addSkill(program.skill);
  const readHosts = [...(program.hosts ?? [])];
  for (const skill of REGISTRY_SKILLS) readHosts.push(...(await plan.addSkill(skill, { writes: false })));
  for (const host of readHosts) await plan.addRule(host);
  await plan.sign();
  if (isSealed) await removeSignInRules(plan, provider);

  const record = { agent, provider: provider.name, model_key_sealed: isSealed, github };
  saveSetupRecord(profile, workspace, program, record);
  if (!hasHook) await addHook(steps, program, installation);
  steps.record(`Hook in ${settings}`, !hasHook);
  const service = await offerService(steps, request.service);

  const profileFlag = profile.name === operator.home.profile().name ? "" : ` --profile ${profile.name}`;
  const place = profileFlag + workspaceFlag(workspace);
  return {
    ...record,
    settings,
    changed:
      service !== null || !isDeepStrictEqual(record, earlier) || steps.taken.some(({ changed }) => changed),
    steps: steps.taken,
    service,
    watch_command: `outturn approvals watch${place}`,
    run_command: `outturn run${place} -- ${program.executable}`,
    recovery_code,
  };
}
