import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../base/errors.ts";
import { shellWord } from "../../base/text.ts";
import { formatDuration, MINUTE, SECOND } from "../../base/time.ts";
import { findAgentKey, noAgentKey } from "../../client/agent-keys.ts";
import type { Home, Profile } from "../../client/home.ts";
import { ENTRY_POINT } from "../../files/package-paths.ts";
import { DEFAULT_HOOK_WAIT_MS } from "./claude-code.ts";
import { type HookEntry, SettingsFile } from "./settings-file.ts";

const GROUPS = ["hooks", "PreToolUse"];

export interface HookInstallOptions {
  settings?: string | undefined;
  agent: string;
  operator: { home: Home; profile: Profile; workspace: string | undefined };
  waitMs?: number | undefined;
  dryRun?: boolean;
}

export const defaultSettingsFile = (): string =>
  join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

/**
 * The command spells out every path and option, because Claude Code's environment may differ from this
 * shell's.
 */
function commandFor({
  agent,
  operator: { home, profile, workspace },
  waitMs = DEFAULT_HOOK_WAIT_MS,
}: HookInstallOptions) {
  const profileFlags = ["--profile", profile.name, ...(workspace ? ["--workspace", workspace] : [])];
  const hook = ["hook", "claude-code", "--agent", agent, "--wait", waitMs ? formatDuration(waitMs) : "0"];
  const words = [process.execPath, ENTRY_POINT, ...hook, ...profileFlags].map(shellWord).join(" ");
  return {
    type: "command",
    // Only status 2 blocks, and a missing Node or a crash would give another.
    command: `OUTTURN_HOME=${shellWord(home.folder)} ${words} || exit 2`,
    timeout: (waitMs + MINUTE) / SECOND,
    onFailure: "block",
  };
}

const runsAgent = ({ command }: HookEntry, agent: string): boolean =>
  typeof command === "string" &&
  /(?:outturn|run\.js)\S* hook claude-code\b.*?--agent[ =]["']?([\w.-]+)/.exec(command)?.[1] === agent;

/** Takes out the agent's hooks, and any group that held nothing else. False if there were none. */
function removeHooks(file: SettingsFile, agent: string): boolean {
  const groups = file.settings.hooks?.PreToolUse ?? [];
  for (const [at, { hooks = [] }] of [...groups.entries()].reverse()) {
    const own = hooks.flatMap((hook, index) => (runsAgent(hook, agent) ? index : [])).reverse();
    if (own.length > 0 && own.length === hooks.length) file.set([...GROUPS, at], undefined);
    else for (const index of own) file.set([...GROUPS, at, "hooks", index], undefined);
  }
  return !isDeepStrictEqual(groups, file.settings.hooks?.PreToolUse ?? []);
}

export function installHook(installation: HookInstallOptions) {
  const { agent, operator } = installation;
  if (!findAgentKey(operator.profile, operator.workspace, agent)) throw noAgentKey(agent);
  const settings = resolve(installation.settings ?? defaultSettingsFile());
  const file = new SettingsFile(settings);
  const group = { matcher: "*", hooks: [commandFor(installation)] };
  const { hooks, disableAllHooks } = file.settings;
  if (disableAllHooks === true)
    throw new Refusal(
      "invalid_input",
      `${settings} sets disableAllHooks, so no hook would run. Remove that first.`,
    );
  const own = hooks?.PreToolUse?.filter((each) => each.hooks?.some((hook) => runsAgent(hook, agent)));
  const changed = !isDeepStrictEqual(own, [group]);
  if (changed && !installation.dryRun) {
    removeHooks(file, agent);
    file.set([...GROUPS, -1], group);
    file.save();
  }
  return { settings, agent, changed };
}

export function uninstallHook({ agent, ...where }: Pick<HookInstallOptions, "settings" | "agent">) {
  const settings = resolve(where.settings ?? defaultSettingsFile());
  const file = new SettingsFile(settings);
  const changed = removeHooks(file, agent);
  if (changed) {
    if (file.settings.hooks?.PreToolUse?.length === 0) file.set(GROUPS, undefined);
    if (Object.keys(file.settings.hooks ?? {}).length === 0) file.set(["hooks"], undefined);
    file.save();
  }
  return { settings, agent, changed };
}
