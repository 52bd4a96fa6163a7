// Codex skips a hook in silence until its hash is trusted in config.toml. The hash is Codex's own affair,
// so Codex is asked for it, and makes the edit too.
import { Refusal } from "../../../base/errors.ts";
import { agentOfHook } from "../hook-settings.ts";
import { type AskCodex, withAppServer } from "./app-server.ts";
import { codexHook } from "./hook.ts";

interface ListedHook {
  /** Its file and its position there. */
  key: string;
  command?: string;
  currentHash: string;
  trustStatus: string;
  enabled: boolean;
}

/** `folder` is where a session would have to start for Codex to read the hook's file. */
async function ownHooks(ask: AskCodex, folder: string, agent: string): Promise<ListedHook[]> {
  const { data } = await ask<{ data: { hooks: ListedHook[] }[] }>("hooks/list", { cwds: [folder] });
  return data
    .flatMap(({ hooks }) => hooks)
    .filter(({ command }) => agentOfHook(codexHook, command) === agent);
}

const willRun = (hooks: ListedHook[]): boolean =>
  hooks.length > 0 && hooks.every(({ trustStatus, enabled }) => enabled && trustStatus === "trusted");

export const isTrusted = (folder: string, agent: string): Promise<boolean> =>
  withAppServer(async (ask) => willRun(await ownHooks(ask, folder, agent)));

export const trustHook = (folder: string, agent: string): Promise<void> =>
  withAppServer(async (ask) => {
    const states = (await ownHooks(ask, folder, agent)).map(({ key, currentHash }) => [
      key,
      { enabled: true, trusted_hash: currentHash },
    ]);
    const edit = { keyPath: "hooks.state", value: Object.fromEntries(states), mergeStrategy: "upsert" };
    if (states.length > 0) await ask("config/batchWrite", { edits: [edit] });
    if (willRun(await ownHooks(ask, folder, agent))) return;
    throw new Refusal(
      "failed",
      "The hook was written, but Codex would not run it. Check that its hooks feature is on, and that it " +
        "reads that file: a project's .codex/hooks.json counts only once you trust the project.",
    );
  });
