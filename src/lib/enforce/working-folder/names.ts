// What agents, editors and shells load from a project by themselves. Names are compared in lower case.

const AGENTS = [
  ...[".claude", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"],
  ...[".aider.conf.yml", ".amazonq", ".amp", ".augment", ".cline", ".clinerules", ".continue", ".crush.json"],
  ...["crush.json", ".factory", ".goose", ".junie", ".kilocode", ".kiro", ".qwen", ".roo"],
];

const EDITORS = [
  ...[".vscode", ".cursor", ".windsurf", ".trae", ".idea", ".run", ".fleet", ".zed", ".helix"],
  ...[".devcontainer", ".devcontainer.json", ".dir-locals.el", ".dir-locals-2.el"],
  ...[".exrc", ".vimrc", ".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".neoconf.json"],
];

const SHELLS = [
  ".envrc",
  ".direnv",
  ".autoenv.zsh",
  ".mise",
  ".mise.toml",
  ".mise.local.toml",
  "mise.toml",
  "mise.local.toml",
];

export const SETTING_NAMES = [...AGENTS, ...EDITORS, ...SHELLS];

const SETTINGS = new Set(SETTING_NAMES);

export const isSettingName = (name: string): boolean =>
  SETTINGS.has(name) || name.endsWith(".code-workspace") || name.endsWith(".sublime-project");

/** Settings that share a folder with ordinary files, and count only at the top of a project. */
export const TOP_LEVEL_SETTINGS = [".github/hooks", ".github/copilot", ".github/mcp.json"];

/** The subfolder of a settings folder that holds ordinary work: Claude Code keeps its worktrees there. */
export const workFolderIn = (name: string): string | undefined =>
  name === ".claude" ? "worktrees" : undefined;

/** Installs replace it whole, which a mount in it would stop. Nothing loads the settings that packages ship. */
export const PACKAGES = "node_modules";
