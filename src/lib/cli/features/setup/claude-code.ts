import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Refusal } from "../../../base/errors.ts";
import { startPlane } from "../../../client/local-plane.ts";
import { defaultSettingsFile, installHook } from "../../../enforce/hook/install.ts";
import { SettingsFile } from "../../../enforce/hook/settings-file.ts";
import { install } from "../../../host/service/install.ts";
import { MANAGERS } from "../../../host/service/managers.ts";
import { ADMIN_AGENT, workspaceFlag } from "../../../protocol/model/names.ts";
import { cancelled } from "../../../terminal/keyboard.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { type InitRequest, initPlane } from "../host/init.ts";
import { setUpAgent, setUpSkill } from "./agent.ts";
import { setUpGitHub } from "./github.ts";
import { Steps } from "./steps.ts";

export interface SetupRequest extends Omit<InitRequest, "name" | "start"> {
  name?: string | undefined;
  agent: string;
  settings?: string | undefined;
  github: boolean;
  "from-file"?: string | undefined;
  service?: boolean | undefined;
}

/** Claude Code's own sign-in and model calls, and the servers that a developer's tests start. */
const DIRECT = "anthropic.com,claude.ai,claude.com,localhost,127.0.0.1";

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

async function setUpHook(steps: Steps, agent: string, settings: string): Promise<void> {
  const installation = { agent, settings, operator: steps.operator };
  if (steps.asks && installHook({ ...installation, dryRun: true }).changed) {
    note(`With the hook, every Claude Code session that reads ${settings} needs the plane.`);
    if (!(await askYesNo("Add the hook?"))) throw cancelled();
  }
  steps.record(`Hook in ${settings}`, installHook(installation).changed);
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
export async function setUpClaudeCode(operator: Operator, request: SetupRequest) {
  const { agent, github } = request;
  if (agent === ADMIN_AGENT) throw new Refusal("invalid_input", "admin is built in. Pass another --agent.");
  if (process.env.OUTTURN_AGENT_KEY)
    throw new Refusal(
      "invalid_input",
      "OUTTURN_AGENT_KEY would be used in place of the agent's own key. Unset it.",
    );
  const settings = resolve(request.settings ?? defaultSettingsFile());
  // A file that cannot be edited is refused before anything is signed.
  new SettingsFile(settings);

  const steps = new Steps(operator, request["passphrase-file"]);
  const recovery_code = await setUpPlane(steps, request);
  // Now, in case a later step is interrupted.
  if (recovery_code)
    note(
      `Its recovery code is the way back if keys are lost. Keep it away from this machine:\n  ${recovery_code}\n`,
    );
  await setUpAgent(steps, agent);
  await setUpSkill(steps, "claude-code");
  if (github) await setUpGitHub(steps, agent, request["from-file"]);
  await setUpHook(steps, agent, settings);
  const service = await offerService(steps, request.service);

  const profileFlag =
    operator.profile.name === operator.home.profile().name ? "" : ` --profile ${operator.profile.name}`;
  const place = profileFlag + workspaceFlag(operator.workspace);
  return {
    agent,
    settings,
    changed: service !== null || steps.taken.some(({ changed }) => changed),
    steps: steps.taken,
    service,
    watch_command: `outturn approvals watch${place}`,
    run_command: github
      ? `outturn run --agent ${agent}${place} --placeholder GH_TOKEN --direct ${DIRECT} -- claude`
      : "claude",
    recovery_code,
  };
}
