import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { atEnd, scratchFolder } from "../support/command.js";
import { entriesOf, SECRET, sealCredential, startEgressPlane } from "../support/egress.js";
import { PASSPHRASE, Person } from "../support/person.js";
import { node } from "../support/run.js";
import { startUpstream } from "../support/upstream.js";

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

  /** What the mock of GitHub is sent by a program that is started as `setup` says. */
  async function keysSent() {
    const { run_command } = await plane.ops.signed(SETUP, { env });
    const script = `fetch("https://api.github.com/user", { headers: { authorization: "token " + process.env.GH_TOKEN } })
      .then(() => fetch("https://uploads.github.com/"))
      .then(() => fetch("https://github.com/acme/app.git/info/refs"))`;
    github.calls.length = 0;
    await plane.ops.run([...run_command.split(" ").slice(1, -1), ...node(script)]);
    return github.calls.map(({ headers }) => headers.authorization);
  }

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
    const terminal = plane.ops.terminal(SETUP, { env, rows: 2000 });
    await terminal.sees("Passphrase to confirm");
    terminal.type(`${PASSPHRASE}\r`);
    await terminal.sees("Sign this card?");
    terminal.type("\r");
    expect(await terminal.exited).toBe(1);
    expect((await plane.ops.call("GET /v1/skills")).items).toEqual([]);
    expect((await plane.ops.call("GET /v1/proposals", { query: { state: "pending" } })).items).toEqual([]);
  });

  test("run again, it goes on from there: one passphrase, then a yes for each card", async () => {
    const terminal = plane.ops.terminal(SETUP, { env, rows: 2000, cols: 200 });
    const answer = async (question, keys, times) => {
      await terminal.sees(question, times);
      terminal.type(`${keys}\r`);
    };
    await answer("Passphrase to confirm", PASSPHRASE);
    await answer("Sign this card?", "y");
    await answer("Secret for GitHub", SECRET);
    await answer("Sign this card?", "y", 2);
    await answer("Sign this card?", "y", 3);
    await answer("Sign this card?", "y", 4);
    await answer("Add the hook?", "y");
    expect(await terminal.exited).toBe(0);
    expect(terminal.text().match(/Passphrase to/g)).toHaveLength(1);
    expect(terminal.text()).toContain("Agent coder, with its key: there already");
    expect(terminal.raw()).not.toContain(SECRET);
    expect(await keysSent()).toEqual(bothForms(SECRET));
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
    const hook = () =>
      plane.ops.run(["run", "--agent", "other", "--", "sh", "-c", command], { input: JSON.stringify(event) });
    await plane.ops.signed(["agents", "add", "other"]);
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
      "Agent coder, with its key",
      "GitHub token, sealed",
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
  const terminal = ops.terminal([...SETUP, ...flags], { env, rows: 2000, cols: 200 });
  const dialogue = [
    ["Passphrase to create", PASSPHRASE],
    ["Sign this card?", "y"],
    ["Sign this card?", "y", 2],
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
    run_command: "claude",
  });
});
