// The settings files of curl, npm and wget. The run overrides the authorities that they name, so it reads
// those first: a direct host may need them.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { certificatesIfAny } from "../../net/trust.ts";

const CA_FILE = /^\s*(?:cafile|ca[-_]?certificate|(?:--)?cacert)[ \t=:]+["']?(.*[^\s"'])/gim;
const INLINE_CA = /^\s*ca(?:\[\])?\s*=\s*["']?(-----BEGIN.*-----)/gm;

/** An agent can write the project's .npmrc, and reading a pipe or a device in its place would never end. */
function isSmallFile(path: string): boolean {
  try {
    const stat = statSync(path);
    return stat.isFile() && stat.size < 4 * 1024 * 1024;
  } catch {
    return false;
  }
}

function readIfAny(file: string): string {
  try {
    return isSmallFile(file) ? readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}

export interface SettingsFile {
  path: string;
  text: string;
}

const read = (path: string): SettingsFile => ({ path, text: readIfAny(path) });

export const readWgetrc = (): SettingsFile => read(process.env.WGETRC || join(homedir(), ".wgetrc"));

/** The first that curl would find. */
export function readCurlrc(): SettingsFile | undefined {
  const { CURL_HOME, XDG_CONFIG_HOME } = process.env;
  const files = [
    CURL_HOME && join(CURL_HOME, ".curlrc"),
    XDG_CONFIG_HOME && join(XDG_CONFIG_HOME, "curlrc"),
    join(homedir(), ".curlrc"),
    join(homedir(), ".config", "curlrc"),
  ];
  return files.flatMap((path) => (path ? read(path) : [])).find(({ text }) => text);
}

/** The user's and the project's. */
export function readNpmrc(): string {
  const { npm_config_userconfig, NPM_CONFIG_USERCONFIG } = process.env;
  const own = npm_config_userconfig || NPM_CONFIG_USERCONFIG || join(homedir(), ".npmrc");
  return [own, ".npmrc"].map(readIfAny).join("\n");
}

/** The certificates that a settings file holds or names. */
export const certificatesIn = (settings: string): string[] => [
  ...settings
    .matchAll(CA_FILE)
    .map(([, file = ""]) => file.replace(/^~(?=\/)/, homedir))
    .filter(isSmallFile)
    .flatMap((file) => certificatesIfAny(file)),
  ...settings.matchAll(INLINE_CA).map(([, pem = ""]) => pem.replaceAll("\\n", "\n")),
];

interface Overrides {
  bundle: string;
  proxyUrl: string;
  noProxy: string;
}

/** Writes the user's settings followed by the run's, which win, and gives the folder for CURL_HOME. */
export function writeCurlrc(folder: string, own: string, run: Overrides): string {
  const { origin, username, password } = new URL(run.proxyUrl);
  const values = {
    cacert: run.bundle,
    proxy: origin,
    "proxy-user": `${username}:${password}`,
    noproxy: run.noProxy,
  };
  const settings = Object.entries(values).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  writeFileSync(join(folder, ".curlrc"), `${own}\n${settings.join("\n")}\n`, { mode: 0o600 });
  return folder;
}

/**
 * wget with GnuTLS reads no variable for authorities. This writes the user's settings followed by the run's,
 * which win, and gives the file's path.
 */
export function writeWgetrc(folder: string, own: string, run: Overrides): string {
  const { origin, username, password } = new URL(run.proxyUrl);
  const settings = [
    `ca_certificate = ${run.bundle}`,
    "use_proxy = on",
    `http_proxy = ${origin}`,
    `https_proxy = ${origin}`,
    `proxy_user = ${username}`,
    `proxy_password = ${password}`,
    // An empty value clears the list, and any other adds to it.
    "no_proxy =",
    `no_proxy = ${run.noProxy}`,
  ];
  const file = join(folder, "wgetrc");
  writeFileSync(file, `${own}\n${settings.join("\n")}\n`, { mode: 0o600 });
  return file;
}
