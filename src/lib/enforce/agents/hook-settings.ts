import { isDeepStrictEqual } from "node:util";
import { shellWord } from "../../base/text.ts";
import { formatDuration, MINUTE } from "../../base/time.ts";
import { ENTRY_POINT } from "../../files/package-paths.ts";
import type { AgentProgram, HookInstallation } from "./agent-program.ts";
import type { HookProtocol } from "./hook-event.ts";
import { type HookEntry, SettingsFile, type SettingsFormat } from "./settings-file.ts";

/** Every path and option is spelled out, because the program's environment may differ from this shell's. */
export function hookWords({ name }: HookProtocol, { agent, operator, waitMs }: HookInstallation): string[] {
  const { profile, workspace } = operator;
  const hook = ["hook", name, "--agent", agent, "--wait", waitMs ? formatDuration(waitMs) : "0"];
  const place = ["--profile", profile.name, ...(workspace ? ["--workspace", workspace] : [])];
  return [process.execPath, ENTRY_POINT, ...hook, ...place];
}

/** How long a program must wait for the hook, so that the hook always answers first. */
export const hookTimeoutMs = ({ waitMs }: HookInstallation): number => waitMs + MINUTE;

/** The agent that a command runs this program's hook for. */
export const agentOfHook = ({ name }: HookProtocol, command: unknown): string | undefined =>
  new RegExp(String.raw`(?:outturn|run\.js|main\.ts)\S* hook ${name}\b.*?--agent[ =]["']?([\w.-]+)`).exec(
    String(command),
  )?.[1];

export interface HookSettings extends SettingsFormat {
  protocol: HookProtocol;
  /** The hook's entry. It must block the call however `command` fails. */
  entry(command: string, timeoutMs: number): object;
  /** The name of a setting in the file that turns all hooks off, if there is one. */
  disabledBy?(file: SettingsFile): string | false;
}

/** Installs and removes the hook of a program that lists its hooks in a JSON file, by event. */
export function hookInSettings(
  format: HookSettings,
): Pick<AgentProgram, "hasHook" | "installHook" | "removeHook"> {
  const { protocol } = format;
  const open = (settings: string) => new SettingsFile(settings, protocol.events, format);
  const runs = (agent: string) => (hook: HookEntry) => agentOfHook(protocol, hook.command) === agent;

  function groupFor(installation: HookInstallation) {
    const words = hookWords(protocol, installation).map(shellWord).join(" ");
    const command = `OUTTURN_HOME=${shellWord(installation.operator.home.folder)} ${words}`;
    return { matcher: "*", hooks: [format.entry(command, hookTimeoutMs(installation))] };
  }

  /** Takes out the agent's hooks, and any group that held nothing else. */
  function removeFrom(file: SettingsFile, event: string, agent: string): void {
    for (const [at, { hooks = [] }] of [...file.groups(event).entries()].reverse()) {
      const own = hooks.flatMap((hook, index) => (runs(agent)(hook) ? index : [])).reverse();
      if (own.length > 0 && own.length === hooks.length) file.remove(["hooks", event, at]);
      else for (const index of own) file.remove(["hooks", event, at, "hooks", index]);
    }
  }

  const ownGroups = (file: SettingsFile, event: string, agent: string) =>
    file.groups(event).filter(({ hooks }) => hooks?.some(runs(agent)));

  function eventsLackingHook(file: SettingsFile, installation: HookInstallation): string[] {
    const setting = format.disabledBy?.(file);
    if (setting) throw file.refusal(`sets ${setting}, so no hook would run`);
    return protocol.events.filter(
      (event) => !isDeepStrictEqual(ownGroups(file, event, installation.agent), [groupFor(installation)]),
    );
  }

  return {
    hasHook: async (installation) =>
      eventsLackingHook(open(installation.settings), installation).length === 0,

    async installHook(installation) {
      const file = open(installation.settings);
      for (const event of eventsLackingHook(file, installation)) {
        // It keeps its place, because Codex trusts the hooks after it by their positions.
        const at = file.groups(event).findIndex(({ hooks }) => hooks?.some(runs(installation.agent)));
        removeFrom(file, event, installation.agent);
        file.insert(["hooks", event, at], groupFor(installation));
      }
      file.save();
    },

    async removeHook(settings, agent) {
      const file = open(settings);
      const events = protocol.events.filter((event) => ownGroups(file, event, agent).length > 0);
      if (events.length === 0) return false;
      for (const event of events) {
        removeFrom(file, event, agent);
        if (file.groups(event).length === 0) file.remove(["hooks", event]);
      }
      if (Object.keys(file.settings.hooks ?? {}).length === 0) file.remove(["hooks"]);
      file.save();
      return true;
    },
  };
}
