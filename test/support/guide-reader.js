import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect } from "vitest";
import { BIN, eventually, scratchFolder } from "./command.js";
import { FENCED, linesOf, read } from "./doc-pages.js";
import { PASSPHRASE } from "./person.js";
import { openTerminal } from "./terminal.js";

const EXAMPLE_ID = "7c41e9a2";
const SHELL_PROMPT = /(?:^|\n|\S)\[exit (\d+)\]\$ ?$/;
const HIDDEN_PROMPT = /(passphrase|secret).*: *$/i;

export const TYPED_SECRET = "Typed9f3bQ7xw2Lm5Zr8Kd";

/**
 * Follows a page as a person would: saves the files that it shows, types its commands into bash on an
 * 80-column terminal and answers their prompts. A comment that starts with a machine's name moves to
 * that machine, and `exits N` in one gives the status to expect. The machines share a working folder.
 */
export class Reader {
  folder = scratchFolder();
  /** All that was printed, on any machine. */
  printed = "";
  #bin = scratchFolder();
  #shells = new Map();

  /** `machines` gives each one's home; the first is where a page starts. `values()` fills in the page's examples. */
  constructor(machines, values = () => ({})) {
    Object.assign(this, { machines, values });
    symlinkSync(BIN, join(this.#bin, "outturn"));
  }

  /** The whole page, or these sections of it. */
  async follow(page, ...headings) {
    const sections = read(page).split(/^## /m);
    const named = (heading) => sections.find((section) => section.startsWith(`${heading}\n`));
    const text = (headings.length > 0 ? headings.map((heading) => named(heading).trim()) : sections).join(
      "\n",
    );
    let machine = Object.keys(this.machines)[0];
    for (const { 1: kind, 2: block, index } of text.matchAll(FENCED)) {
      const file = / as `(\S+)`:\s*$/.exec(text.slice(0, index))?.[1];
      if (file) this.save(file, this.#filled(block));
      else if (kind === "") expect(this.printed).toContain(block.trim());
      if (kind !== "sh") continue;
      for (const line of linesOf(block)) {
        const [command, comment = ""] = line.split(/(?:^|\s+)# /);
        const [name] = comment.split(/\W/);
        if (name in this.machines) machine = name;
        if (command) await this.type(machine, command, Number(/exits (\d)/.exec(comment)?.[1] ?? 0));
      }
    }
  }

  save(file, text) {
    mkdirSync(dirname(join(this.folder, file)), { recursive: true });
    writeFileSync(join(this.folder, file), text);
  }

  /** The newest value that a command printed as `NAME=value`. */
  variable(name) {
    return [...this.printed.matchAll(new RegExp(`^${name}=(\\S+)`, "gm"))].at(-1)?.[1];
  }

  async type(machine, command, status = 0) {
    const shell = await this.#shellOf(machine);
    const start = shell.raw().length;
    let keys = this.#filled(command);
    for (;;) {
      const from = shell.raw().length;
      shell.type(`${keys}\r`);
      const last = await eventually(() => {
        const [, ...after] = shell.raw().slice(from).split("\n");
        const line = after.at(-1) ?? "";
        if (SHELL_PROMPT.test(line) || HIDDEN_PROMPT.test(line)) return line;
        throw new Error(`${command} never finished:\n${shell.text()}`);
      }, 60_000);
      const [, exited] = SHELL_PROMPT.exec(last) ?? [];
      if (exited) {
        const output = shell.raw().slice(start).replaceAll("\r", "");
        this.printed += `${output}\n`;
        return expect(Number(exited), output).toBe(status);
      }
      keys = /passphrase/i.test(last) ? PASSPHRASE : TYPED_SECRET;
    }
  }

  /** An example id becomes the one that was last printed after the same words. */
  #filled(text) {
    for (const [example, value] of Object.entries(this.values())) text = text.replaceAll(example, value);
    if (!text.includes(EXAMPLE_ID)) return text;
    const offered = new RegExp(`${text.split(EXAMPLE_ID)[0]}([0-9a-f]{8})`, "g");
    return text.replace(EXAMPLE_ID, [...this.printed.matchAll(offered)].at(-1)?.[1]);
  }

  async #shellOf(machine) {
    if (this.#shells.has(machine)) return this.#shells.get(machine);
    const env = {
      OUTTURN_HOME: this.machines[machine],
      PATH: this.#bin + delimiter + process.env.PATH,
      PS1: "[exit $?]$ ",
      HISTFILE: "",
      NO_COLOR: "1",
    };
    const program = ["bash", "--norc", "--noediting", "+m"];
    const shell = openTerminal([], { program, env, cwd: this.folder });
    this.#shells.set(machine, shell);
    await shell.sees("[exit 0]");
    return shell;
  }
}
