import { homedir } from "node:os";
import { join } from "node:path";
import { objectIn } from "../../../base/json-values.ts";
import { readTextIfPresent } from "../../../files/private-files.ts";
import type { AgentProgram } from "../agent-program.ts";
import { hookInSettings } from "../hook-settings.ts";
import { addToLocalServers, RUN_VARIABLES } from "../mcp-servers.ts";
import { GOOGLE } from "../model-providers.ts";
import { jsonText, readJsonObject, resetFolderVariable, showFrom, withoutSecrets } from "../own-files.ts";
import { geminiHook } from "./hook.ts";

const USUAL = ".gemini";
const ACCOUNTS = "google_accounts.json";
const folder = () => join(process.env.GEMINI_CLI_HOME || homedir(), USUAL);

/** Gemini CLI refuses two of these at once. */
const APPROVAL_FLAG = /^(-y|--yolo|--approval-mode)(=|$)/;
const SUBCOMMAND = /^(mcp|extensions?|skills?|hooks?|gemma|models)$/;

function settingsInside(isSealed: boolean) {
  const settings = withoutSecrets(readJsonObject(join(folder(), "settings.json")));
  const security = objectIn(settings.security);
  const auth = { ...objectIn(security.auth), ...(isSealed && { selectedType: "gemini-api-key" }) };
  return {
    ...settings,
    security: { ...security, auth },
    mcpServers: addToLocalServers(settings.mcpServers, ({ env }) => ({
      env: { ...Object.fromEntries(RUN_VARIABLES.map((name) => [name, `$${name}`])), ...objectIn(env) },
    })),
    // Its usage statistics would raise a card, and it cannot update itself here.
    privacy: { usageStatisticsEnabled: false },
    general: { ...objectIn(settings.general), enableAutoUpdate: false, enableAutoUpdateNotification: false },
  };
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
      const { enabled, disabled } = objectIn(settings.hooksConfig);
      if (Array.isArray(disabled) && disabled.includes("outturn")) return "hooksConfig.disabled";
      return enabled === false && "hooksConfig.enabled to false";
    },
  }),

  signIn: ({ tokenUrl }) => ({
    file: join(folder(), "oauth_creds.json"),
    usualPath: join(USUAL, "oauth_creds.json"),
    tokenUrl,
    keys: { access: "access_token", refresh: "refresh_token", id: "id_token", expiry: "expiry_date" },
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
      ...showFrom(folder(), USUAL, ["GEMINI.md", "commands", "skills", "agents", "policies", "hooks"]),
      ...showFrom(join(homedir(), ".agents"), ".agents", ["skills"]),
    ],
    homeFiles: {},
    homeSettings: {
      [join(USUAL, "settings.json")]: jsonText(settingsInside(isSealed)),
      // Without this it would ask another of Google's hosts who is signed in.
      [join(USUAL, ACCOUNTS)]: readTextIfPresent(join(folder(), ACCOUNTS)) ?? '{"active": null, "old": []}\n',
    },
  }),
};
