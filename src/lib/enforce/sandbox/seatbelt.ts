// The sandbox on macOS: a Seatbelt profile, which Anthropic's sandbox runtime writes.
import { homedir } from "node:os";
// Its public entry would also start proxies of its own, and `run` has one already.
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { shellWord } from "../../base/text.ts";
import { isShown, isWithin, type Mount } from "./mounts.ts";

/** Seatbelt allows a read unless it is denied, so every place that holds people's files is denied first. */
const DATA_FOLDERS = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/root"];

/** The command line that runs a program with these mounts, and with no network but these loopback ports. */
export function seatbeltCommand(command: string[], mounts: Mount[], ports: number[]): string[] {
  // A folder cannot be shown at another path, so such a mount is left out.
  const usable = mounts.filter((mount) => !isShown(mount) || (mount.source ?? mount.path) === mount.path);
  const pathsWith = (...accesses: Mount["access"][]) =>
    usable.filter(({ access }) => accesses.includes(access)).map(({ path }) => path);
  const writable = pathsWith("write");
  const line = wrapCommandWithSandboxMacOS({
    command: `exec ${command.map(shellWord).join(" ")}`,
    binShell: "sh",
    needsNetworkRestriction: true,
    allowLocalPorts: ports,
    allowUnixSockets: writable,
    allowPty: true,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...DATA_FOLDERS, homedir(), ...pathsWith("none")],
      literalAllowWithinDeny: pathsWith("read", "write"),
    },
    writeConfig: {
      allowOnly: ["/dev/null", "/dev/tty", "/dev/stdout", "/dev/stderr"],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      literalDenyWithinAllow: pathsWith("read", "none").filter((path) =>
        writable.some((folder) => isWithin(path, folder)),
      ),
    },
  });
  return ["/bin/sh", "-c", `exec ${line}`];
}
