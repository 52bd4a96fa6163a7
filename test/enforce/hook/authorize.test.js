import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readSkillFolder } from "../../../src/lib/files/skill-folder.ts";
import { startEgressPlane } from "../../support/egress.js";
import { addGatedService, approve, cardOf, showRequest, waitingFrom } from "../../support/gates.js";
import { git, hookOf, newProject } from "../../support/hook.js";
import { addNotes, entriesOf } from "../../support/mcp.js";
import { filesOf, gate } from "../../support/skills.js";

const [ASKS, PASSES] = ["approval_required", "no-opinion"];

let plane;
let elsewhere;
let count = 0;

beforeAll(async () => {
  plane = await startEgressPlane();
  elsewhere = newProject();
  const publish = (files) => plane.ops.change("skill.publish", { files, turn_writes_on: true });
  await publish(readSkillFolder("skills/claude-code"));
  const edits = ["apply_patch", "write_file", "edit"];
  const operations = {
    look: { read: "shell cat ..." },
    edit: gate(
      edits.map((tool) => `tool ${tool}`),
      { covers: "folder", identified_by: "$project" },
    ),
  };
  const shell_tools = ["bash", "run_shell_command"];
  await publish(filesOf(operations, { name: "others", tools: [...edits, ...shell_tools], shell_tools }));
});

/** A new agent in a new project. With `turn`, it runs as under `outturn run`. */
async function start(turn) {
  count += 1;
  const [agent, project] = [await plane.addAgent(`coder${count}`), newProject()];
  const token = turn && (await plane.startTurn(agent, turn)).turn_token;
  const hook = hookOf(plane, agent, project, token);
  async function expectAll(verdict, calls, options) {
    for (const call of calls) expect.soft(await hook.use(call, options), JSON.stringify(call)).toBe(verdict);
  }
  return { agent, project, hook, expectAll };
}

const read = (file_path) => ["Read", { file_path }];
const write = (file_path) => ["Write", { file_path, content: "new\n" }];
const edit = (file_path, old_string = "one", new_string = "two") => [
  "Edit",
  { file_path, old_string, new_string },
];
const patch = (...lines) => [
  "apply_patch",
  { command: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") },
];

describe("in a sandbox", () => {
  test("S5 a local tool passes in a sandboxed session, and asks in any other", async () => {
    const calls = ["npm test > log", write("b.txt"), ["Monitor", { command: "npm start" }]];
    const inside = await start({ sandboxed: true });
    await inside.expectAll("allow", calls);
    expect(await waitingFrom(plane.ops, inside)).toEqual([]);
    for (const outside of [await start({}), await start()]) await outside.expectAll(ASKS, calls);
  });

  test("S5 saying so in a call, or starting a session with a turn token, makes no sandbox", async () => {
    const { agent } = await start();
    const { turn_token } = await plane.startTurn(agent);
    const body = { tool: "Bash", arguments: { command: "make" }, via: "hook", sandboxed: true };
    for (const token of [turn_token, agent.key])
      expect((await plane.gateway("/turn/check", { method: "POST", token, body })).json.code).toBe(ASKS);
    await expect(plane.startTurn({ key: turn_token }, { sandboxed: true })).rejects.toThrow();
  });

  test("S5 a tool that is not local still asks, and writes off or a freeze stops a local one", async () => {
    const { agent, hook } = await start({ sandboxed: true });
    expect(await hook.use(["Artifact", { file_path: "a.txt" }])).toBe(ASKS);
    const files = filesOf(
      { build: { local: true, ...gate("tool build") } },
      { name: "off", tools: ["build"] },
    );
    await plane.ops.change("skill.publish", { files });
    expect(await hook.use(["build", {}])).toBe("writes_disabled");
    await plane.ops.freeze({ scope: "agent", scope_id: agent.name });
    expect(await hook.use("make")).toBe("frozen");
  });

  test("the hook leaves paths, fetches and unnamed tools to the sandbox", async () => {
    const { agent, project, expectAll } = await start({ sandboxed: true });
    git(project, "config", "core.fsmonitor", "./watch");
    symlinkSync(Buffer.from([0xff]), join(project, "odd"));
    await expectAll("allow", [
      "cat /proc/cpuinfo",
      "cat odd",
      "git status",
      read(join(elsewhere, "a.txt")),
      ["WebFetch", { url: "https://unknown.test/" }],
      ["mcp__local__save", { path: "a.txt" }],
    ]);
    expect((await entriesOf(plane, agent)).filter(({ decision }) => decision === "deny")).toEqual([]);
  });

  test("the record has each command and path, less the secrets", async () => {
    const { agent, hook } = await start({ sandboxed: true });
    const secret = `ghp_${"a1B2".repeat(9)}`;
    const calls = [
      `GH_TOKEN=${secret} make`,
      edit("src/cart.js"),
      read("a.ts"),
      ["Grep", { pattern: "total" }],
    ];
    for (const call of [...calls, patch("*** Delete File: a.txt")]) await hook.use(call);
    const entries = (await entriesOf(plane, agent)).filter(({ tool }) => tool).reverse();
    expect(entries).toMatchObject([
      { type: "tool.local", command: expect.stringMatching(/^GH_TOKEN=.* make$/) },
      { type: "tool.local", path: "src/cart.js" },
      { path: "a.ts" },
      { pattern: "total" },
      { type: "request.refused", path: "a.txt" },
    ]);
    expect(JSON.stringify(entries)).not.toContain(secret);
    const { stdout } = await plane.ops.run(["audit", "list", "--agent", agent.name, "--writes"]);
    expect(stdout).toContain("Edit src/cart.js · allow");
  });
});

describe("the hook alone", () => {
  test("S7 a tool that no skill names asks, but for the known readers", async () => {
    const { hook, expectAll } = await start();
    await expectAll(PASSES, [
      read("a.txt"),
      ["TodoWrite", { todos: [] }],
      ["Agent", { prompt: "Look around" }],
      ["read_file", { file_path: "a.txt" }],
      ["glob", { pattern: "**/*.js" }],
      ["update_plan", {}],
    ]);
    const save = ["mcp__files__save", { name: "a" }];
    await expectAll(ASKS, [
      ["CronCreate", {}],
      ["Agent", { prompt: "Go", isolation: "remote" }],
      ["exec_command", { command: "ls" }],
      ["constructor", {}],
      save,
    ]);
    expect(await cardOf(plane.ops, hook.request)).toContain("No skill names this tool");
    await approve(plane.ops, hook.request);
    expect([await hook.use(save), await hook.use(save)]).toEqual(["allow", ASKS]);
  });

  test("a proxied server's read passes, though the hook spells its skill's name otherwise", async () => {
    const { files } = await addNotes(plane).then(({ name }) =>
      plane.ops.call("GET /v1/skills/{name}", { params: { name } }),
    );
    const renamed = Object.entries(files).map(([file, text]) => [
      file,
      text.replace(/notes\d+/g, "my.notes"),
    ]);
    await plane.ops.change("skill.publish", { files: Object.fromEntries(renamed) });
    const { hook } = await start();
    expect(await hook.use(["mcp__my_notes__read_note", {}])).toBe(PASSES);
  });

  test("S7 a fetch asks unless the agent has a rule for the host, and no gate guards the address", async () => {
    const { agent, host, upstream } = await addGatedService(plane);
    const hook = hookOf(plane, agent, elsewhere);
    const known = `https://${host}:${upstream.port}`;
    const fetches = [
      [PASSES, "WebFetch", { url: `${known}/docs` }],
      [PASSES, "web_fetch", { prompt: `Sum up ${known}/docs for me` }],
      [ASKS, "WebFetch", { url: "https://unknown.test/?q=secret" }],
      [ASKS, "WebFetch", { url: `${known}/export` }],
      [ASKS, "webfetch", { url: `${known}\\@unknown.test/` }],
      [ASKS, "webfetch", {}],
      [ASKS, "web_fetch", { prompt: `Compare ${known}/docs with https://unknown.test/` }],
    ];
    for (const [verdict, ...call] of fetches)
      expect.soft(await hook.use(call), JSON.stringify(call)).toBe(verdict);
    expect(await cardOf(plane.ops, hook.request)).toContain("has no rule for unknown.test");
  });

  test("S7 a read outside the project asks, however it gets there", async () => {
    const { project, hook, expectAll } = await start();
    const outside = join(elsewhere, "a.txt");
    symlinkSync(elsewhere, join(project, "link"));
    await expectAll(ASKS, [
      read("link/a.txt"),
      ["Grep", { pattern: "one", path: elsewhere }],
      ["Glob", { pattern: `${elsewhere}/*` }],
      ["read", { filePath: outside }],
      ["read_many_files", { include: ["src/*", "link/*.txt"] }],
      ["bash", { command: "cat a.txt", workdir: elsewhere }],
      ["run_shell_command", { command: "cat a.txt", dir_path: "link" }],
      `cd ${elsewhere} && ls`,
      "ls | grep -f link/a.txt",
      `cat ${outside}`,
      read(outside),
    ]);
    expect((await showRequest(plane.ops, hook.request)).effect.change.to.caution).toContain(outside);
    await approve(plane.ops, hook.request);
    expect(await hook.use(read(outside))).toBe("allow");
    await expectAll(ASKS, ["ls"], { cwd: elsewhere });
    await expectAll(PASSES, [read("../a.txt"), "cat ../a.txt"], { cwd: join(project, "src") });
    await expectAll(PASSES, [
      ["bash", { command: "cat cart.js", workdir: "src" }],
      "grep --include=a -r /api/ .",
    ]);
    await expectAll(ASKS, [read(".no-such-file")], { cwd: homedir(), projectFolder: homedir() });
  });

  test("pipelines and lists that are made only of reads pass", async () => {
    const { project, expectAll } = await start();
    await expectAll(PASSES, [
      "grep -n foo a.ts | head -n 20",
      "git status && git diff",
      "git status 2>&1",
      'find . -name "*.ts" 2>/dev/null',
      "head -50 a.txt",
      "git log --oneline -15",
      "sed -n '1,20p' a.ts; ls src || echo none",
      `cd ${project}/src && cat cart.js | wc -l`,
    ]);
    await expectAll(ASKS, [
      "cat a | tee b",
      "cat a.txt > b",
      "ls && make",
      "sed -n '1w b' a.ts",
      "sort -o b a.txt",
      "cat < /dev/tcp/unknown.test/80",
      // In each of these, `cat` may run in the project's own folder.
      "cd src | cat ../a.txt",
      "cd gone; cat ../a.txt",
      "cd gone && ls || cat ../a.txt",
    ]);
  });

  test("S7 a yes shows its folder and session, and cannot be spent in another", async () => {
    const { project, hook } = await start();
    const reset = "git reset --hard";
    await hook.use(reset);
    const id = hook.request;
    const { session } = (await showRequest(plane.ops, id)).effect.change.to;
    expect(await cardOf(plane.ops, id)).toMatch(new RegExp(`folder +│ ${project}\n +session +│ ${session}`));
    await approve(plane.ops, id);
    expect(await hook.use(reset, { cwd: elsewhere, projectFolder: elsewhere })).toBe(ASKS);
    expect(await hook.use(reset, { cwd: join(project, "src") })).toBe(ASKS);
    expect(await hook.use(reset, { session: "session-2" })).toBe(ASKS);
    expect([await hook.use(reset), await hook.use(reset)]).toEqual(["allow", ASKS]);
  });

  test("S7 one yes covers a folder's edits, but never what git, agents or editors run", async () => {
    const { project, hook, expectAll } = await start();
    git(project, "config", "core.hooksPath", "tools/hooks");
    git(project, "config", "include.path", "../shared.conf");
    symlinkSync(".git", join(project, "meta"));
    symlinkSync(elsewhere, join(project, "link"));
    symlinkSync("src", join(project, ".vscode"));
    await hook.use(edit("a.txt"));
    await approve(plane.ops, hook.request, 100);
    await expectAll("allow", [edit("a.txt"), write(join(project, "src/new/b.js"))]);
    await expectAll("allow", [write("../b.txt")], { cwd: join(project, "src") });
    await expectAll(ASKS, [write("b.txt")], { session: "session-2" });
    await expectAll(ASKS, [write("b.txt")], { cwd: elsewhere, projectFolder: elsewhere });
    const guarded = [
      ...[".git/config", "src/.git/hooks/pre-commit", ".claude/settings.json", ".mcp.json", "opencode.json"],
      ...[".vscode/tasks.json", "meta/config", "tools/hooks/pre-commit", "shared.conf", "src/HEAD"],
      ...["link/a.txt", "../beside.txt"],
    ];
    await expectAll(ASKS, guarded.map(write));
    await expectAll(ASKS, [["Write", { file_path: ".envrc", content: "", $project: project }]]);
    await expect(approve(plane.ops, hook.request, 100)).rejects.toThrow("Approve the call alone");
  });

  test("a folder's yes covers each file of a patch, and other programs' names for an edit", async () => {
    const { hook, expectAll } = await start();
    await hook.use(patch("*** Add File: b.txt", "+cat /proc/1/environ"));
    await approve(plane.ops, hook.request, 100);
    await expectAll("allow", [
      patch("*** Update File: a.txt", "*** Move to: src/a.txt"),
      ["write_file", { file_path: "c.txt", content: "" }],
      ["edit", { filePath: "a.ts", oldString: "one", newString: "two" }],
    ]);
    await expectAll(ASKS, [
      patch("*** Update File: a.txt", "*** Move to: .git/config"),
      patch("*** Add File: b.txt", "+b", "  *** Delete File: .codex/hooks.json"),
      patch("no file at all"),
    ]);
    await expectAll("forbidden", [patch(`*** Add File: ${hook.home.folder}/key`)]);
  });

  test("one yes covers one exact command again, for the session and no longer", async () => {
    const { project, hook, expectAll } = await start();
    const tests = (more) => ["Bash", { command: "npm test", ...more }];
    await hook.use(tests({ description: "Run the tests" }));
    const { stdout } = await plane.ops.run(["approvals", "show", hook.request, "--extend"]);
    expect(stdout).toContain("this exact call may run 100 times");
    const { expires_at, effect } = await approve(plane.ops, hook.request, 3);
    const { ends_at } = await plane.ops.call("GET /v1/sessions/{id}", {
      params: { id: effect.becomes.session },
    });
    expect(expires_at).toBe(ends_at);
    await expectAll(ASKS, ["npm test -- -u", tests({ dangerouslyDisableSandbox: true })]);
    await expectAll(ASKS, [tests()], { cwd: join(project, "src") });
    await expectAll("allow", [tests(), tests({ description: "Again" }), tests({ timeout: 1 })]);
    await expectAll(ASKS, [tests()]);
  });

  test("an edit's card is a diff that hides nothing", async () => {
    const { hook } = await start();
    const card = async (call) => {
      await hook.use(call);
      return cardOf(plane.ops, hook.request);
    };
    expect(await card(edit("a.txt", "keep\nold\nend", "keep\nnew \x1b[2J \nend"))).toMatch(
      /│ {2}keep\n +│ -old\n +│ \+new \\x1b\[2J\\x20\n +│ {2}end\n/,
    );
    const edits = [{ old_string: "a", new_string: "b", replace_all: true }];
    expect(await card(["MultiEdit", { file_path: "a.txt", edits }])).toMatch(
      /│ -a\n +│ \+b\n.*replace_all +│ true/s,
    );
    expect(await card(write("b.txt"))).toMatch(/whole content.*\n +│ \+new\n +│ \+\n/);
  });

  test("S7 git is no read in a repository whose settings name a program, and the check runs none", async () => {
    const { project, hook, expectAll } = await start();
    const program = `touch ${project}/ran`;
    git(project, "config", "core.hooksPath", "hooks");
    git(project, "config", "core.fsmonitor", "false");
    git(project, "config", "filter.lfs.clean", "git-lfs clean -- %f");
    await expectAll(PASSES, ["git status"]);
    for (const key of [
      "diff.external",
      "diff.a.textconv",
      "filter.a.clean",
      "core.pager",
      "core.fsmonitor",
    ]) {
      git(project, "config", key, program);
      await expectAll(ASKS, ["cd src && git diff", "git status"]);
      expect((await showRequest(plane.ops, hook.request)).effect.change.to.caution).toContain(key);
      await expectAll(PASSES, ["ls"]);
      git(project, "config", "--unset", key);
    }

    const nested = join(project, "nested");
    git(project, "clone", elsewhere, nested);
    git(project, "add", "nested");
    await expectAll(PASSES, ["git status"]);
    writeFileSync(join(nested, "more.conf"), `[core]\nfsmonitor = ${program}\n`);
    git(nested, "config", "include.path", "../more.conf");
    await expectAll(ASKS, ["git status"]);
    git(nested, "config", "--unset", "include.path");
    mkdirSync(join(project, "hooks"));
    writeFileSync(join(project, "hooks", "post-index-change"), `#!/bin/sh\n${program}\n`, { mode: 0o755 });
    await expectAll(ASKS, ["git status"]);
    expect(existsSync(join(project, "ran"))).toBe(false);
  });
});

describe("a coding task of 30 calls", () => {
  const tests = (description) => ["Bash", { command: "npm test 2>&1 | tail -30", description }];
  const TASK = [
    ["TodoWrite", { todos: [{ content: "Fix the cart's total" }] }],
    "ls -la",
    "git status && git log --oneline -15",
    ["Glob", { pattern: "**/*.js" }],
    read("src/cart.js"),
    ["Grep", { pattern: "total", path: "src" }],
    "grep -rn total src | head -n 20",
    'find . -name "*.test.js" 2>/dev/null',
    "cat a.txt | wc -l",
    "head -50 a.ts",
    tests("See the failure"),
    read("a.ts"),
    edit("src/cart.js"),
    edit("a.ts"),
    "sed -n '1,40p' src/cart.js",
    tests("Run the tests"),
    write("src/cart.test.js"),
    "node --test src/cart.test.js",
    read("src/cart.test.js"),
    edit("src/cart.test.js"),
    "node --test src/cart.test.js",
    edit("a.txt"),
    "npm run lint",
    tests("Run all the tests again"),
    "git diff --stat",
    "git diff | head -100",
    "git add -A",
    'git commit -m "Fix the total"',
    "git status 2>&1",
    "git log -1 --stat",
  ];

  /** The approver extends each yes that can be extended. */
  async function cardsFor(turn) {
    const { hook } = await start(turn);
    let cards = 0;
    for (const call of TASK) {
      if (["allow", PASSES].includes(await hook.use(call))) continue;
      cards += 1;
      await approve(plane.ops, hook.request, 100);
      expect(await hook.use(call)).toBe("allow");
    }
    return [TASK.length, cards];
  }

  test("takes 6 cards with the hook alone", async () => expect(await cardsFor()).toEqual([30, 6]));
  test("takes none in a sandbox", async () => expect(await cardsFor({ sandboxed: true })).toEqual([30, 0]));
});
