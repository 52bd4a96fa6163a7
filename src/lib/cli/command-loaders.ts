// The build replaces this file with a fixed list, so that a built command reads no folder.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config } from "@oclif/core";
import { PACKAGE_ROOT } from "../files/package-paths.ts";

interface CommandClass {
  id: string;
  new (argv: string[], config: Config): { run(): Promise<number> };
}

const folder = join(PACKAGE_ROOT, "src", "commands");

/** Each command's file, by its id. */
export const commandFiles = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .sort()
  .map((file) => ({ id: file.slice(0, -3).replace(/[\\/]/g, ":"), path: join(folder, file) }));

export const commands: Record<string, () => Promise<{ default: CommandClass }>> = Object.fromEntries(
  commandFiles.map(({ id, path }) => [id, () => import(pathToFileURL(path).href)]),
);
