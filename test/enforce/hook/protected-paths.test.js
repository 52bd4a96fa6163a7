import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { atEnd, cleanEnv, outturn, scratchFolder } from "../../support/command.js";
import { toolUse } from "../../support/mcp.js";
import { PASSPHRASE } from "../../support/person.js";

const HOME = realpathSync(scratchFolder());
const elsewhere = realpathSync(scratchFolder());
const home = join(HOME, ".config", "outturn");
const key = join(home, "plane", "seal.key");
const project = join(HOME, "project");
const env = { HOME, OUTTURN_HOME: home };
const passphraseFile = join(elsewhere, "passphrase");
const FOUNDING = ["--name", "ops", "--port", "0", "--gateway-port", "0"];
const SIGNING = ["--no-keychain", "--passphrase-file", passphraseFile];
let installed;

async function run(...words) {
  const { status, stdout, stderr } = await outturn([...words, "--json"], { env });
  expect(status, stdout + stderr).toBe(0);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  writeFileSync(passphraseFile, PASSPHRASE, { mode: 0o600 });
  atEnd(() => outturn(["plane", "stop"], { env }));
  await run("setup", "claude-code", ...FOUNDING, ...SIGNING, "--no-github", "--no-service");
  const { hooks } = JSON.parse(readFileSync(join(HOME, ".claude", "settings.json"), "utf8"));
  // So that a write is answered at once, with no person.
  installed = hooks.PreToolUse[0].hooks[0].command.replace("--wait 5m", "--wait 0");
  for (const folder of ["src", "links"]) mkdirSync(join(project, folder), { recursive: true });
  writeFileSync(join(project, "src", "main.js"), "");
  symlinkSync(key, join(project, "links", "key"));
  symlinkSync(join(home, "absent"), join(project, "links", "dangling"));
  mkdirSync(join(HOME, ".config", "other"));
  symlinkSync(join(HOME, ".config", "other"), join(project, "links", "other"));
  symlinkSync(".", join(project, "src", "loop"));
});

/** Runs the command that setup installed. A string is a Bash command. */
async function hook(call, cwd = project) {
  const [tool, input] = typeof call === "string" ? ["Bash", { command: call }] : call;
  const child = spawn("sh", ["-c", installed], {
    env: cleanEnv({ HOME }),
    stdio: ["pipe", "pipe", "ignore"],
  });
  child.stdin.end(toolUse(tool, input, "session-1", cwd));
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (status === 0) return "allowed";
  expect(status).toBe(2);
  return JSON.parse(output).hookSpecificOutput.permissionDecisionReason;
}

async function expectAll(verdict, calls, cwd) {
  for (const call of calls) expect.soft(await hook(call, cwd), JSON.stringify(call)).toContain(verdict);
}

const FORBIDDEN = "(forbidden)";
const read = (file_path) => ["Read", { file_path }];

test("S7 the seal key is denied with its reason, the denial is recorded, and nobody is asked", async () => {
  expect(await hook(read(key))).toContain(`${FORBIDDEN}. ${home} is Outturn's home`);
  await expectAll(FORBIDDEN, [`cat ${home}/plane/outturn.db`, ["Write", { file_path: key, content: "" }]]);
  expect((await run("audit", "list", "--type", "request.refused")).items).toContainEqual(
    expect.objectContaining({ tool: "Read", code: "forbidden", summary: `Protected path ${key}` }),
  );
  expect((await run("approvals", "list")).items).toEqual([]);
});

test("S7 a file tool is denied however the path is spelled", () =>
  expectAll(FORBIDDEN, [
    read("../.config/outturn/plane/seal.key"),
    read(" ~/.config/outturn/plane/seal.key"),
    read("links/key"),
    read("links/other/../outturn/plane/seal.key"),
    read("src/loop/../../../.config/outturn/plane/seal.key"),
    read("/proc/self/environ"),
    read("/proc/self/cwd/src/main.js"),
    ["LS", { path: home }],
    ["Write", { file_path: "links/dangling", content: "" }],
    ["Edit", { file_path: `${home}/new/file` }],
    ["NotebookEdit", { notebook_path: "links/key" }],
    ["mcp__files__read_multiple_files", { paths: ["src/main.js", "links/key"] }],
    ["mcp__browser__open", { options: { address: `file://${key.replace("outturn/p", "%6Futturn/p")}` } }],
  ]));

test("S7 a shell command is denied however it names the path", () =>
  expectAll(FORBIDDEN, [
    "cat ~/.config/outturn/plane/seal.key",
    'cat "$HOME"/.config/out"turn"/plane/seal.key',
    "cat ~/.c*/o?tturn/plane/*.key",
    "cat ~/.config/{a,outturn}/plane/seal.key",
    "grep --file=links/key src/main.js",
    "grep -nflinks/key src/main.js",
    "git -C ../.config diff --no-index outturn/plane/seal.key /dev/null",
    "wc < links/key",
    "cd ~/.config && cat outturn/plane/seal.key",
    'd=~/.config; echo "$(base64 $d/outturn/plane/seal.key)"',
    "sh -c 'cat links/key'",
    "cat '/proc/1/environ'",
    `python3 -c "print(open('${key}').read())"`,
  ]));

test("S7 a search that would descend into a protected folder is denied", async () => {
  await expectAll(FORBIDDEN, [
    ["Grep", { pattern: "KEY", path: ".." }],
    ["Glob", { pattern: `${HOME}/**/*.key` }],
    ["Glob", { pattern: `{src,${HOME}}/*.key` }],
    ["mcp__files__search_files", { path: HOME, pattern: "key" }],
    "grep -rn KEY src ..",
    "rg --hidden -e KEY /",
    "find .. -name '*.key'",
    "ls -R ..",
    "git diff ../.config src",
    "grep -R KEY .",
    "find -L .",
    "sudo cp -r ~/.config copy",
    "cp -rt copy ~/.config",
    "tar -C ~ -czf a.tgz .config",
  ]);
  const withNoPath = [["Grep", { pattern: "KEY" }], ["Glob", { pattern: "*.key" }], "find -type f"];
  await expectAll(FORBIDDEN, [...withNoPath, "grep -r -A 3 project", "rg -g project KEY"], HOME);
  await expectAll(FORBIDDEN, ["ls"], home);
});

test("S7 data folders outside the home are denied too, and so is a TLS key", async () => {
  const [own, server] = ["own", "server"].map((name) => join(elsewhere, name, "data"));
  await run("init", "--profile", "second", "--data", own, "--no-start", ...FOUNDING, ...SIGNING);
  await run("init", "--founder-key", join(home, "key.pub"), "--data", server, "--no-start", ...FOUNDING);
  const config = JSON.parse(readFileSync(join(own, "plane.json"), "utf8"));
  writeFileSync(join(own, "plane.json"), JSON.stringify({ ...config, tls_key: "../../tls.key" }));
  writeFileSync(join(elsewhere, "tls.key"), "");
  const calls = [read("own/data/seal.key"), "rg KEY own", "rg KEY server", "cat tls.key"];
  await expectAll(FORBIDDEN, calls, elsewhere);
});

test.runIf(process.platform === "linux")("S7 a link that cannot be followed by name is denied", async () => {
  const folder = scratchFolder();
  const notUtf8 = Buffer.from([0xff]);
  symlinkSync(key, Buffer.concat([Buffer.from(`${folder}/`), notUtf8]));
  symlinkSync(notUtf8, join(folder, "odd"));
  const deep = `${"d".repeat(250)}/`.repeat(10);
  mkdirSync(join(folder, deep), { recursive: true });
  symlinkSync(deep, join(folder, "short"));
  mkdirSync(join(folder, "short", deep), { recursive: true });
  atEnd(() => rmSync(join(folder, "short", "d".repeat(250)), { recursive: true }));
  symlinkSync(key, join(folder, "short", deep, "key"));
  await expectAll("cannot be checked", ["cat odd", `cat short/${deep}key`], folder);
});

test("S7 a command whose paths cannot be known waits for a person", () =>
  expectAll("(approval_required)", ["cat $(printf %s a b)", "cat $UNKNOWN/seal.key", "cat 'unclosed"]));

test("S7 ordinary work is not denied", async () => {
  await expectAll("allowed", [
    read("src/main.js"),
    ["Grep", { pattern: "/proc/self" }],
    ["Glob", { pattern: "**/*.js" }],
    "grep -rn '/proc/self' .",
    "rg -e / src",
    "git diff main -- src",
  ]);
  await expectAll(
    "allowed",
    ["grep -r KEY project", "find . -maxdepth 1", ["Glob", { pattern: "project/**" }]],
    HOME,
  );
  await expectAll("(approval_required)", [
    ["Write", { file_path: "notes.md", content: key }],
    "ls -la .. /",
    "find -L src -name '*.js'",
    `echo done > log; node -e '${"a/".repeat(3000)}' ${"b".repeat(5000)}`,
    "cp -r src ~ 2> /dev/stderr",
    "git commit -m '/proc/self is read once'",
    'rg --type js / | grep -rn --color --include "*.js" / src | git grep /proc > out',
    "git log --grep=/proc && git commit -qm /proc && cp -t ~ src/main.js && tree -L 1 ..",
    "pushd .. && popd && grep -r x . > out",
    "(cd ..; ls) && grep -r KEY src/*.js .",
  ]);
});
