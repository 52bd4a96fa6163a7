import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf, Refusal } from "../../base/errors.ts";
import { shellWord } from "../../base/text.ts";
import { ENTRY_POINT } from "../../files/package-paths.ts";
import { readPlaneConfig } from "../../files/plane-config.ts";
import { readTextIfPresent, writePrivateFile } from "../../files/private-files.ts";
import { writeFile } from "../../files/write-file.ts";
import { MANAGERS, type ServiceManager } from "./managers.ts";
import { PROXY_FILE, proxyFileText } from "./proxy-file.ts";
import { isPlaneUnit, type Service } from "./units.ts";

export interface InstallRequest {
  manager: keyof typeof MANAGERS;
  name: string;
  user?: boolean;
  out?: string | undefined;
  force?: boolean;
  "ca-file"?: string | undefined;
}

/** A system service cannot see into these. */
const PRIVATE_FOLDERS = /^\/(home|root|Users|tmp|var\/tmp|run\/user)(\/|$)/;

/** Whether root alone can change or swap what is at a path. */
function onlyRootControls(path: string): boolean {
  const { uid, mode } = statSync(path);
  const own = uid === 0 && (mode & 0o022) === 0 && !PRIVATE_FOLDERS.test(path);
  return own && (dirname(path) === path || onlyRootControls(dirname(path)));
}

function writeUnit(path: string, text: string, force: boolean | undefined): void {
  const earlier = readTextIfPresent(path);
  if (earlier === text) return;
  if (earlier !== undefined && !isPlaneUnit(earlier))
    throw new Refusal(
      "already_exists",
      `${path} exists, and is not a service that Outturn wrote. It was left as it is. Pass another --name.`,
    );
  if (earlier !== undefined && !force)
    throw new Refusal(
      "already_exists",
      `${path} exists and differs. Pass --force to replace it, or another --name.`,
    );
  try {
    writeFile({ path, content: text, mode: 0o644, replace: earlier !== undefined, keepMode: true });
  } catch (error) {
    if (error instanceof Refusal && error.code === "already_exists") throw error;
    throw new Refusal("failed", `${messageOf(error)} Use sudo, --user or --out.`);
  }
}

/** Writes the unit, and gives the commands that finish the job. It runs none of them. */
export function install(given: string, request: InstallRequest) {
  const { name, user = false, out } = request;
  if (!/^[a-z][a-z0-9-]{0,39}$/.test(name))
    throw new Refusal("invalid_input", "--name is lower-case letters, digits and dashes.");
  const { tls_cert, tls_key } = readPlaneConfig(given);
  const manager: ServiceManager = MANAGERS[request.manager];
  const folder = realpathSync(given);
  const data = user || onlyRootControls(dirname(folder)) ? folder : join(manager.dataRoot, name);
  if (data !== folder && existsSync(data) && out === undefined)
    throw new Refusal("already_exists", `The data would move to ${data}, which exists. Pass another --name.`);

  const program = [process.execPath, ENTRY_POINT].map((path) => realpathSync(path));
  const trusted = request["ca-file"] === undefined ? [] : [resolve(request["ca-file"])];
  const read = [tls_cert, tls_key].flatMap((file) => (file ? [resolve(data, file)] : []));
  const exposed = user ? [] : [...program, ...trusted].filter((path) => !onlyRootControls(path));
  const problems = [
    ...exposed.map(
      (path) => `${path} is not in a system folder that only root can change. Install it in one.`,
    ),
    ...(user ? [] : read)
      .filter((path) => PRIVATE_FOLDERS.test(path))
      .map(
        (path) =>
          `The service could not read ${path}. Move it into the data folder, and name it in plane.json.`,
      ),
  ];
  if (problems.length > 0 && out === undefined) throw new Refusal("forbidden", problems.join("\n"));

  const proxyText = proxyFileText(folder, request.force);
  const proxyFile = proxyText ? join(data, PROXY_FILE) : null;
  const command = [
    ...program.toSpliced(1, 0, ...(proxyFile ? [`--env-file=${proxyFile}`] : [])),
    "plane",
    "serve",
    "--data",
    data,
    ...trusted.flatMap((file) => ["--ca-file", file]),
  ];
  if (/\p{Cc}/u.test(command.join("")))
    throw new Refusal("invalid_input", "A path holds a control character, which a unit cannot carry.");
  const account = user ? undefined : manager.account;
  const service: Service = { name, command, data, account };
  const installed = join(manager.folder(user), manager.file(name));
  const path = out === undefined ? installed : resolve(out, manager.file(name));
  writeUnit(path, manager.render(service), request.force);
  if (proxyText) writePrivateFile(join(folder, PROXY_FILE), proxyText);

  const asRoot = (...words: string[]) => (user ? words : ["sudo", ...words]);
  const steps = [
    asRoot("outturn", "plane", "stop", "--data", folder),
    account && asRoot(...manager.makeAccount(account, data)),
    data !== folder && asRoot("mv", folder, data),
    account && asRoot("chown", "-R", account, data),
    path !== installed && asRoot("cp", path, installed),
    ...manager.start(service, installed),
  ].flatMap((words) => (words ? [words.map(shellWord).join(" ")] : []));
  return {
    path,
    manager: request.manager,
    account: account ?? null,
    data,
    proxy_file: proxyFile,
    steps,
    problems,
  };
}
