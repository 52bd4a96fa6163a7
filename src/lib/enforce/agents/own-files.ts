import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { type JsonObject, objectIn } from "../../base/json-values.ts";
import { readTextIfPresent } from "../../files/private-files.ts";
import { Redactor } from "../../redact/redactor.ts";
import type { Mount } from "../sandbox/mounts.ts";

/** What can be read of an agent program's JSON file. The program itself reports any mistakes in it. */
export const readJsonObject = (path: string): JsonObject => objectIn(parse(readTextIfPresent(path) ?? ""));

/** Settings often hold the tokens of MCP servers, and a copy of them can be read in the sandbox. */
export const withoutSecrets = (settings: JsonObject): JsonObject =>
  objectIn(new Redactor([]).value(settings));

export const jsonText = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/**
 * Shows those of `names` that are in a program's `folder` read-only at `usual`, its default place in the home. The
 * folder itself stays private, so that nothing new in it reaches the program outside.
 */
export const showFrom = (folder: string, usual: string, names: string[]): Mount[] =>
  names
    .filter((name) => existsSync(join(folder, name)))
    .map((name) => ({
      access: "read",
      path: join(homedir(), usual, name),
      source: realpathSync(join(folder, name)),
    }));

/** Points a variable that moves a program's folder back at the usual place, if the person has set it. */
export const resetFolderVariable = (name: string, usual: string): Record<string, string> =>
  process.env[name] ? { [name]: join(homedir(), usual) } : {};
