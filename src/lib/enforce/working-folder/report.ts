import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { inert } from "../../base/inert-text.ts";
import { isWithin } from "../sandbox/mounts.ts";
import { move, type Path, readText, statOf } from "./hostile-files.ts";
import type { RunRecord } from "./record.ts";

const MAX_LINES = 20;

const linesFile = (state: string): string => join(state, "report.txt");

export const linesOf = (state: string): string[] =>
  readText(linesFile(state))?.split("\n").slice(0, -1) ?? [];

const asideFolder = (state: string): string => join(dirname(dirname(state)), "set-aside", basename(state));

/** The lines for a terminal. If there are too many, all of them go to a file. */
export function shorten(state: string, lines: string[]): string[] {
  if (lines.length <= MAX_LINES) return lines;
  const file = linesFile(asideFolder(state));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${lines.join("\n")}\n`);
  return [...lines.slice(0, MAX_LINES), `${lines.length - MAX_LINES} more lines are in ${inert(file)}.`];
}

/** What the person is told at the end, and the place where what was taken away is kept. */
export class Report {
  readonly #run: RunRecord;
  readonly #said = new Set<string>();

  constructor(run: RunRecord) {
    this.#run = run;
  }

  say(line: string): void {
    if (!this.#said.has(line)) appendFileSync(linesFile(this.#run.state), `${inert(line)}\n`);
    this.#said.add(line);
  }

  nameOf(path: Path): string {
    const [folder = "/"] = this.#run.folders;
    return (isWithin(String(path), folder) && relative(folder, String(path))) || String(path);
  }

  /** A new path to keep something at. The suffix keeps any program from loading it there. */
  placeFor(path: Path): string {
    const folder = asideFolder(this.#run.state);
    mkdirSync(folder, { recursive: true });
    return join(mkdtempSync(`${folder}/`), `${basename(String(path)).slice(0, 60)}.kept`);
  }

  /** Moves something out of reach. `shownAt` is where the agent saw it. */
  setAside(path: Path, shownAt: Path = path): void {
    if (!statOf(path)) return;
    try {
      const place = this.placeFor(shownAt);
      move(path, place);
      this.say(`Set aside ${this.nameOf(shownAt)}, which could run outside the sandbox. It is at ${place}`);
    } catch (error) {
      if (statOf(path)) this.failed(`set aside ${this.nameOf(shownAt)}`, error);
    }
  }

  keepText(path: string, text: string | Buffer): string {
    const place = this.placeFor(path);
    writeFileSync(place, text);
    return place;
  }

  failed(what: string, error: unknown): void {
    this.say(
      `Could not ${what} (${messageOf(error)}). Look at it before you run git or open an editor there.`,
    );
  }
}
