import { stripVTControlCharacters } from "node:util";
import type { Command } from "@oclif/core";
import { messageOf, Refusal } from "../../base/errors.ts";
import { commandLine } from "./catalog.ts";
import { nearest } from "./nearest.ts";

interface ParserError {
  /** Those that do not exist. */
  flags?: string[];
  /** Those that are missing. */
  args?: { name: string; description?: string }[];
}

/** What a mistyped flag looks like. Any other word that starts with a dash may be a secret. */
const FLAG_NAME = /^(-[a-zA-Z]|--[a-z][a-z-]{0,23})(?==|$)/;

/** Flags that people invent to pass a secret. */
const SECRET_FLAG = /^--([a-z]+-)?(value|secret|password|token|key|code)$/;

function unknownFlag(word: string, secretAdvice: string | undefined): string {
  if (!secretAdvice) return `There is no flag ${/--?[\w-]*/.exec(word)?.[0]}`;
  const name = FLAG_NAME.exec(word)?.[0];
  if (!name) return secretAdvice;
  return SECRET_FLAG.test(name) ? `There is no flag ${name}. ${secretAdvice}` : `There is no flag ${name}`;
}

/** A command that takes a secret never repeats a value, which may be the secret typed in the wrong place. */
const withoutValues = (message: string): string =>
  message
    .replace(/(--[\w-]+)=.*?( to be one of| cannot also be provided)/gs, "$1$2")
    .replace(/ but received: .*/s, "");

function causeOf(error: ParserError, secretAdvice: string | undefined): string {
  const message = stripVTControlCharacters(messageOf(error))
    .replace(/\s*See more help.*/s, "")
    .replace(/^The following errors? occurred:\s*/, "");
  if (/^Missing \d/.test(message) && error.args)
    return `Missing ${error.args.map(({ name, description }) => `${name.toUpperCase()}: ${description}`).join("; ")}`;
  if (message.startsWith("Unexpected argument")) return secretAdvice ?? "There are too many arguments";
  if (message.startsWith("Nonexistent flag")) return unknownFlag(error.flags?.[0] ?? "", secretAdvice);
  return (secretAdvice ? withoutValues(message) : message)
    .replaceAll("Missing required flag ", "Missing --")
    .replace(/\s*\n\s*/g, "; ")
    .replace(/:; /g, ": ")
    .replace(/ {2,}/g, ": ");
}

/** oclif's complaint about a command line, as one line with the next step. */
export function usageError(error: ParserError, command: typeof Command & { secretAdvice?: string }): Refusal {
  const cause = causeOf(error, command.secretAdvice).replace(/\.$/, "");
  const known = Object.keys({ ...command.baseFlags, ...command.flags });
  const meant = error.flags?.[0] && nearest(error.flags[0].replace(/^-+|=.*/gs, ""), known);
  const hint = meant ? ` Did you mean --${meant}?` : "";
  return new Refusal("invalid_input", `${cause}.${hint} See \`${commandLine(command.id)} --help\`.`);
}
