import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { Home } from "../../src/lib/client/home.ts";
import { authorizeToolUse } from "../../src/lib/enforce/hook/authorize.ts";
import { scratchFolder } from "./command.js";

export const git = (folder, ...words) =>
  execFileSync("git", ["-c", "user.name=ops", "-c", "user.email=ops@example.com", ...words], {
    cwd: folder,
    stdio: "pipe",
  });

/** A small repository with one commit. */
export function newProject() {
  const folder = realpathSync(scratchFolder());
  mkdirSync(join(folder, "src"));
  for (const file of ["a.txt", "a.ts", "src/cart.js"]) writeFileSync(join(folder, file), "one\n");
  git(folder, "init");
  git(folder, "add", ".");
  git(folder, "commit", "-m", "Start");
  return folder;
}

/**
 * The hook's core, in this process. `use` takes a Bash command or `[tool, input]`, and gives the hook's
 * answer or the code of its refusal. `request` is the id of the last call's approval request.
 */
export function hookOf(plane, agent, project, token = agent.key) {
  const gateway = new ApiClient({ url: plane.gatewayUrl, token });
  const hook = {
    home: Object.assign(new Home(), { folder: realpathSync(scratchFolder()) }),
    async use(call, { cwd = project, projectFolder = project, session = "session-1" } = {}) {
      const [tool, input] = typeof call === "string" ? ["Bash", { command: call }] : call;
      const use = { session, cwd, projectFolder, tool, arguments: JSON.stringify(input) };
      hook.request = undefined;
      return authorizeToolUse(gateway, hook.home, { agent: agent.name, waitMs: 0 }, use).catch((error) => {
        if (error.name !== "Refusal") throw error;
        hook.request = error.details.approval;
        return error.code;
      });
    },
  };
  return hook;
}
