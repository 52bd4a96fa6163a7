// A service starts with none of the installer's environment. A proxy's URL may hold a password and anyone can
// read a unit, so the settings go into a private file in the data folder, which Node loads.
import { join } from "node:path";
import { parseEnv } from "node:util";
import { Refusal } from "../../base/errors.ts";
import { readTextIfPresent } from "../../files/private-files.ts";
import { PROXY_VARIABLES, proxySetting } from "../../net/proxy.ts";

export const PROXY_FILE = "proxy.env";

function lineFor(name: string, value: string): string {
  const lines = ["'", '"', "`"].map((quote) => `${name}=${quote}${value}${quote}\n`);
  const line = lines.find((each) => parseEnv(each)[name] === value);
  if (line) return line;
  throw new Refusal(
    "invalid_input",
    `${name} cannot be written to ${PROXY_FILE}. Percent-encode its quotes.`,
  );
}

/** What the folder's file should hold: this environment's settings, or else what it holds. Empty for no file. */
export function proxyFileText(folder: string, force: boolean | undefined): string {
  const path = join(folder, PROXY_FILE);
  const earlier = readTextIfPresent(path) ?? "";
  const text = PROXY_VARIABLES.map((name) => [name, proxySetting(process.env, name)] as const)
    .flatMap(([name, value]) => (value ? [lineFor(name, value)] : []))
    .join("");
  if (text && earlier && text !== earlier && !force)
    throw new Refusal("already_exists", `${path} holds other proxy settings. Pass --force to replace them.`);
  return text || earlier;
}
