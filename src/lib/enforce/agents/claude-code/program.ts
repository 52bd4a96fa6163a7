import { homedir } from "node:os";
import { join } from "node:path";
import { SECOND } from "../../../base/time.ts";
import type { AgentProgram } from "../agent-program.ts";
import { hookInSettings } from "../hook-settings.ts";
import { ANTHROPIC } from "../model-providers.ts";
import {
  jsonText,
  objectAt,
  readJsonObject,
  resetFolderVariable,
  showFrom,
  withoutSecrets,
} from "../own-files.ts";
import { claudeCodeHook } from "./hook.ts";

const USUAL = ".claude";
const folder = () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), USUAL);

const SHOWN = [
  ...["CLAUDE.md", "rules", "skills", "agents", "commands"],
  ...["hooks", "plugins", "output-styles", "keybindings.json"],
];

const KEY_VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

function settingsInside(isSealed: boolean) {
  const outside = readJsonObject(join(folder(), "settings.json"));
  const settings = withoutSecrets(outside);
  const env = objectAt(settings.env);
  // Its own key stays whole, unless it would take the placeholder's place.
  for (const name of KEY_VARIABLES) env[name] = isSealed ? undefined : objectAt(outside.env)[name];
  return { ...settings, ...(isSealed && { apiKeyHelper: undefined }), sandbox: { enabled: false } };
}

const readState = () => readJsonObject(join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"));

/** Answers the questions of a first start. The rest of the file is about other projects, and stays outside. */
function stateInside(isSealed: boolean) {
  const { theme, oauthAccount, customApiKeyResponses } = readState();
  return {
    theme,
    ...(!isSealed && { oauthAccount, customApiKeyResponses }),
    hasCompletedOnboarding: true,
    projects: { [process.cwd()]: { hasTrustDialogAccepted: true } },
  };
}

/** The person's MCP servers are in that file too, which is written only once. A flag keeps them current. */
function mcpFlags(): string[] {
  const state = readState();
  const forProject = objectAt(objectAt(state.projects)[process.cwd()]);
  const mcpServers = withoutSecrets({ ...objectAt(state.mcpServers), ...objectAt(forProject.mcpServers) });
  return Object.keys(mcpServers).length > 0 ? [`--mcp-config=${JSON.stringify({ mcpServers })}`] : [];
}

export const claudeCode: AgentProgram = {
  name: "claude-code",
  title: "Claude Code",
  executable: "claude",
  defaultAgent: "coder",
  skill: "claude-code",
  shellTool: "Bash",
  providers: [ANTHROPIC],
  defaultSettings: () => join(folder(), "settings.json"),

  ...hookInSettings({
    title: "Claude Code",
    protocol: claudeCodeHook,
    entry: (command, timeoutMs) => ({
      type: "command",
      // Only status 2 blocks, and a missing Node or a crash would give another.
      command: `${command} || exit 2`,
      timeout: timeoutMs / SECOND,
      onFailure: "block",
    }),
    disabledBy: ({ settings }) => settings.disableAllHooks === true && "disableAllHooks",
  }),

  inSandbox: ([program = "", ...words], { isSealed }) => ({
    // No flag turns off its prompts, because the hook's `allow` skips them.
    command: [program, ...mcpFlags(), ...words],
    // It would ask the person to accept each new value of ANTHROPIC_API_KEY.
    placeholders: isSealed ? ["ANTHROPIC_AUTH_TOKEN"] : [],
    keepEnv: isSealed ? [] : KEY_VARIABLES,
    env: {
      // Its telemetry and update checks would each raise a card.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ...resetFolderVariable("CLAUDE_CONFIG_DIR", USUAL),
    },
    mounts: [
      ...showFrom(folder(), USUAL, "read", SHOWN),
      ...showFrom(folder(), USUAL, "write", isSealed ? [] : [".credentials.json"]),
    ],
    homeFiles: {
      [join(process.env.CLAUDE_CONFIG_DIR ? USUAL : "", ".claude.json")]: jsonText(stateInside(isSealed)),
    },
    homeSettings: { [join(USUAL, "settings.json")]: jsonText(settingsInside(isSealed)) },
  }),
};
