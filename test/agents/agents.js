// How to start each real coding agent, and what its model would call to run, read, write and edit.
import { join } from "node:path";

const installed = (path) => join(import.meta.dirname, "programs", "node_modules", path);
const PLATFORM = `linux-${process.arch}`;

const call = (name, input) => ({ name, input });
const jwt = (claims) =>
  [{ alg: "none" }, claims, "x"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");

export const claudeCode = {
  name: "claude-code",
  agent: "coder",
  executable: "claude",
  file: installed(`@anthropic-ai/claude-code-${PLATFORM}/claude`),
  headless: ["-p", "Do the task."],
  /** Outside `run`, with its own prompts as they come: a call that needs one fails. */
  alone: ["-p", "Do the task."],
  interactive: ["Do the task."],
  env: { DISABLE_TELEMETRY: "1", DISABLE_ERROR_REPORTING: "1", DISABLE_AUTOUPDATER: "1" },
  homeFiles: {},
  keyVariable: "ANTHROPIC_API_KEY",
  keyIn: ({ headers }) => headers["x-api-key"],

  shell: (command) => call("Bash", { command }),
  read: (file_path) => call("Read", { file_path }),
  write: (file_path, content) => call("Write", { file_path, content }),
  edit: (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string }),

  mcpFiles: (command, args) => ({
    ".claude.json": JSON.stringify({ mcpServers: { my_files: { command, args } } }),
  }),
  makeFolder: (path) => [
    call("ToolSearch", { query: "select:mcp__my_files__create_directory" }),
    call("mcp__my_files__create_directory", { path }),
  ],

  signIn: {
    file: ".claude/.credentials.json",
    expired: {
      claudeAiOauth: {
        accessToken: "stale-access",
        refreshToken: "first-refresh",
        expiresAt: 1,
        scopes: ["user:inference", "user:profile"],
        subscriptionType: "max",
      },
    },
    fresh: {
      access_token: "fresh-access",
      refresh_token: "second-refresh",
      expires_in: 3600,
      scope: "user:inference user:profile",
    },
  },
};

const script = (tool, input) => call("exec", `text(await tools.${tool}(${JSON.stringify(input)}))`);
const patch = (...lines) => script("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"));
const marked = (mark, text) => text.trimEnd().replace(/^/gm, mark);
const chatGptToken = (exp) =>
  jwt({
    exp,
    email: "ops@example.com",
    "https://api.openai.com/auth": { chatgpt_account_id: "account-1", chatgpt_plan_type: "plus" },
  });

export const codex = {
  name: "codex",
  agent: "codex",
  executable: "codex",
  file: installed("@openai/codex/bin/codex.js"),
  headless: ["exec", "Do the task."],
  alone: ["exec", "--sandbox", "danger-full-access", "Do the task."],
  interactive: ["Do the task."],
  env: {},
  homeFiles: {
    ".codex/config.toml": "# Mine.\n[analytics]\nenabled = false\n\n[features]\nstatsig_gates = false\n",
  },
  keyVariable: "CODEX_API_KEY",
  keyIn: ({ headers }) => headers.authorization.replace("Bearer ", ""),

  shell: (cmd) => script("exec_command", { cmd, yield_time_ms: 30_000 }),
  read: (path) => codex.shell(`cat ${path}`),
  write: (path, content) => patch(`*** Add File: ${path}`, marked("+", content)),
  edit: (path, before, after) =>
    patch(`*** Update File: ${path}`, "@@", marked("-", before), marked("+", after)),

  mcpFiles: (command, args) => ({
    ".codex/config.toml": `${codex.homeFiles[".codex/config.toml"]}
      [mcp_servers.my_files]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\nrequired = true\n`,
  }),
  makeFolder: (path) => [script("mcp__my_files__create_directory", { path })],

  signIn: {
    file: ".codex/auth.json",
    expired: {
      auth_mode: "chatgpt",
      tokens: {
        id_token: chatGptToken(1),
        access_token: chatGptToken(1),
        refresh_token: "first-refresh",
        account_id: "account-1",
      },
      last_refresh: "2020-01-01T00:00:00Z",
    },
    replies: {
      "/backend-api/wham/accounts/check": {
        accounts: [
          {
            id: "account-1",
            workspace_backend_origin: "https://chatgpt.com",
            account_routing_override: "NO_CONSTRAINT",
          },
        ],
      },
    },
    fresh: {
      id_token: chatGptToken(2 ** 32),
      access_token: chatGptToken(2 ** 32),
      refresh_token: "second-refresh",
    },
  },
};

/** Naming the model saves the call that would choose one. */
const GEMINI_MODEL = ["--model", "gemini-3.1-pro-preview"];
const geminiSettings = (more) =>
  `// Mine.\n${JSON.stringify({ privacy: { usageStatisticsEnabled: false }, ...more })}`;

export const gemini = {
  name: "gemini",
  agent: "gemini",
  executable: "gemini",
  file: installed("@google/gemini-cli/bundle/gemini.js"),
  headless: [...GEMINI_MODEL, "-p", "Do the task."],
  alone: [...GEMINI_MODEL, "--skip-trust", "--yolo", "-p", "Do the task."],
  interactive: [...GEMINI_MODEL, "-i", "Do the task."],
  env: { GEMINI_TELEMETRY_ENABLED: "false" },
  homeFiles: { ".gemini/settings.json": geminiSettings() },
  keyVariable: "GEMINI_API_KEY",
  keyIn: ({ headers }) => headers["x-goog-api-key"],

  shell: (command) => call("run_shell_command", { command }),
  read: (file_path) => call("read_file", { file_path }),
  write: (file_path, content) => call("write_file", { file_path, content }),
  edit: (file_path, old_string, new_string) =>
    call("replace", { file_path, old_string, new_string, instruction: "Make this change." }),

  mcpFiles: (command, args) => ({
    ".gemini/settings.json": geminiSettings({ mcpServers: { my_files: { command, args } } }),
  }),
  makeFolder: (path) => [call("mcp_my_files_create_directory", { path })],

  signIn: {
    file: ".gemini/oauth_creds.json",
    homeFiles: {
      ".gemini/settings.json": geminiSettings({ security: { auth: { selectedType: "oauth-personal" } } }),
      ".gemini/google_accounts.json": JSON.stringify({ active: "ops@example.com", old: [] }),
    },
    expired: { access_token: "stale-access", refresh_token: "first-refresh", expiry_date: 1 },
    fresh: { access_token: "fresh-access", refresh_token: "second-refresh", expires_in: 3600 },
    replies: {
      "/tokeninfo": { expires_in: 3600, scope: "email" },
      "/v1internal:loadCodeAssist": {
        currentTier: { id: "free-tier" },
        cloudaicompanionProject: "project-1",
      },
    },
  },
};

export const opencode = {
  name: "opencode",
  agent: "opencode",
  executable: "opencode",
  file: installed(`opencode-${PLATFORM}/bin/opencode`),
  headless: ["run", "Do the task."],
  alone: ["run", "Do the task."],
  interactive: ["--prompt", "Do the task."],
  env: { OPENCODE_DISABLE_AUTOUPDATE: "1" },
  homeFiles: {},
  keyVariable: "ANTHROPIC_API_KEY",
  keyIn: claudeCode.keyIn,

  shell: (command) => call("bash", { command }),
  read: (filePath) => call("read", { filePath }),
  write: (filePath, content) => call("write", { filePath, content }),
  edit: (filePath, oldString, newString) => call("edit", { filePath, oldString, newString }),

  mcpFiles: (command, args) => ({
    ".config/opencode/opencode.json": JSON.stringify({
      mcp: { my_files: { type: "local", command: [command, ...args] } },
    }),
  }),
  makeFolder: (path) => [call("my_files_create_directory", { path })],

  signIn: {
    setupFlags: ["--provider", "openai"],
    file: ".local/share/opencode/auth.json",
    expired: {
      openai: { type: "oauth", access: "stale-access", refresh: "first-refresh", expires: 1 },
      other: { type: "api", key: "first-refresh" },
    },
    fresh: { ...codex.signIn.fresh, expires_in: 3600 },
  },
};

export const AGENTS = [claudeCode, codex, gemini, opencode];
