import { Refusal } from "../../base/errors.ts";
import { parseDirectHost } from "../../enforce/run/direct-hosts.ts";
import type { Openings } from "../../enforce/run/request.ts";
import { listFlag } from "../framework/command.ts";

export const openingFlags = {
  write: listFlag("Another folder that the sandbox may change", "DIR"),
  read: listFlag("A file or folder that the sandbox may read", "DIR"),
  env: listFlag("A variable to pass although it looks like a secret", "NAME"),
  placeholder: listFlag("A variable to fill with a stand-in, for a tool that insists on a key", "VAR"),
  direct: listFlag("A host, with its subdomains, to reach unchecked and with no credential", "HOST"),
};

export function openingsOf({
  write,
  read,
  env,
  direct,
  placeholder,
}: Record<keyof typeof openingFlags, string[]>): Openings {
  if (env.some((name) => !/^[a-z_]\w*$/i.test(name)))
    throw new Refusal(
      "invalid_input",
      "--env takes a variable's name, and no value. Set the variable before the command.",
    );
  return { write, read, env, placeholders: placeholder, direct: direct.map(parseDirectHost) };
}
