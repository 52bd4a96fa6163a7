import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../../base/errors.ts";
import { type JsonObject, objectIn } from "../../../base/json-values.ts";
import { readTextIfPresent, writePrivateFile } from "../../../files/private-files.ts";
import type { AgentProgram, ModelAccess } from "../agent-program.ts";
import { ANTHROPIC, GOOGLE, type ModelProvider, OPENAI } from "../model-providers.ts";
import { jsonText, readJsonObject, resetFolderVariable, showFrom, withoutSecrets } from "../own-files.ts";
import { agentOfPlugin, pluginSource } from "./plugin.ts";

const USUAL = ".config/opencode";
const USUAL_DATA = ".local/share";
const PLUGIN = "plugins/outturn.js";
const folder = () => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");

const COPIED = ["opencode.json", "opencode.jsonc", "tui.json", "package.json"];
const SHOWN = ["AGENTS.md", "agents", "commands", "plugins", "skills", "themes", "tools"];

/** opencode's own name for a provider, and where it looks for the key. */
function namesOf(provider: ModelProvider) {
  if (provider.name === GOOGLE.name) return { id: "google", variable: "GOOGLE_GENERATIVE_AI_API_KEY" };
  return {
    id: provider.name,
    variable: provider.name === OPENAI.name ? "OPENAI_API_KEY" : "ANTHROPIC_API_KEY",
  };
}

function settingsInside(access: ModelAccess): Record<string, string> {
  const optionsIn = (settings: JsonObject) =>
    objectIn(objectIn(objectIn(settings.provider)[namesOf(access.provider).id]).options);
  const copies = COPIED.filter((name) => existsSync(join(folder(), name))).map((name) => {
    const outside = readJsonObject(join(folder(), name));
    const settings = withoutSecrets(outside);
    // Its own key stays whole, unless it would take the placeholder's place.
    optionsIn(settings).apiKey = access.isSealed ? undefined : optionsIn(outside).apiKey;
    return [join(USUAL, name), jsonText(settings)];
  });
  return Object.fromEntries(copies);
}

export const opencode: AgentProgram = {
  name: "opencode",
  title: "opencode",
  executable: "opencode",
  defaultAgent: "opencode",
  skill: "opencode",
  shellTool: "bash",
  // Of the three subscriptions, it signs in only to ChatGPT.
  providers: [{ ...ANTHROPIC, signInSkill: undefined }, OPENAI, { ...GOOGLE, signInSkill: undefined }],
  hosts: ["models.opencode.ai"],
  defaultSettings: () => join(folder(), PLUGIN),

  async hasHook(installation) {
    const { settings } = installation;
    const source = readTextIfPresent(settings);
    if (source === undefined || agentOfPlugin(source)) return source === pluginSource(installation);
    throw new Refusal(
      "already_exists",
      `${settings} is not Outturn's plugin, and was left as it is. Name a new file in a plugins folder with --settings.`,
    );
  },

  installHook: async (installation) => writePrivateFile(installation.settings, pluginSource(installation)),

  async removeHook(settings, agent) {
    if (agentOfPlugin(readTextIfPresent(settings) ?? "") !== agent) return false;
    rmSync(settings);
    return true;
  },

  signIn: (provider) => ({
    file: join(process.env.XDG_DATA_HOME || join(homedir(), USUAL_DATA), "opencode", "auth.json"),
    usualPath: join(USUAL_DATA, "opencode", "auth.json"),
    tokenUrl: provider.tokenUrl,
    section: namesOf(provider).id,
    keys: { access: "access", refresh: "refresh", expiry: "expires" },
  }),

  inSandbox(command, access) {
    const { variable } = namesOf(access.provider);
    return {
      command,
      placeholders: access.isSealed ? [variable] : [],
      keepEnv: access.isSealed ? [] : [variable],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_PERMISSION: JSON.stringify({ external_directory: "allow" }),
        ...resetFolderVariable("XDG_DATA_HOME", USUAL_DATA),
        ...resetFolderVariable("XDG_CONFIG_HOME", ".config"),
      },
      mounts: showFrom(folder(), USUAL, SHOWN),
      homeFiles: {},
      homeSettings: settingsInside(access),
    };
  },
};
