import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "@oclif/core";
import packageJson from "../../../../package.json" with { type: "json" };
import { PACKAGE_ROOT } from "../../files/package-paths.ts";

const TOPICS: Record<string, { description: string }> = packageJson.oclif.topics;

/** An id such as `agents:keys:create`, as it is typed. */
export const commandLine = (id: string): string => `outturn ${id.replaceAll(":", " ")}`.trim();

/** What the build recorded of every command, so that help loads none of them. The root's id is empty. */
export class Catalog {
  readonly #commands: Map<string, Command.Cached>;
  /** Of commands, and of the topics that hold them. */
  readonly ids: string[];

  constructor(root = PACKAGE_ROOT) {
    const { commands } = JSON.parse(readFileSync(join(root, "oclif.manifest.json"), "utf8"));
    this.#commands = new Map(Object.entries(commands));
    this.ids = [...new Set([...this.#commands.keys(), ...Object.keys(TOPICS)])].sort();
  }

  command(id: string): Command.Cached | undefined {
    return this.#commands.get(id);
  }

  summary(id: string): string {
    return this.command(id)?.summary ?? TOPICS[id]?.description ?? "";
  }

  /** The words that may follow `id`, each with its summary. */
  under(id: string): [word: string, summary: string][] {
    return this.ids
      .filter((each) => each.split(":").slice(0, -1).join(":") === id)
      .map((each) => [each.slice(each.lastIndexOf(":") + 1), this.summary(each)]);
  }
}
