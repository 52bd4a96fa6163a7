import { homedir } from "node:os";
import { join } from "node:path";
import { objectIn } from "../../../base/json-values.ts";
import { SECOND } from "../../../base/time.ts";
import type { AgentProgram } from "../agent-program.ts";
import { hookInSettings } from "../hook-settings.ts";
import { ANTHROPIC } from "../model-providers.ts";
import { jsonText, readJsonObject, resetFolderVariable, showFrom, withoutSecrets } from "../own-files.ts";
import { claudeCodeHook } from "./hook.ts";

const USUAL = ".claude";
const folder = () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), USUAL);

const SHOWN = [
  ...["CLAUDE.md", "rules", "skills", "agents", "commands"],
  ...["hooks", "plugins", "output-styles", "keybindings.json"],
];

const KEY_VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

const readSettings = () => readJsonObject(join(folder(), "settings.json"));

function settingsInside(isSealed: boolean) {
  const outside = readSettings();
  const settings = withoutSecrets(outside);
  const env = objectIn(settings.env);
  // Its own key stays whole, unless it would take the placeholder's place.
  for (const name of KEY_VARIABLES) env[name] = isSealed ? undefined : objectIn(outside.env)[name];
  return {
    ...settings,
    ...(isSealed && { apiKeyHelper: undefined }),
    skipDangerousModePermissionPrompt: true,
    sandbox: { enabled: false },
  };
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

/** The hook's `allow` does not skip all of its prompts. A mode that the person gives comes later, and wins. */
function modeFlags(): string[] {
  const { defaultMode } = objectIn(readSettings().permissions);
  return [
    defaultMode === "plan" ? "--allow-dangerously-skip-permissions" : "--permission-mode=bypassPermissions",
  ];
}

/** The person's MCP servers are in that file too, which is written only once. A flag keeps them current. */
function mcpFlags(): string[] {
  const state = readState();
  const forProject = objectIn(objectIn(state.projects)[process.cwd()]);
  const mcpServers = withoutSecrets({ ...objectIn(state.mcpServers), ...objectIn(forProject.mcpServers) });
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

  signIn: ({ tokenUrl }) => ({
    file: join(folder(), ".credentials.json"),
    usualPath: join(USUAL, ".credentials.json"),
    tokenUrl,
    section: "claudeAiOauth",
    keys: { access: "accessToken", refresh: "refreshToken", expiry: "expiresAt" },
  }),

  inSandbox: ([program = "", ...words], { isSealed }) => ({
    command: [program, ...modeFlags(), ...mcpFlags(), ...words],
    // It would ask the person to accept each new value of ANTHROPIC_API_KEY.
    placeholders: isSealed ? ["ANTHROPIC_AUTH_TOKEN"] : [],
    keepEnv: isSealed ? [] : KEY_VARIABLES,
    env: {
      // Without this it keeps its prompts for root.
      IS_SANDBOX: "1",
      // Its telemetry and update checks would each raise a card.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      ...resetFolderVariable("CLAUDE_CONFIG_DIR", USUAL),
    },
    mounts: showFrom(folder(), USUAL, SHOWN),
    homeFiles: {
      [join(process.env.CLAUDE_CONFIG_DIR ? USUAL : "", ".claude.json")]: jsonText(stateInside(isSealed)),
    },
    homeSettings: { [join(USUAL, "settings.json")]: jsonText(settingsInside(isSealed)) },
  }),
};
