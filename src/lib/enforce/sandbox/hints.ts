import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { shellWord } from "../../base/text.ts";
import { SYSTEM_FOLDERS } from "./bubblewrap.ts";
import { isShown, isWithin, type Mount, mountAt } from "./mounts.ts";

const MISSING =
  /No such file|ENOENT|not found|Cannot find|does not exist|Directory nonexistent|Permission denied|EACCES|Operation not permitted/i;
const READ_ONLY = /Read-only file system|EROFS|Device or resource busy/i;
const PATH = /(?<![\w:/.~])(?:~|\$HOME|\.\.)?\/[^\s'"`‘’:,;()<>|&\p{Cc}]+/gu;

const NO_SERVER = /Connection refused|ECONNREFUSED|Failed to connect/i;
const LOOPBACK_PORT = /(?:localhost|127\.0\.0\.1)(?::| port )(\d+)/g;

const MAX_HINTS = 3;
const MAX_LINE_LENGTH = 2000;

export interface HintContext {
  mounts: Mount[];
  cwd: string;
  home: string;
  hidden: string[];
  /** The ports on which this machine has a server that the sandbox could be given. */
  closedPorts(): number[];
}

/** Works out which hidden path a command failed on, from its words and from the errors that it prints. */
export class PathHints {
  readonly #context: HintContext;
  readonly #hints = new Set<string>();
  #unfinishedLine = "";

  constructor(context: HintContext) {
    this.#context = context;
  }

  readErrors(text: string): void {
    const all = this.#unfinishedLine + text;
    this.#unfinishedLine = all.slice(all.lastIndexOf("\n") + 1).slice(-MAX_LINE_LENGTH);
    if (this.#hints.size >= MAX_HINTS || ![MISSING, READ_ONLY, NO_SERVER].some((words) => words.test(all)))
      return;
    for (const line of all.split("\n").slice(0, -1)) {
      const wrote = READ_ONLY.test(line);
      if (wrote || MISSING.test(line) || NO_SERVER.test(line))
        this.#consider(line.slice(0, MAX_LINE_LENGTH), wrote);
    }
  }

  /** `words` are those of a command that failed. */
  list(words: string[]): string[] {
    if (this.#hints.size === 0) for (const word of words) this.#consider(word, false);
    return [...this.#hints].slice(0, MAX_HINTS);
  }

  #consider(text: string, wrote: boolean): void {
    const { cwd, home } = this.#context;
    for (const [, port] of text.matchAll(LOOPBACK_PORT)) {
      if (!this.#context.closedPorts().includes(Number(port))) continue;
      this.#hints.add(
        `port ${port} of this machine is outside the sandbox. To reach it, add a rule with \`outturn egress add localhost:${port}\`, or --direct localhost:${port}`,
      );
    }
    for (const [named] of text.matchAll(PATH)) {
      const hint = this.#hintFor(
        resolve(
          cwd,
          named.replace(/^(~|\$HOME)/, () => home),
        ),
        wrote,
      );
      if (hint) this.#hints.add(hint);
    }
  }

  #hintFor(path: string, wrote: boolean): string | undefined {
    const { mounts, cwd, home, hidden } = this.#context;
    if (/^\/(proc|dev)\b/.test(path)) return undefined;
    if (hidden.some((place) => isWithin(path, place)))
      return `${path} is Outturn's own, and no flag shows it.`;
    const mount = mountAt(mounts, path);
    const isSeen = mount
      ? isShown(mount) && mount.path !== home
      : SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
    if (wrote && isWithin(path, cwd))
      return `${path} is read-only, because it could run outside the sandbox. Change it yourself.`;
    if (wrote)
      return `${path} cannot be written in the sandbox. To allow it, add --write ${shellWord(dirname(path))}`;
    if (isSeen || isWithin(cwd, path)) return undefined;
    if (existsSync(path))
      return `${path} is hidden in the sandbox. To show it, add --read ${shellWord(path)}`;
    const folder = dirname(path);
    if (!existsSync(folder) || isWithin(home, folder) || folder === "/tmp") return undefined;
    return `${folder} is outside the sandbox. To write there, add --write ${shellWord(folder)}`;
  }
}
