import { resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { parseEnvFile } from "../../files/env-file.ts";
import { readUserText } from "../../files/user-files.ts";
import { containsToken } from "../../protocol/model/names.ts";
import { isSecretKey } from "../../redact/keys.ts";

/** What a program needs to start, on POSIX and on Windows. None of it is a secret. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LC_ALL|TZ|TMPDIR|(LOCAL)?APPDATA|PATHEXT|SYSTEM(ROOT|DRIVE)|TEMP|USERPROFILE)$/i;

const MIN_SECRET_LENGTH = 4;

export interface ServerEnvironment {
  variables: Record<string, string | undefined>;
  /** The values that must be redacted from what the agent sees. */
  secrets: string[];
}

const isKeyShaped = (word: string): boolean => word.length >= 16 && /\d/.test(word) && /[a-z]/i.test(word);

/** A folder or a region is no secret, and hiding it would spoil results. */
function secretsIn(name: string, value: string): string[] {
  const password = /^[\w+.:-]+:\/\/[^/@:]*:(.+)@/.exec(value)?.[1];
  const isNamed = isSecretKey(name) || /(^|_)(KEY|PAT|PASS|AUTH|DSN)$/i.test(name);
  const isShaped = !/^([/~.]|[a-z]:\\)/i.test(value) && value.split(/[^\w+-]/).some(isKeyShaped);
  return [password ?? "", isNamed || isShaped ? value : ""].filter(
    ({ length }) => length >= MIN_SECRET_LENGTH,
  );
}

export async function serverEnvironment(envFile: string | undefined): Promise<ServerEnvironment> {
  const variables = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  const secrets: string[] = [];
  if (envFile === undefined) return { variables, secrets };
  const entries = parseEnvFile(await readUserText(resolve(envFile), LIMITS.apiBodyBytes), envFile);
  for (const [name, { value, line, ambiguity }] of entries) {
    const where = `${name}, on line ${line} of ${envFile},`;
    if (containsToken(value))
      throw new Refusal(
        "invalid_input",
        `${where} holds an Outturn token, which no server may have. Remove it.`,
      );
    // Node looks for --env-file even among a script's own arguments, and takes this one variable from it.
    if (name === "NODE_OPTIONS")
      throw new Refusal(
        "invalid_input",
        `${where} would apply to Outturn too. Start the server's command with \`env NODE_OPTIONS=…\`.`,
      );
    if (ambiguity)
      throw new Refusal("invalid_input", `${where} has ${ambiguity}. Give it once, and in single quotes.`);
    variables[name] = value;
    secrets.push(...secretsIn(name, value));
  }
  return { variables, secrets };
}
