// The first program in a Linux sandbox. It opens ports on the sandbox's own loopback and hands them to `run`,
// which serves them from outside. Then it becomes the command, so nothing of Outturn stays inside.
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import type { Launch } from "./sandbox.ts";

export interface LauncherOrders {
  command: string[];
  env: NodeJS.ProcessEnv;
  files: Launch["files"];
  listeners: { host: string; port: number }[];
}

const send = (message: unknown, handle?: ReturnType<typeof createServer>) =>
  new Promise((sent) => process.send?.(message, handle, sent));

function write({ path, text, replaces }: Launch["files"][number]): void {
  if (!replaces && existsSync(path)) return;
  try {
    rmSync(path, { recursive: true, force: true });
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o600 });
  } catch {
    // With `--read`, the person's own folder may be in its place.
  }
}

async function launch({ command, env, files, listeners }: LauncherOrders): Promise<void> {
  files.forEach(write);
  for (const [index, { host, port }] of listeners.entries()) {
    const server = createServer().listen(port, host);
    const failure = await once(server, "listening").then(
      () => undefined,
      (error) => error,
    );
    // A system may have no IPv6.
    if (failure && host !== "::1") throw failure;
    if (!failure) await send(index, server);
  }
  await Promise.all([once(process, "message"), send("ready")]);
  // Node ignores these, and the command would inherit that. A handler goes back to the default.
  for (const signal of ["SIGPIPE", "SIGXFSZ"]) process.on(signal, () => {});
  // `env` would take a name with = in it for a variable.
  const shell = command[0]?.includes("=") ? ["/bin/sh", "-c", 'exec "$0" "$@"'] : [];
  process.execve?.("/usr/bin/env", ["env", "--", ...shell, ...command], env);
}

process.once("message", launch);
