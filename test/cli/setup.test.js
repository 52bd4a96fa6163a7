import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { atEnd, cleanEnv, scratchFolder } from "../support/command.js";
import { entriesOf, SECRET, sealCredential, startEgressPlane } from "../support/egress.js";
import { PASSPHRASE, Person } from "../support/person.js";
import { node } from "../support/run.js";
import { startUpstream } from "../support/upstream.js";

const MODEL_KEY = "Model7hQ2xW9made4upKey";
const SETUP = ["setup", "claude-code"];

describe("on a plane that is there", () => {
  let plane;
  let github;
  let env;
  let settings;
  const changedBy = async (flags = [], input = "") => {
    const { steps } = await plane.ops.signed([...SETUP, ...flags], { env, input });
    return steps.filter(({ changed }) => changed).map(({ step }) => step);
  };

  /** What the mock of GitHub is sent by a program that runs as the agent. */
  async function keysSent() {
    const script = `fetch("https://api.github.com/user", { headers: { authorization: "token " + process.env.GH_TOKEN } })
      .then(() => fetch("https://uploads.github.com/"))
      .then(() => fetch("https://github.com/acme/app.git/info/refs"))`;
    github.calls.length = 0;
    const words = ["run", "--agent", "coder", "--placeholder", "GH_TOKEN", "--", ...node(script)];
    await plane.ops.run(words, { cwd: scratchFolder() });
    return github.calls.map(({ headers }) => headers.authorization);
  }

  const rulesOf = async (agent) => {
    const { items } = await plane.ops.call("GET /v1/egress-rules", { query: { agent } });
    return Object.fromEntries(
      items.map((rule) => [rule.host, rule.passthrough_auth ? "own" : (rule.credentials[0]?.name ?? "none")]),
    );
  };

  const bothForms = (token) => [
    `Bearer ${token}`,
    `Bearer ${token}`,
    `Basic ${btoa(`x-access-token:${token}`)}`,
  ];

  beforeAll(async () => {
    // The address only has to pass for a public one: every connection is made to the mock.
    plane = await startEgressPlane({
      resolver: async () => ["140.82.112.3"],
      dialler: () => connect(github.port, "127.0.0.1"),
    });
    github = await startUpstream({
      tls: plane.authority.issue(["api.github.com", "uploads.github.com", "github.com"]),
    });
    atEnd(github.close);
    env = { HOME: scratchFolder() };
    settings = join(env.HOME, ".claude", "settings.json");
  });

  test("a settings file that cannot be edited, or no way to sign, changes nothing", async () => {
    const before = await entriesOf(plane);
    const broken = join(env.HOME, "broken.json");
    writeFileSync(broken, "{ oops");
    const signing = ["--passphrase-file", plane.ops.passphraseFile];
    expect((await plane.ops.run([...SETUP, "--settings", broken, ...signing], { env })).status).toBe(2);
    expect((await plane.ops.run(SETUP, { env })).stderr).toContain("--passphrase-file");
    expect([await entriesOf(plane), existsSync(settings)]).toEqual([before, false]);
  });

  test("a card that is declined stops it, with that card unsigned", async () => {
    const terminal = plane.ops.terminal([...SETUP, "--no-github", "--no-model-key"], { env, rows: 3000 });
    await terminal.sees("Passphrase to confirm");
    terminal.type("\x03");
    expect(await terminal.exited).not.toBe(0);
    expect((await plane.ops.call("GET /v1/skills")).items).toEqual([]);
    expect((await plane.ops.call("GET /v1/proposals", { query: { state: "pending" } })).items).toEqual([]);
  });

  test("it asks for the secrets, and then for the passphrase once, for one card", async () => {
    const terminal = plane.ops.terminal(SETUP, { env, rows: 3000, cols: 200 });
    const answer = async (question, keys) => {
      await terminal.sees(question);
      terminal.type(`${keys}\r`);
    };
    await answer("Seal an API key for Anthropic?", "y");
    await answer("Secret for Anthropic", MODEL_KEY);
    await answer("Secret for GitHub", SECRET);
    await answer("Passphrase to confirm", PASSPHRASE);
    expect(terminal.text()).toContain("· change 1 agent, 6 skills, 11 egress rules");
    const lastScreen = terminal.text().split("In short")[1].split("Passphrase to")[0];
    expect(lastScreen.split("\n").length).toBeLessThan(24);
    expect(lastScreen).toContain("publish new skills: anthropic, claude-code, crates, github, npm, pypi");
    expect(lastScreen).toContain("reach, with credential github: api.github.com, uploads.github.com");
    await answer("Add the hook?", "y");
    expect(await terminal.exited).toBe(0);
    expect(terminal.text().match(/Passphrase to/g)).toHaveLength(1);
    for (const secret of [SECRET, MODEL_KEY]) expect(terminal.raw()).not.toContain(secret);
    expect(await keysSent()).toEqual(bothForms(SECRET));
    expect(await rulesOf("coder")).toMatchObject({
      "api.anthropic.com": "anthropic",
      "github.com": "github-git",
      "pypi.org": "none",
    });
  });

  test("it switches to a sign-in and back, and leaves no rule that passes one through", async () => {
    await changedBy(["--no-model-key"]);
    expect(await changedBy()).toEqual([]);
    expect(await rulesOf("coder")).toMatchObject({
      "api.anthropic.com": "own",
      "platform.claude.com": "own",
    });
    await changedBy(["--model-key"]);
    expect(Object.values(await rulesOf("coder"))).not.toContain("own");
  });

  test("other programs are set up beside it, each as an agent of its own", async () => {
    const gemini = await plane.ops.signed(["setup", "gemini", "--no-github"], { env });
    expect(gemini).toMatchObject({ model_key_sealed: false, run_command: "outturn run -- gemini" });
    expect(await plane.ops.signed(["setup", "gemini"], { env })).toMatchObject({ changed: false });
    await plane.ops.signed(["setup", "opencode"], { env });
    expect(await rulesOf("opencode")).toMatchObject({
      "api.anthropic.com": "anthropic",
      "github.com": "github-git",
    });
    expect(await rulesOf("gemini")).not.toHaveProperty(["github.com"]);
  });

  test("without Codex on PATH, its setup changes nothing and says why", async () => {
    const before = await entriesOf(plane);
    const words = ["setup", "codex", "--passphrase-file", plane.ops.passphraseFile];
    const { stderr } = await plane.ops.run(words, { env: { ...env, PATH: scratchFolder() } });
    expect(stderr).toContain("Codex is installed");
    expect(await entriesOf(plane)).toEqual(before);
  });

  test("the hook that it installed lets a read by, and a freeze blocks it", async () => {
    const [{ command }] = JSON.parse(readFileSync(settings, "utf8")).hooks.PreToolUse[0].hooks;
    const event = {
      hook_event_name: "PreToolUse",
      session_id: "s",
      cwd: scratchFolder(),
      tool_name: "Bash",
      tool_input: { command: "git status" },
    };
    const hook = async () => {
      const child = spawn("sh", ["-c", command], { env: cleanEnv() });
      child.stdin.end(JSON.stringify(event));
      const [[status], stdout] = await Promise.all([once(child, "close"), text(child.stdout)]);
      return { status, stdout };
    };
    expect(await hook()).toMatchObject({ status: 0, stdout: "" });
    const { id } = await plane.ops.call("GET /v1/agents/{name}", { params: { name: "coder" } });
    const freeze = await plane.ops.freeze({ scope: "agent", scope_id: id });
    expect(await hook()).toMatchObject({ status: 2, stdout: expect.stringContaining("deny") });
    await plane.ops.vote(freeze);
  });

  test("with nothing to do it needs no passphrase, and undoes nobody's no", async () => {
    await plane.ops.json(["skills", "writes", "github", "off"]);
    const before = [await entriesOf(plane), readFileSync(settings, "utf8")];
    const again = await plane.ops.run([...SETUP, "--json"], { env });
    expect(again.json.changed).toBe(false);
    expect(again.stderr).toContain("outturn skills writes github on");
    expect([await entriesOf(plane), readFileSync(settings, "utf8")]).toEqual(before);
  });

  test("it replaces a revoked key and a revoked token", async () => {
    await plane.ops.call("POST /v1/agent-keys/{id}/revoke", { params: { id: "coder" } });
    for (const name of ["github", "github-git"])
      await plane.ops.call("POST /v1/credentials/{name}/revoke", { params: { name } });
    expect(await changedBy([], "Second4kTq9ZtokenVx\r\n")).toEqual([
      "GitHub token, sealed",
      "Agent coder, with its key",
      "Rule for api.github.com",
      "Rule for uploads.github.com",
      "Rule for github.com",
    ]);
    expect(await keysSent()).toEqual(bothForms("Second4kTq9ZtokenVx"));
  });

  test("a token that was sealed for the API alone keeps working, and it says how to add uploads", async () => {
    await plane.ops.call("POST /v1/credentials/{name}/revoke", { params: { name: "github" } });
    await sealCredential(plane, { name: "github", hosts: ["api.github.com"], prefix: "Bearer " });
    expect(await changedBy()).toEqual(["Rule for api.github.com"]);
    expect((await plane.ops.run(SETUP, { env })).stderr).toContain("not sealed for uploads.github.com");
  });
});

test("with no plane it makes one, under the same passphrase, and offers the service", async () => {
  const ops = await Person.create("ops");
  const env = { HOME: scratchFolder() };
  expect(await ops.run(SETUP, { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--name"),
  });

  atEnd(() => ops.run(["plane", "stop"]));
  const flags = ["--name", "ops", "--port", "0", "--gateway-port", "0", "--no-keychain", "--no-github"];
  const terminal = ops.terminal([...SETUP, ...flags], { env, rows: 3000, cols: 200 });
  const dialogue = [
    ["Passphrase to create", PASSPHRASE],
    ["Seal an API key", "n"],
    ["Sign this card?", "y"],
    ["Add the hook?", "y"],
    ["after a reboot?", "y"],
  ];
  for (const [question, keys, times] of dialogue) {
    await terminal.sees(question, times);
    terminal.type(`${keys}\r`);
  }
  expect(await terminal.exited).toBe(0);
  expect(terminal.text().match(/Passphrase to/g)).toHaveLength(1);
  expect(terminal.text()).toContain("The recovery code is not shown again");
  expect(readFileSync(/Wrote (\S+)\. To start/.exec(terminal.text())[1], "utf8")).toContain(ops.home);

  await ops.run(["plane", "stop"]);
  expect(await ops.json([...SETUP, "--no-github"], { env })).toMatchObject({
    changed: false,
    run_command: "outturn run -- claude",
  });
});
