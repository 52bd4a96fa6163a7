import { execFile } from "node:child_process";
import { existsSync, lstatSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { Refusal } from "../../base/errors.ts";
import { findSystemProgram } from "./find-program.ts";
import { inMountOrder, type Mount } from "./mounts.ts";

/** What every program needs. It leaves out /var, /run, /srv, /mnt and the homes, which hold data and sockets. */
export const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/snap"],
  ...["/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm", "/var/cache/fontconfig"],
];

/** Folders that are the sandbox's own, and start empty. */
export const PRIVATE_FOLDERS = ["/tmp", "/var/tmp"];

const ISOLATION = ["--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"];

function systemArguments(path: string): string[] {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return [];
  return stat.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true;

export function mountArguments(mounts: Mount[]): string[] {
  const ordered = inMountOrder(mounts);
  const hiddenFolders = ordered.filter(({ access, path }) => access === "none" && isFolder(path));
  const argumentsOf = (mount: Mount): string[] => {
    if (hiddenFolders.includes(mount)) return ["--tmpfs", mount.path];
    if (mount.access === "none") return ["--ro-bind", "/dev/null", mount.path];
    return [mount.access === "read" ? "--ro-bind" : "--bind", mount.source ?? mount.path, mount.path];
  };
  return [...ordered.flatMap(argumentsOf), ...hiddenFolders.flatMap(({ path }) => ["--remount-ro", path])];
}

/** The options for a sandbox whose root holds only the system and these mounts. */
export const sandboxArguments = (mounts: Mount[], cwd: string): string[] => [
  ...ISOLATION,
  ...SYSTEM_FOLDERS.flatMap(systemArguments),
  ...["--proc", "/proc", "--dev", "/dev"],
  ...PRIVATE_FOLDERS.flatMap((path) => ["--perms", "1777", "--tmpfs", path]),
  ...mountArguments(mounts),
  ...["--remount-ro", "/", "--chdir", cwd],
];

const settingOf = (name: string): string | undefined =>
  existsSync(`/proc/sys/${name}`) ? readFileSync(`/proc/sys/${name}`, "utf8").trim() : undefined;

function cureForNamespaces(): string {
  if (settingOf("kernel/apparmor_restrict_unprivileged_userns") === "1")
    return "AppArmor keeps it from making namespaces, as on Ubuntu 24.04. Install apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d, and run `sudo systemctl reload apparmor`.";
  if (settingOf("kernel/unprivileged_userns_clone") === "0")
    return "Allow user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  if (existsSync("/.dockerenv") || existsSync("/run/.containerenv"))
    return "A container's default profile blocks namespaces. Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
  return "Allow user namespaces, for example with `sudo sysctl user.max_user_namespaces=15000`.";
}

export const noSandbox = (causeAndCure: string): Refusal =>
  new Refusal(
    "sandbox_unavailable",
    `No sandbox can be made here. ${causeAndCure} If this machine or container is itself the boundary, run with --no-sandbox.`,
  );

export interface Bubblewrap {
  program: string;
  /** Whether it can keep a sandbox from making namespaces of its own, as it can from version 0.8. */
  canBlockNamespaces: boolean;
}

async function tryBubblewrap(): Promise<Bubblewrap> {
  const program = findSystemProgram("bwrap");
  if (!program)
    throw noSandbox(
      "Install bubblewrap, with `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`.",
    );
  const tryWith = (...options: string[]) =>
    promisify(execFile)(program, [...sandboxArguments([], "/"), ...options, "/bin/sh", "-c", ":"], {
      env: {},
    });
  const canBlockNamespaces = await tryWith("--disable-userns").then(
    () => true,
    () => false,
  );
  if (!canBlockNamespaces)
    await tryWith().catch(({ stderr }) => {
      throw noSandbox(
        `Bubblewrap said: ${String(stderr).trim().replace(/\.?$/, ".")} ${cureForNamespaces()}`,
      );
    });
  return { program, canBlockNamespaces };
}

let tried: Promise<Bubblewrap> | undefined;

/** A bubblewrap that works here. Otherwise it refuses, and names the cure. */
export const requireBubblewrap = (): Promise<Bubblewrap> => (tried ??= tryBubblewrap());
