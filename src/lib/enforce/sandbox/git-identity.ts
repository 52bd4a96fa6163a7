import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findSystemProgram } from "./find-program.ts";
import type { Mount } from "./mounts.ts";

const COPIED =
  "^(user\\.(name|email)|init\\.defaultbranch|core\\.(autocrlf|excludesfile)|pull\\.(rebase|ff)|push\\.(default|autosetupremote))$";

/** There is no SSH inside, so these hosts' remotes go over HTTPS, where the gateway has the credential. */
const HTTPS_HOSTS = ["github.com", "gitlab.com", "bitbucket.org"];

async function globalSettings(): Promise<[name: string, value: string][]> {
  const git = findSystemProgram("git");
  if (!git) return [];
  const words = ["config", "--global", "--includes", "--null", "--get-regexp", COPIED];
  // git fails when it finds none.
  const { stdout } = await promisify(execFile)(git, words).catch(() => ({ stdout: "" }));
  return [...stdout.matchAll(/([^\n\0]+)\n([^\0]*)/g)].map(([, name = "", value = ""]) => [name, value]);
}

/** Who the person is to git, and their global ignore file, without their credentials, helpers or aliases. */
export async function gitIdentity(folder: string, home: string): Promise<{ file: string; mounts: Mount[] }> {
  const settings = new Map(await globalSettings());
  const ownIgnore = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
  const ignore = settings.get("core.excludesfile")?.replace(/^~(?=\/)/, homedir) ?? ownIgnore;
  settings.delete("core.excludesfile");
  const lines = [
    "[include] path = /etc/gitconfig",
    ...[...settings].map(([name, value]) => `[${name.replace(".", "] ")} = ${JSON.stringify(value)}`),
    ...HTTPS_HOSTS.flatMap((host) =>
      [`git@${host}:`, `ssh://git@${host}/`].map((start) => `[url "https://${host}/"] insteadOf = ${start}`),
    ),
  ];
  const file = join(folder, "gitconfig");
  writeFileSync(file, `${lines.join("\n")}\n`);
  const path = join(home, ".config", "git", "ignore");
  return { file, mounts: existsSync(ignore) ? [{ access: "read", path, source: ignore }] : [] };
}
