import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { outturn, scratchFolder, startOutturn } from "./command.js";
import { wordsFor } from "./run.js";

const NOBODY = { uid: 65_534, gid: 65_534 };

/** Root can use the cgroup freezer and others often cannot, so as root the tests also run as nobody. */
export const USERS = [["this user", {}], ...(process.getuid?.() === 0 ? [["nobody", NOBODY]] : [])];

/** A person's home with a project in it. `files` are by path from the home, and those in a `bin` can be run. */
export function makeDesk(plane, service, { files = {}, user = {} } = {}) {
  const root = realpathSync(scratchFolder());
  const home = join(root, "home");
  const project = join(home, "project");
  const outturnHome = join(home, ".config", "outturn");
  for (const folder of [project, outturnHome]) mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text, { mode: path.includes("bin/") ? 0o755 : 0o644 });
  }
  if (user.uid) execFileSync("chown", ["-R", `${user.uid}:${user.gid}`, root]);
  const env = {
    HOME: home,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    OUTTURN_HOME: outturnHome,
    OUTTURN_AGENT_KEY: service.agent.key,
    OUTTURN_GATEWAY_URL: plane.gatewayUrl,
  };
  const call =
    (start) =>
    (script, { flags, env: more, ...options } = {}) =>
      start(wordsFor(service, Array.isArray(script) ? script : ["sh", "-c", script], flags), {
        cwd: project,
        ...user,
        ...options,
        env: { ...env, ...more },
      });
  /** `run` and `start` take a shell script or a command's words. */
  return { root, home, project, outturnHome, env, run: call(outturn), start: call(startOutturn) };
}
