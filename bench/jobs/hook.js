import { BIN, scratchFolder } from "../../test/support/command.js";
import { commandRows } from "../command-rows.js";
import { benchPlane } from "../support.js";

export async function hookCalls({ env, signed }) {
  await signed(["agents", "add", "coder"]);
  await signed(["skills", "publish", "builtin:claude-code"]);
  const cwd = scratchFolder();
  const call = (tool_name, tool_input) => ({
    argv: [process.execPath, BIN, "hook", "claude-code", "--agent", "coder", "--wait", "0"],
    env,
    input: JSON.stringify({ session_id: "bench", cwd, hook_event_name: "PreToolUse", tool_name, tool_input }),
  });
  return {
    ungated: call("Read", { file_path: "README.md" }),
    shell: call("Bash", { command: "git status" }),
  };
}

export default async function hook(options) {
  const { ungated, shell } = await hookCalls(await benchPlane());
  const commands = {
    "hook claude-code, ungated call, whole process": ungated,
    "hook claude-code, shell read, whole process": shell,
  };
  return commandRows(commands, options);
}
