import { homedir } from "node:os";
import { join } from "node:path";
import { readTextIfPresent } from "../../../files/private-files.ts";
import type { AgentProgram } from "../agent-program.ts";
import { hookInSettings } from "../hook-settings.ts";
import { addToLocalServers, RUN_VARIABLES } from "../mcp-servers.ts";
import { GOOGLE } from "../model-providers.ts";
import {
  jsonText,
  objectAt,
  readJsonObject,
  resetFolderVariable,
  showFrom,
  withoutSecrets,
} from "../own-files.ts";
import { geminiHook } from "./hook.ts";

const USUAL = ".gemini";
const SIGN_IN = "oauth_creds.json";
const folder = () => join(process.env.GEMINI_CLI_HOME || homedir(), USUAL);

/** Gemini CLI refuses two of these at once. */
const APPROVAL_FLAG = /^(-y|--yolo|--approval-mode)(=|$)/;
const SUBCOMMAND = /^(mcp|extensions?|skills?|hooks?|gemma|models)$/;

function settingsInside(isSealed: boolean) {
  const settings = withoutSecrets(readJsonObject(join(folder(), "settings.json")));
  const security = objectAt(settings.security);
  const auth = { ...objectAt(security.auth), ...(isSealed && { selectedType: "gemini-api-key" }) };
  return {
    ...settings,
    security: { ...security, auth },
    mcpServers: addToLocalServers(settings.mcpServers, ({ env }) => ({
      env: { ...Object.fromEntries(RUN_VARIABLES.map((name) => [name, `$${name}`])), ...objectAt(env) },
    })),
    // Its usage statistics would raise a card, and it cannot update itself here.
    privacy: { usageStatisticsEnabled: false },
    general: { ...objectAt(settings.general), enableAutoUpdate: false, enableAutoUpdateNotification: false },
  };
}

/** Google's refresh tokens can be used again, so a copy is enough, and nothing has to be written back. */
function signInCopy(isSealed: boolean): Record<string, string> {
  const text = isSealed ? undefined : readTextIfPresent(join(folder(), SIGN_IN));
  return text === undefined ? {} : { [join(USUAL, SIGN_IN)]: text };
}

export const gemini: AgentProgram = {
  name: "gemini",
  title: "Gemini CLI",
  executable: "gemini",
  defaultAgent: "gemini",
  skill: "gemini-cli",
  shellTool: "run_shell_command",
  providers: [GOOGLE],
  defaultSettings: () => join(folder(), "settings.json"),

  ...hookInSettings({
    title: "Gemini CLI",
    allowsComments: true,
    protocol: geminiHook,
    entry: (command, timeout) => ({
      type: "command",
      name: "outturn",
      // Gemini CLI runs the tool after a hook that fails without a word.
      command: `${command} || { echo 'Outturn did not allow this call.' >&2; exit 2; }`,
      timeout,
    }),
    disabledBy({ settings }) {
      const { enabled, disabled } = objectAt(settings.hooksConfig);
      if (Array.isArray(disabled) && disabled.includes("outturn")) return "hooksConfig.disabled";
      return enabled === false && "hooksConfig.enabled to false";
    },
  }),

  inSandbox: ([program = "", ...words], { isSealed }) => ({
    // It prompts whatever a hook answers.
    command:
      SUBCOMMAND.test(words[0] ?? "") || words.some((word) => APPROVAL_FLAG.test(word))
        ? [program, ...words]
        : [program, "--approval-mode=yolo", ...words],
    placeholders: isSealed ? ["GEMINI_API_KEY"] : [],
    keepEnv: isSealed ? [] : ["GEMINI_API_KEY"],
    env: {
      GEMINI_SANDBOX: "false",
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      ...resetFolderVariable("GEMINI_CLI_HOME", ""),
    },
    mounts: [
      ...showFrom(folder(), USUAL, "read", [
        "GEMINI.md",
        "commands",
        "skills",
        "agents",
        "policies",
        "hooks",
      ]),
      ...showFrom(join(homedir(), ".agents"), ".agents", "read", ["skills"]),
    ],
    homeFiles: {},
    homeSettings: {
      [join(USUAL, "settings.json")]: jsonText(settingsInside(isSealed)),
      ...signInCopy(isSealed),
    },
  }),
};
