import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { parse, stringify } from "smol-toml";
import { messageOf, Refusal } from "../../../base/errors.ts";
import { listOf, objectIn } from "../../../base/json-values.ts";
import { SECOND } from "../../../base/time.ts";
import { readTextIfPresent } from "../../../files/private-files.ts";
import type { AgentProgram } from "../agent-program.ts";
import { hookInSettings } from "../hook-settings.ts";
import { addToLocalServers, RUN_VARIABLES } from "../mcp-servers.ts";
import { OPENAI } from "../model-providers.ts";
import { resetFolderVariable, showFrom, withoutSecrets } from "../own-files.ts";
import { codexHook } from "./hook.ts";
import { isTrusted, trustHook } from "./trust.ts";

const USUAL = ".codex";
const folder = () => process.env.CODEX_HOME || join(homedir(), USUAL);

/** Each of these calls a host at every start, and so would raise a card. */
const QUIET_FEATURES = { statsig_gates: false, plugins: false, apps: false, api_key_model_discovery: false };

const hook = hookInSettings({
  title: "Codex",
  protocol: codexHook,
  entry: (command, timeoutMs) => ({
    type: "command",
    command: `${command} || exit 2`,
    timeout: timeoutMs / SECOND,
    onFailure: "block",
  }),
});

function readConfig() {
  const path = join(folder(), "config.toml");
  try {
    return parse(readTextIfPresent(path) ?? "", { integersAsBigInt: true });
  } catch (error) {
    throw new Refusal("invalid_input", `Correct ${path}, which cannot be read: ${messageOf(error)}`);
  }
}

/** A hook is trusted under the path of its file, which may be another one inside. */
function hookStatesInside(states: unknown) {
  const outside = existsSync(folder()) ? [folder(), realpathSync(folder())] : [];
  return Object.entries(objectIn(states)).map(([key, state]) => {
    const prefix = outside.find((path) => key.startsWith(`${path}/`));
    return [prefix ? join(homedir(), USUAL) + key.slice(prefix.length) : key, state];
  });
}

function configInside(isSealed: boolean): string {
  const { default_permissions: _, ...config } = withoutSecrets(readConfig());
  const hooks = objectIn(config.hooks);
  const inside = {
    ...config,
    approval_policy: "never",
    sandbox_mode: "danger-full-access",
    // Full access would make the search live, and each model call a write.
    web_search: config.web_search ?? "cached",
    projects: { [process.cwd()]: { trust_level: "trusted" } },
    hooks: { ...hooks, state: Object.fromEntries(hookStatesInside(hooks.state)) },
    mcp_servers: addToLocalServers(config.mcp_servers, ({ env_vars }) => ({
      env_vars: [...new Set([...listOf(env_vars), ...RUN_VARIABLES])],
    })),
    features: { ...objectIn(config.features), ...QUIET_FEATURES, daemon_auto_start: false },
    tui: { ...objectIn(config.tui), show_tooltips: false },
    analytics: { enabled: false },
    check_for_update_on_startup: false,
    cli_auth_credentials_store: "file",
    // Its full-screen mode takes a key from the environment only for a provider that is spelled out.
    ...(isSealed && {
      model_provider: "outturn",
      model_providers: { outturn: { name: "OpenAI", env_key: "OPENAI_API_KEY" } },
      // It asks ChatGPT for settings even with no sign-in. This port is the sandbox's own, and closed.
      chatgpt_base_url: "https://127.0.0.1:9/",
    }),
  };
  return stringify(inside, { numbersAsFloat: true });
}

export const codex: AgentProgram = {
  name: "codex",
  title: "Codex",
  executable: "codex",
  defaultAgent: "codex",
  skill: "codex",
  shellTool: "exec_command",
  providers: [OPENAI],
  // For its announcements, which no setting turns off.
  hosts: ["raw.githubusercontent.com"],
  defaultSettings: () => join(folder(), "hooks.json"),

  async hasHook(installation) {
    const isWritten = await hook.hasHook(installation);
    // Codex will not start with a CODEX_HOME that is missing.
    mkdirSync(folder(), { recursive: true, mode: 0o700 });
    // Asked either way, so that a missing Codex is noticed before anything is changed.
    return (await isTrusted(dirname(dirname(installation.settings)), installation.agent)) && isWritten;
  },

  async installHook(installation) {
    await hook.installHook(installation);
    await trustHook(dirname(dirname(installation.settings)), installation.agent);
  },

  removeHook: hook.removeHook,

  signIn: ({ tokenUrl }) => ({
    file: join(folder(), "auth.json"),
    usualPath: join(USUAL, "auth.json"),
    tokenUrl,
    section: "tokens",
    alsoCopied: ["auth_mode", "last_refresh", "OPENAI_API_KEY"],
    keys: { access: "access_token", refresh: "refresh_token", id: "id_token" },
  }),

  inSandbox: (command, { isSealed }) => ({
    command,
    placeholders: isSealed ? ["OPENAI_API_KEY", "CODEX_API_KEY"] : [],
    keepEnv: isSealed ? [] : ["OPENAI_API_KEY", "CODEX_API_KEY"],
    env: resetFolderVariable("CODEX_HOME", USUAL),
    mounts: [
      ...showFrom(folder(), USUAL, ["AGENTS.md", "prompts", "rules", "skills", "agents"]),
      ...showFrom(join(homedir(), ".agents"), ".agents", ["skills"]),
    ],
    homeFiles: {},
    homeSettings: {
      [join(USUAL, "config.toml")]: configInside(isSealed),
      [join(USUAL, "hooks.json")]: readTextIfPresent(join(folder(), "hooks.json")) ?? "{}\n",
    },
  }),
};
