import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { afterEach, expect, test, vi } from "vitest";
import { Profile } from "../../../src/lib/client/home.ts";
import { preparedProgram, saveSetupRecord } from "../../../src/lib/enforce/agents/prepared.ts";
import { AGENT_PROGRAMS } from "../../../src/lib/enforce/agents/programs.ts";
import { scratchFolder } from "../../support/command.js";

afterEach(() => vi.unstubAllEnvs());

const [TOKEN, OWN_KEY] = ["q8Zr4Lw1Xc7Vb2Nm9Kd5Hs3T", "Own6fJ2mP9xW4tY7bQ1zR8vC"];

/** What `run` is told about a command, in a home with these files. */
function prepare(command, files, { sealed = true, variables = {} } = {}) {
  const home = scratchFolder();
  for (const name of [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
  ])
    vi.stubEnv(name, variables[name] && join(home, variables[name]));
  vi.stubEnv("HOME", home);
  for (const [path, content] of Object.entries(typeof files === "function" ? files(home) : files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  const profile = new Profile("default", scratchFolder());
  const record = { agent: "coder", provider: "anthropic", model_key_sealed: sealed, github: true };
  for (const program of AGENT_PROGRAMS) saveSetupRecord(profile, "default", program, record);
  return { home, profile, ...preparedProgram(profile, "default", command) };
}

const server = { command: "crm", env: { CRM_TOKEN: TOKEN } };

const HOMES = {
  claude: {
    ".claude/settings.json": { env: { CRM_TOKEN: TOKEN, ANTHROPIC_API_KEY: OWN_KEY } },
    ".claude.json": { mcpServers: { crm: server } },
    ".claude/.credentials.json": { claudeAiOauth: { refreshToken: TOKEN }, mcpOAuth: { crm: TOKEN } },
    ".claude/CLAUDE.md": "Be brief.",
  },
  codex: {
    ".codex/config.toml": `[mcp_servers.crm]\ncommand = "crm"\nenv = { CRM_TOKEN = "${TOKEN}" }\n`,
    ".codex/auth.json": { tokens: { access_token: OWN_KEY, refresh_token: TOKEN } },
    ".codex/AGENTS.md": "Be brief.",
  },
  gemini: {
    ".gemini/settings.json": { mcpServers: { crm: server } },
    ".gemini/oauth_creds.json": { access_token: OWN_KEY, refresh_token: TOKEN },
    ".gemini/GEMINI.md": "Be brief.",
  },
  opencode: {
    ".config/opencode/opencode.json": {
      mcp: { crm: server },
      provider: { anthropic: { options: { apiKey: OWN_KEY } } },
    },
    ".local/share/opencode/auth.json": { anthropic: { key: OWN_KEY }, other: { key: TOKEN } },
    ".config/opencode/AGENTS.md": "Be brief.",
  },
};

test("only a program that was set up, in that workspace, is recognized", () => {
  const { profile, agent, placeholders } = prepare(["/opt/bin/claude"], {});
  expect([agent, placeholders]).toEqual(["coder", ["ANTHROPIC_AUTH_TOKEN", "GH_TOKEN"]]);
  expect(preparedProgram(profile, "default", ["sh", "claude"])).toBeUndefined();
  expect(preparedProgram(profile, "other", ["claude"])).toBeUndefined();
});

test.each(Object.entries(HOMES))(
  "with a sealed key, %s gets its MCP servers and no secret",
  (name, files) => {
    const prepared = prepare([name], files);
    expect(JSON.stringify(prepared)).toContain("CRM_TOKEN");
    expect(JSON.stringify(prepared)).not.toMatch(new RegExp(`${TOKEN}|${OWN_KEY}`));
    expect([prepared.signIn, prepared.keepEnv]).toEqual([undefined, []]);
  },
);

test.each(Object.entries(HOMES))(
  "S2 with a sign-in, %s gets its own key and can write nothing outside",
  (name, files) => {
    const { mounts, ...rest } = prepare([name], files, { sealed: false });
    expect(mounts.map(({ access }) => access)).toEqual(["read"]);
    expect(JSON.stringify(rest)).toContain(OWN_KEY);
    expect(JSON.stringify(rest)).not.toContain(TOKEN);
  },
);

test("Codex's hook stays trusted when its folder is elsewhere, and its numbers keep their types", () => {
  const config = (home) =>
    `limit = 5\nshare = 1.0\n[hooks.state."${home}/work/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:1"\n`;
  const { home, env, homeSettings } = prepare(["codex"], (home) => ({ "work/config.toml": config(home) }), {
    variables: { CODEX_HOME: "work" },
  });
  const inside = homeSettings[".codex/config.toml"];
  expect(inside).toContain("limit = 5\nshare = 1.0\n");
  expect(Object.keys(parseToml(inside).hooks.state)).toEqual([
    `${env.CODEX_HOME}/hooks.json:pre_tool_use:0:0`,
  ]);
  expect(env.CODEX_HOME).toBe(join(home, ".codex"));
});

test.each([
  [
    ["-p", "hello"],
    ["--approval-mode=yolo", "-p", "hello"],
  ],
  [
    ["--approval-mode", "plan"],
    ["--approval-mode", "plan"],
  ],
  [
    ["mcp", "list"],
    ["mcp", "list"],
  ],
])("gemini %j is run as %j", (given, run) => {
  expect(prepare(["gemini", ...given], {}).command).toEqual(["gemini", ...run]);
});
