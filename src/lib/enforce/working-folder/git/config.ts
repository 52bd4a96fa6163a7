// Git's configuration: which settings are harmless, and which hold a credential.

import { dirname, isAbsolute } from "node:path";
import { LRUCache } from "lru-cache";
import { isWithin } from "../../sandbox/mounts.ts";
import { realPathOf } from "../hostile-files.ts";
import { runGit } from "./run-git.ts";

export type Entry = [key: string, value: string];

const parsed = new LRUCache<string, Entry[]>({ max: 200 });

/** Git does the parsing, and follows no include. */
export async function parseConfig(text = ""): Promise<Entry[]> {
  if (!text) return [];
  const known = parsed.get(text);
  if (known) return known;
  const listed = await runGit(["config", "--file", "-", "--no-includes", "--list", "-z"], { input: text });
  const entries = String(listed)
    .split("\0")
    .slice(0, -1)
    .map((item): Entry => {
      const end = item.indexOf("\n");
      return end < 0 ? [item, "true"] : [item.slice(0, end), item.slice(end + 1)];
    });
  parsed.set(text, entries);
  return entries;
}

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export function formatConfig(entries: Entry[]): string {
  let previous = "";
  const lines = entries.map(([key, value]) => {
    const [first, last] = [key.indexOf("."), key.lastIndexOf(".")];
    const header = `[${key.slice(0, first)}${first < last ? ` ${quoted(key.slice(first + 1, last))}` : ""}]\n`;
    const line = `${header === previous ? "" : header}\t${key.slice(last + 1)} = ${quoted(value)}\n`;
    previous = header;
    return line;
  });
  return lines.join("");
}

export const valuesOf = (entries: Entry[], key: string): string[] =>
  entries.filter(([name]) => name === key).map(([, value]) => value);

export const isOn = (entries: Entry[], key: string): boolean =>
  /^(true|yes|on|1)$/i.test(valuesOf(entries, key).at(-1) ?? "");

/** Not `helper::address` or a scheme of another name, which both run a program, and not an option. */
const PLAIN_URL = /^(?:(?:https?|ssh|git|file):\/\/(?!-)[^\s]+|(?!-)(?!.*(?:::|:\/\/|[@:]-))[^\p{Cc}]+)$/u;
const WORD = /^[\w.-]*$/;
const TEXT = /^[^\0]*$/;

type Rule = [key: RegExp, value: RegExp];

/** Settings that name no program and no file. A change to one of these comes back from a private copy. */
const HARMLESS: Rule[] = [
  [/^(remote\..+\.(url|pushurl)|submodule\..+\.url)$/, PLAIN_URL],
  [/^(branch\..+\.(remote|pushremote)|remote\.pushdefault)$/, PLAIN_URL],
  [/^remote\..+\.fetch$/, /^\+?refs\/[^\s:]+:refs\/(remotes|tags|pull|notes)\/\S+$/],
  [/^remote\..+\.(tagopt|prune|gh-resolved)$/, WORD],
  [/^branch\..+\.(merge|description|vscode-merge-base)$/, TEXT],
  [/^(branch\..+\.rebase|submodule\..+\.active|pull\.(rebase|ff)|push\.(default|autosetupremote))$/, WORD],
  [/^(fetch\.prune|rerere\.enabled|merge\.conflictstyle|init\.defaultbranch|advice\.\w+|color\.ui)$/, WORD],
  [/^(core\.(autocrlf|eol|quotepath)|lfs\.repositoryformatversion)$/, WORD],
  [/^user\.(name|email)$/, TEXT],
];

/** Harmless too in a repository that was made inside, though they must not change in one of the person's. */
const STRUCTURE: Rule[] = [
  [/^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks)$/, WORD],
  [/^core\.(precomposeunicode|sharedrepository|sparsecheckout|sparsecheckoutcone)$/, WORD],
  [/^extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees|partialclone)$/, WORD],
  [/^(index\.sparse|gc\.auto|maintenance\.auto|(commit|tag)\.gpgsign|receive\.denynonfastforwards)$/, WORD],
  [/^(remote\..+\.(fetch|mirror|promisor|partialclonefilter)|submodule\.active)$/, TEXT],
];

const matches = (rules: Rule[], [key, value]: Entry): boolean =>
  rules.some(([keys, values]) => keys.test(key) && values.test(value));

const NAMES_REMOTE = /^(remote|submodule|branch)\.(.+\.)?(url|pushurl|remote|pushremote|pushdefault)$/;

/** Whether it says where git fetches from or pushes to, other than by the name of a remote. */
export const namesAddress = ([key, value]: Entry): boolean =>
  NAMES_REMOTE.test(key) && (key.endsWith("url") || /[/:]/.test(value));

/** A push to a folder runs its hooks, and what an agent wrote in its private home is not disarmed. */
function leadsInto(home: string, from: string, url: string): boolean {
  const path = url.replace(/^file:\/\//, "");
  if (path === url && /^[^/]+:/.test(url)) return false;
  if (/^~|%/.test(path) || (path !== url && !isAbsolute(path))) return true;
  let existing = isAbsolute(path) ? path : `${from}/${path}`;
  while (!realPathOf(existing)) existing = dirname(existing);
  return isWithin(realPathOf(existing) ?? home, home);
}

/** `from` is the folder that a relative address starts at, and `home` is Outturn's. */
export const isHarmless = (entry: Entry, { from, home }: { from: string; home: string }): boolean =>
  matches(HARMLESS, entry) && !(namesAddress(entry) && leadsInto(home, from, entry[1]));

export const isStructure = (entry: Entry): boolean => matches(STRUCTURE, entry);

const CREDENTIAL_KEY =
  /^credential\.|\.(extraheader|cookiefile)$|\.[\w-]*(token|pass|password|secret|api-?key)$/;

/** An SSH user is only a name. With any other scheme, a token can stand in the place of the user. */
export const withoutUrlCredentials = (text: string): string =>
  text.replace(/\b(ssh:\/\/[^\s/:@]+@)|(:\/\/)[^\s/]+@/g, "$1$2");

export const withoutCredentials = (entries: Entry[]): Entry[] =>
  entries
    .filter(([key]) => !CREDENTIAL_KEY.test(key))
    .map(([key, value]) => [withoutUrlCredentials(key), withoutUrlCredentials(value)]);
