import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { Parser } from "@oclif/core";
import { describe, expect, test } from "vitest";
import { Catalog } from "../../src/lib/cli/help/catalog.ts";
import { commandPage } from "../../src/lib/cli/help/command-page.ts";
import { drawPage } from "../../src/lib/cli/help/page.ts";
import { BIN, cleanEnv, outturn, ROOT, scratchFolder } from "../support/command.js";
import { describeWithPrograms } from "../support/programs.js";

const { COMMANDS } = createRequire(import.meta.url)(join(ROOT, "dist/all-commands.cjs"));
const catalog = new Catalog(ROOT);
const run = (line) => outturn(line.split(" ").filter(Boolean));

/** The words that a shell would hand to `outturn`. */
function wordsOf(example) {
  const [, rest] = /\boutturn ((?:"[^"]*"|'[^']*'|[^|<>)#])*)/.exec(example);
  return rest.match(/"[^"]*"|'[^']*'|\S+/g).map((word) => word.replace(/^["']|["']$/g, ""));
}

describe("help", () => {
  test("every example is a command line that its own command takes", async () => {
    const faults = [];
    for (const [id, { examples }] of Object.entries(COMMANDS)) {
      for (const example of examples) {
        const words = wordsOf(example);
        const length = [3, 2, 1].find((count) => COMMANDS[words.slice(0, count).join(":")]);
        const { baseFlags, flags, args, strict, summary } = COMMANDS[words.slice(0, length).join(":")];
        if (summary !== COMMANDS[id].summary) faults.push(`${example}: is not of ${id}`);
        await Parser.parse(words.slice(length), { flags: { ...baseFlags, ...flags }, args, strict }).catch(
          ({ message }) => faults.push(`${example}: ${message}`),
        );
      }
    }
    expect(faults).toEqual([]);
  });

  test("every command is under a topic, and every topic, argument and flag is explained", () => {
    const topics = catalog.ids.map((id) => id.split(":").slice(0, -1).join(":")).filter(Boolean);
    expect([...topics, ...catalog.ids].filter((id) => !catalog.summary(id))).toEqual([]);
    const rows = catalog.ids.flatMap((id) =>
      commandPage(catalog, id).sections.flatMap(({ rows = [] }) => rows),
    );
    expect(rows.filter(([, meaning]) => !/^\S/.test(meaning))).toEqual([]);
  });

  test("a command's page has a row for each of its flags", () => {
    for (const [id, { baseFlags, flags }] of Object.entries(COMMANDS)) {
      const terms = commandPage(catalog, id).sections.flatMap(({ rows = [] }) => rows.map(([term]) => term));
      const shown = terms.flatMap((term) => /^--(?:\[no-\])?([\w-]+)/.exec(term)?.[1] ?? []);
      expect(shown.sort(), id).toEqual(Object.keys({ ...baseFlags, ...flags }).sort());
    }
  });

  test("only command lines run past 80 columns", () => {
    const surface = { width: 80, paint: { bold: String } };
    const lines = catalog.ids.flatMap((id) => drawPage(commandPage(catalog, id), surface));
    expect(lines.filter((line) => line.length > 80 && !line.includes("outturn "))).toEqual([]);
  });

  test("the root lists each first word once, and the freeze first and last", async () => {
    const { stdout, status } = await run("");
    const listed = [...stdout.matchAll(/^ {2}([a-z-]+) {2}/gm)].map(([, word]) => word);
    const topics = ["environment", "exit-codes", "lifting"];
    expect(listed.toSorted()).toEqual([...catalog.under("").map(([word]) => word), ...topics].sort());
    expect([status, listed[0]]).toEqual([0, "freeze"]);
    expect(stdout).toMatch(/outturn freeze --all.*\n$/);
  });

  test.each([
    ["agents keys", /create +\w.*\n.*list/s],
    ["help egress add", /outturn egress add HOST --agent NAME \[flags\].*SIGNING FLAGS/s],
    ["inbox -h", /--limit N.*COMMANDS\n +dismiss/s],
    ["help exit-codes", /4 +Not logged in: not_logged_in, invalid_token/],
    ["help lifting", /outturn freezes lift/],
  ])("outturn %s", async (line, expected) => {
    expect(await run(line)).toMatchObject({ status: 0, stdout: expect.stringMatching(expected) });
  });

  test("the environment topic has every variable that the source names", async () => {
    const named = readdirSync(join(ROOT, "src"), { recursive: true })
      .filter((file) => file.endsWith(".ts"))
      .flatMap((file) => readFileSync(join(ROOT, "src", file), "utf8").match(/\bOUTTURN_[A-Z_]+/g) ?? []);
    const { stdout } = await run("help environment");
    expect(new Set(stdout.match(/OUTTURN_[A-Z_]+/g))).toEqual(new Set(named));
  });

  test.each([
    ["frezee", "`outturn freeze`"],
    ["FREEZE", "`outturn freeze`"],
    ["stop everything", "`outturn freeze`"],
    ["agents lsit", "`outturn agents list`"],
    ["tokens add ci", "`outturn tokens create`"],
    ["agents keys rm", "`outturn agents keys revoke`"],
    ["weather", undefined],
    ["help exitcodes", "`outturn help exit-codes`"],
    ["freeze --agnt=billing", "--agent"],
    ["freeze --dedupe x", "--dedupe-key"],
    ["freeze --force", undefined],
  ])("outturn %s does nothing, and suggests %s", async (line, meant) => {
    const { status, stderr } = await run(line);
    expect([status, /Did you mean (.*)\?/.exec(stderr)?.[1]]).toEqual([2, meant]);
  });
});

test.each([
  ["hook claude-code", "Missing --agent."],
  ["credentials show", "Missing NAME: The credential."],
])("outturn %s says what it lacks, with no colour codes", async (line, cause) => {
  const { stderr } = await outturn(line.split(" "), { env: { FORCE_COLOR: "1" } });
  expect(stderr).toContain(` ${cause} See`);
});

/** Runs a shell that has `outturn` on its path. */
function inShell(shell, words) {
  const folder = scratchFolder();
  symlinkSync(BIN, join(folder, "outturn"));
  const env = cleanEnv({ PATH: `${folder}${delimiter}${process.env.PATH}`, HOME: folder });
  return execFileSync(shell, words, { env, encoding: "utf8" }).split(/\s+/).filter(Boolean);
}

const COMPLETIONS = [
  ["fre", ["freeze", "freezes"]],
  ["agents keys ", ["create", "list", "revoke"]],
  ["freeze --all --rea", ["--reason"]],
  ["completion z", ["zsh"]],
  ["help li", ["lifting"]],
];

describeWithPrograms(["bash"], "completion in bash", () => {
  test.each([...COMPLETIONS, ["skills publish ", []], ["run -- ", []]])("outturn %s", (line, expected) => {
    const script = `eval "$(outturn completion bash)"
      COMP_WORDS=(outturn "$@"); COMP_CWORD=$#; _outturn; echo "\${COMPREPLY[@]}"`;
    expect(inShell("bash", ["-c", script, "bash", ...line.split(" ")])).toEqual(expected);
  });
});

describeWithPrograms(["zsh"], "completion in zsh", () => {
  test.each([
    ["agents keys cr", "agents keys create"],
    ["freeze --all --rea", "freeze --all --reason"],
  ])("outturn %s", (line, expected) => {
    const setUp = `autoload compinit; compinit -u -D; eval "$(outturn completion zsh)"; echo set''up`;
    const script = `zmodload zsh/zpty; zpty shell zsh -fi; zpty -w shell "$1"; zpty -r shell seen '*setup*'
      zpty -w shell "$2"$'\\t\\C-e'"en''d"$'\\C-a'"echo beg''in "; zpty -r shell seen '*begin *end*'
      echo \${\${seen##*begin }%%end*}`;
    const typed = inShell("zsh", ["-fc", script, "zsh", `bindkey -e; ${setUp}`, `outturn ${line}`]);
    expect(typed.join(" ")).toBe(`outturn ${expected}`);
  });
});

describeWithPrograms(["pwsh"], "completion in PowerShell", () => {
  test("offers commands, flags and values", () => {
    const asks = COMPLETIONS.map(([line]) => `outturn ${line}`).map(
      (line) => `(TabExpansion2 '${line}' ${line.length}).CompletionMatches.CompletionText`,
    );
    const script = ["outturn completion powershell | Out-String | Invoke-Expression", ...asks].join("; ");
    expect(inShell("pwsh", ["-NoProfile", "-Command", script])).toEqual(
      COMPLETIONS.flatMap(([, expected]) => expected),
    );
  });
});
