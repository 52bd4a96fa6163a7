import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, type JSONPath, modify, type ParseError, parse, stripComments } from "jsonc-parser";
import { Refusal } from "../../base/errors.ts";
import { parseExactJson } from "../../base/exact-json.ts";
import { isObject } from "../../base/json-values.ts";
import { lineAt } from "../../base/text.ts";
import { readTextIfPresent } from "../../files/private-files.ts";
import { cannotRead } from "../../files/user-files.ts";
import { OWNER_ONLY, writeFile } from "../../files/write-file.ts";

export interface HookEntry {
  command?: unknown;
}

export interface HookGroup {
  matcher?: unknown;
  hooks?: HookEntry[];
}

export interface Settings extends Record<string, unknown> {
  hooks?: Record<string, HookGroup[]>;
}

export interface SettingsFormat {
  /** The program that reads the file. */
  title: string;
  allowsComments?: boolean;
}

const isListOf = (value: unknown, holds: (item: unknown) => boolean): boolean =>
  value === undefined || (Array.isArray(value) && value.every(holds));

const isGroup = (group: unknown): boolean => isObject(group) && isListOf(group.hooks, isObject);

function hasShape(value: unknown, events: string[]): boolean {
  if (!isObject(value)) return false;
  const { hooks = {} } = value;
  return isObject(hooks) && events.every((event) => isListOf(hooks[event], isGroup));
}

function firstErrorLine(text: string): number {
  const errors: ParseError[] = [];
  parse(text, errors, { disallowComments: true });
  return lineAt(text, errors[0]?.offset ?? 0);
}

/** Writes go to a symlink's target, so that a dotfile manager's link stays a link. */
function resolveLink(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? resolve(dirname(path), readlinkSync(path)) : path;
}

/** An agent program's JSON settings file, edited as text so that all else in it stays as it was written. */
export class SettingsFile {
  readonly #path: string;
  #text: string;

  constructor(path: string, events: string[], { title, allowsComments }: SettingsFormat) {
    try {
      this.#path = resolveLink(path);
      this.#text = readTextIfPresent(this.#path) ?? "";
    } catch (error) {
      throw cannotRead(path, error);
    }
    if (this.#text.trim() === "") this.#text = "{}\n";
    const json = allowsComments ? stripComments(this.#text, " ") : this.#text;
    if (parseExactJson(json, { lenient: true }) === undefined) {
      const banned = allowsComments ? "trailing commas" : "comments or trailing commas";
      throw this.refusal(`is not valid JSON at line ${firstErrorLine(json)} (${title} allows no ${banned})`);
    }
    if (!hasShape(this.settings, events))
      throw this.refusal(`does not have hooks in the form that ${title} takes`);
  }

  get settings(): Settings {
    return JSON.parse(stripComments(this.#text));
  }

  groups(event: string): HookGroup[] {
    return this.settings.hooks?.[event] ?? [];
  }

  remove(path: JSONPath): void {
    this.#edit(path, undefined);
  }

  /** The path ends with a position in a list, or with -1 for its end. */
  insert(path: JSONPath, value: object): void {
    this.#edit(path, value);
  }

  #edit(path: JSONPath, value: unknown): void {
    const [before, indent] = [this.settings, /^[ \t]+(?=")/m.exec(this.#text)?.[0] ?? "  "];
    const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
    this.#text = applyEdits(
      this.#text,
      modify(this.#text, path, value, { formattingOptions, isArrayInsertion: value !== undefined }),
    );
    // The editor takes the first of two equal keys, and the program the last.
    if (isDeepStrictEqual(before, this.settings)) throw this.refusal("repeats a key on the way to its hooks");
  }

  save(): void {
    writeFile({ path: this.#path, content: this.#text, mode: OWNER_ONLY, replace: true, keepMode: true });
  }

  refusal(cause: string): Refusal {
    return new Refusal("invalid_input", `${this.#path} ${cause}. It was left as it is: correct it first.`);
  }
}
