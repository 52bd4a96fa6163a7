import type { HookInstallation } from "../agent-program.ts";
import { hookTimeoutMs, hookWords } from "../hook-settings.ts";
import { opencodeHook } from "./hook.ts";

const FIRST_LINE = /^\/\/ Written by `outturn hook install opencode --agent ([\w.-]+)`/;

/** The agent that a plugin is for, if Outturn wrote it. */
export const agentOfPlugin = (source: string): string | undefined => FIRST_LINE.exec(source)?.[1];

/** opencode has no hook commands, so this plugin runs one. It blocks a call by throwing. */
export function pluginSource(installation: HookInstallation): string {
  const [node, ...words] = hookWords(opencodeHook, installation);
  return `// Written by \`outturn hook install opencode --agent ${installation.agent}\`, which replaces any changes.
import { execFile } from "node:child_process";

const NODE = ${JSON.stringify(node)};
const WORDS = ${JSON.stringify(words)};
const OUTTURN_HOME = ${JSON.stringify(installation.operator.home.folder)};

const askOutturn = (event) =>
  new Promise((resolve, reject) => {
    const options = { env: { ...process.env, OUTTURN_HOME }, timeout: ${hookTimeoutMs(installation)} };
    const hook = execFile(NODE, WORDS, options, (error, _stdout, stderr) =>
      error ? reject(new Error(stderr?.trim() || "Outturn did not allow this call.")) : resolve(),
    );
    hook.stdin.on("error", () => {}).end(JSON.stringify(event));
  });

export const Outturn = async ({ directory }) => {
  let settings = {};
  // An MCP tool is named SERVER_TOOL, and a server's name can hold an underscore too.
  const serverOf = (tool) =>
    Object.keys(settings.mcp ?? {})
      .map((name) => name.replace(/[^\\w-]/g, "_"))
      .filter((name) => tool.startsWith(name + "_"))
      .sort((one, other) => other.length - one.length)[0];
  return {
    async config(loaded) {
      settings = loaded;
    },
    "tool.execute.before": ({ tool, sessionID }, { args }) =>
      askOutturn({
        hook_event_name: "tool.execute.before",
        session_id: sessionID,
        cwd: directory,
        tool_name: tool,
        tool_input: args ?? {},
        mcp_server: serverOf(tool),
      }),
  };
};
`;
}
