import type { Command } from "@oclif/core";
import { type Catalog, commandLine } from "./catalog.ts";
import type { Page, Row, Section } from "./page.ts";

const headingOf = ({ helpGroup }: Command.Flag.Cached): string =>
  helpGroup ? `${helpGroup[0]}${helpGroup.slice(1).toLowerCase()} flags` : "Flags";

function flagTerm(flag: Command.Flag.Cached): string {
  if (flag.type === "boolean") return `--${flag.allowNo ? "[no-]" : ""}${flag.name}`;
  const value = flag.helpValue ?? flag.options?.join("|") ?? "VALUE";
  return `--${flag.name} ${value}${flag.multiple ? "..." : ""}`;
}

function flagRow(flag: Command.Flag.Cached): Row {
  const usual = flag.type === "option" ? String(flag.default ?? "") : "";
  const notes = [
    flag.required && "required",
    flag.type === "option" && flag.helpValue && flag.options?.join(", "),
    usual && `default ${usual}`,
    flag.env && `or $${flag.env}`,
  ].filter(Boolean);
  return [flagTerm(flag), `${flag.description ?? ""}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`];
}

function usageOf({ id, usage, args, flags }: Command.Cached): string[] {
  if (usage) return [usage].flat().map((line) => `outturn ${line}`);
  const words = Object.values(args).map(({ name, required }) =>
    required ? name.toUpperCase() : `[${name.toUpperCase()}]`,
  );
  const needed = Object.values(flags).filter(({ required }) => required);
  return [[commandLine(id), ...words, ...needed.map(flagTerm), "[flags]"].join(" ")];
}

function sectionsOf(command: Command.Cached): Section[] {
  const flags = Object.values(command.flags).filter(({ hidden }) => !hidden);
  // The flags that commands share come first in the manifest, and last in help.
  const headings = new Set(["Flags", ...[...new Set(flags.map(headingOf))].reverse()]);
  return [
    { heading: "Usage", code: usageOf(command) },
    { heading: "Examples", code: command.examples as string[] },
    {
      heading: "Arguments",
      rows: Object.values(command.args).map(({ name, description = "" }) => [
        name.toUpperCase(),
        description,
      ]),
    },
    ...[...headings].map((heading) => ({
      heading,
      rows: flags.filter((flag) => headingOf(flag) === heading).map(flagRow),
    })),
  ];
}

/** For a command, a topic, or a word that is both. */
export function commandPage(catalog: Catalog, id: string): Page {
  const command = catalog.command(id);
  const sections: Section[] = [
    ...(command ? sectionsOf(command) : [{ heading: "Usage", code: [`${commandLine(id)} COMMAND [flags]`] }]),
    { heading: "Commands", rows: catalog.under(id) },
  ];
  return {
    summary: catalog.summary(id),
    description: command?.description,
    sections: sections.filter(({ rows }) => rows?.length !== 0),
  };
}
