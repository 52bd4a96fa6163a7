import { Refusal } from "../../base/errors.ts";
import type { Home } from "../../client/home.ts";
import { note } from "../../terminal/terminal.ts";
import { mountArguments, requireBubblewrap } from "./bubblewrap.ts";
import { isWithin, type Mount, pinned } from "./mounts.ts";
import { planePaths } from "./plane-places.ts";

function withSeatbelt(paths: string[]): string[] {
  const places = paths.map((_path, index) => `(subpath (param "P${index}"))`).join(" ");
  const profile = `(version 1) (allow default) (deny file-read* file-write* ${places})`;
  return [
    "/usr/bin/sandbox-exec",
    "-p",
    profile,
    ...paths.flatMap((path, index) => ["-D", `P${index}=${path}`]),
  ];
}

/** From a user namespace of its own, a program cannot look into other processes through /proc either. */
async function withBubblewrap(paths: string[]): Promise<string[]> {
  const outermost = paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)));
  const mounts = outermost.flatMap((path): Mount[] => [...pinned(path, "/"), { access: "none", path }]);
  const { program } = await requireBubblewrap();
  return [
    program,
    "--unshare-user",
    "--cap-drop",
    "ALL",
    "--dev-bind",
    "/",
    "/",
    ...mountArguments(mounts),
    "--",
  ];
}

/** The command line that runs a program with everything that it has now, but for Outturn's home and data. */
export async function hideOutturn(command: string[], home: Home): Promise<string[]> {
  const paths = planePaths(home);
  if (paths.length === 0 || process.env.OUTTURN_SANDBOX) return command;
  try {
    if (process.platform === "darwin") return [...withSeatbelt(paths), ...command];
    return [...(await withBubblewrap(paths)), ...command];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    note(
      "outturn: no sandbox can be made here, so this server can read Outturn's keys. `outturn doctor` has the cure.",
    );
    return command;
  }
}
