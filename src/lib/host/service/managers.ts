import { homedir } from "node:os";
import { join } from "node:path";
import { launchdJob, type Service, systemdUnit } from "./units.ts";

export interface ServiceManager {
  account: string;
  /** Where a plane's data goes when it is not somewhere safe already. */
  dataRoot: string;
  folder(forUser: boolean): string;
  file(name: string): string;
  render(service: Service): string;
  makeAccount(account: string, home: string): string[];
  start(service: Service, path: string): string[][];
}

export const MANAGERS = {
  systemd: {
    account: "outturn",
    dataRoot: "/var/lib",
    folder: (forUser) =>
      forUser
        ? join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user")
        : "/etc/systemd/system",
    file: (name) => `${name}.service`,
    render: systemdUnit,
    makeAccount: (account, home) => [
      "useradd",
      "--system",
      "--home-dir",
      home,
      "--shell",
      "/usr/sbin/nologin",
      account,
    ],
    start({ name, account }) {
      const systemctl = account ? ["sudo", "systemctl"] : ["systemctl", "--user"];
      const outliveLogout = account ? [] : [["loginctl", "enable-linger"]];
      return [[...systemctl, "daemon-reload"], [...systemctl, "enable", "--now", name], ...outliveLogout];
    },
  },
  launchd: {
    account: "_outturn",
    dataRoot: "/var/db",
    folder: (forUser) => (forUser ? join(homedir(), "Library", "LaunchAgents") : "/Library/LaunchDaemons"),
    file: (name) => `${name}.plist`,
    render: launchdJob,
    makeAccount: (account) => ["sysadminctl", "-addUser", account, "-UID", "474", "-roleAccount"],
    start: ({ account }, path) => [
      account
        ? ["sudo", "launchctl", "bootstrap", "system", path]
        : ["launchctl", "bootstrap", `gui/${process.getuid?.()}`, path],
    ],
  },
} satisfies Record<string, ServiceManager>;
