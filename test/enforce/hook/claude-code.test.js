import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readSkillFolder } from "../../../src/lib/files/skill-folder.ts";
import { cleanEnv, ROOT, scratchFolder } from "../../support/command.js";
import { approve, waitingFrom } from "../../support/gates.js";
import {
  addNotes,
  entriesOf,
  keyEnv,
  nextRequest,
  READ_NOTE,
  runHook,
  toolUse,
  verdictOf,
  WRITE_NOTE,
} from "../../support/mcp.js";
import { startPlane } from "../../support/plane.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
  await plane.ops.change("skill.publish", {
    files: readSkillFolder("skills/claude-code"),
    turn_writes_on: true,
  });
});

const hook = async (agent, input, flags) =>
  (await runHook(agent, keyEnv(plane, agent), input, flags)).verdict;
const READ = toolUse("Read", { file_path: "/a", env: { proxy: 1, PROXY: 2 } });

test("an edit waits for a person, and the yes is spent once", async () => {
  const agent = await plane.addAgent("editor");
  const edit = toolUse("Write", { file_path: "/a", content: "b" });
  const waiting = hook(agent, edit, []);
  await approve(plane.ops, await nextRequest(plane, agent));
  expect(await waiting).toBe("allowed");
  expect(await hook(agent, edit)).toBe("approval_required");
  expect(await hook(agent, toolUse("Bash", { command: "ls", Command: "id" }))).toBe("ambiguous_request");
});

test("each Claude Code session is one session, which a freeze pauses and a person can end", async () => {
  const agent = await plane.addAgent("coder");
  const other = toolUse("TodoWrite", {}, "session-2");
  expect(await Promise.all([READ, READ, other].map((input) => hook(agent, input)))).toEqual(
    Array(3).fill("allowed"),
  );
  const entries = (await entriesOf(plane, agent)).filter(({ type }) => type === "tool.ungoverned");
  expect([entries.length, new Set(entries.map(({ session }) => session)).size]).toEqual([3, 2]);

  const id = entries.find(({ tool }) => tool === "TodoWrite").session;
  await plane.ops.call("POST /v1/sessions/{id}/end", { params: { id } });
  const freeze = await plane.ops.freeze({ scope: "agent", scope_id: agent.name });
  expect(await hook(agent, READ)).toBe("frozen");
  await plane.ops.vote(freeze);
  expect([await hook(agent, READ), await hook(agent, other)]).toEqual(["allowed", "turn_ended"]);
  await plane.ops.call("POST /v1/agents/{name}/suspend", { params: { name: agent.name }, body: {} });
  expect(await hook(agent, READ)).toBe("agent_inactive");
});

test("any failure blocks, with one JSON object and status 2", async () => {
  const agent = await plane.addAgent("failing");
  const env = { ...keyEnv(plane, agent), DEBUG: "*", NODE_DEBUG: "http" };
  const failures = [
    runHook(agent, env, ""),
    runHook(agent, env, READ.replace("PreToolUse", "PostToolUse")),
    runHook(agent, env, READ, ["--wait", "1h"]),
    runHook(agent, env, READ, ["--no-such-flag", "--json"]),
    runHook({ name: "coder" }, env, READ),
    runHook(agent, { OUTTURN_HOME: scratchFolder() }, READ),
    runHook(agent, { ...env, OUTTURN_AGENT_KEY: plane.ops.token }, READ),
  ];
  expect((await Promise.all(failures)).map(({ verdict }) => verdict)).toEqual([
    ...Array(4).fill("invalid_input"),
    ...["forbidden", "forbidden", "wrong_audience"],
  ]);
  expect((await runHook(agent, env, `\ufeff${READ}\r\n`)).verdict).toBe("allowed");
});

test("a call that passes the hook and then the proxy asks once, and runs once", async () => {
  const notes = await addNotes(plane, {
    tools: [
      { ...READ_NOTE, name: "note.read" },
      { ...WRITE_NOTE, name: "note.write" },
    ],
  });
  const { agent } = notes;
  const client = notes.connect({ flags: ["--wait", "0"] });
  const proxied = async (id) => verdictOf(await client.call("note.write", { text: "a", id }));
  const passHook = async (id) => {
    const waiting = hook(agent, toolUse(`mcp__${notes.name}__note_write`, { id, text: "a" }), []);
    await approve(plane.ops, await nextRequest(plane, agent));
    expect(await waiting).toBe("allowed");
  };
  expect(await hook(agent, toolUse(`mcp__${notes.name}__note_read`, {}))).toBe("allowed");

  await passHook(1);
  await plane.ops.vote(await plane.ops.freeze({ scope: "agent", scope_id: agent.name }));
  await passHook(2);
  expect(await proxied(2)).toBe("allowed");
  expect(await waitingFrom(plane.ops, notes)).toEqual([]);
  expect([await proxied(1), await proxied(2)]).toEqual(["approval_required", "approval_required"]);
  expect(notes.calls()).toHaveLength(1);
});

test("from the packed package, a call loads no server, driver, schema library or other command", async () => {
  const folder = scratchFolder();
  const packing = ["pack", "--json", "--ignore-scripts", "--offline", "--pack-destination", folder];
  const [{ filename }] = JSON.parse(execFileSync("npm", packing, { cwd: ROOT }));
  execFileSync("tar", ["-xzf", filename], { cwd: folder });
  writeFileSync(
    join(folder, "recorder.cjs"),
    `globalThis.setTimeout = ((later) => (work, ...rest) => later(work.name === "loadTheRest" ? () => {} : work, ...rest))(setTimeout);
    const fs = require("node:fs"), read = fs.readFileSync;
    fs.readFileSync = (path, ...rest) => (fs.appendFileSync("loaded", path + "\\n"), read(path, ...rest));`,
  );
  const words = ["-r", "./recorder.cjs", "package/bin/run.js", "hook", "claude-code", "--agent", "packed"];
  const env = cleanEnv(keyEnv(plane, await plane.addAgent("packed")));
  const child = spawn(process.execPath, words, { cwd: folder, env });
  child.stdin.end(READ);
  expect(await once(child, "close")).toEqual([0, null]);
  const code = readFileSync(join(folder, "loaded"), "utf8")
    .match(/.*dist.[^/\n]*\.cjs$/gm)
    .map((path) => readFileSync(path, "utf8"))
    .join("");
  const marks = [
    "event with session_id",
    "journal_mode",
    "There is no such route",
    "ZodError",
    "Vote to lift a freeze",
    "«redacted»",
    "redacted\\xBB",
  ];
  expect(marks.filter((mark) => code.includes(mark))).toEqual(["event with session_id"]);
});

describe("install", () => {
  const OWN = `{
\t"model": "opus",
\t"n": 9007199254740993,
\t"hooks": {
\t\t"PreToolUse": [
\t\t\t{
\t\t\t\t"matcher": "Bash",
\t\t\t\t"hooks": [
\t\t\t\t\t{
\t\t\t\t\t\t"type": "command",
\t\t\t\t\t\t"command": "lint"
\t\t\t\t\t}
\t\t\t\t]
\t\t\t}
\t\t]
\t},
\t"permissions": {"allow": ["Read"]}
}
`.replaceAll("\n", "\r\n");

  beforeAll(() => plane.ops.signed(["agents", "add", "solo"]));

  const edit = (verb, settings, ...more) =>
    plane.ops.run(["hook", verb, "--agent", "solo", "--settings", settings, "--json", ...more]);

  async function statusOf(command, input) {
    const child = spawn("sh", ["-c", command], { env: cleanEnv(), stdio: ["pipe", "ignore", "ignore"] });
    child.stdin.on("error", () => {}).end(input);
    return (await once(child, "close"))[0];
  }

  test("keeps all else in the file, its link and its mode, and uninstall puts it back", async () => {
    const [file, link] = ["real.json", "settings.json"].map((name) => join(plane.ops.home, name));
    writeFileSync(file, `\ufeff${OWN}`);
    chmodSync(file, 0o644);
    symlinkSync(file, link);
    expect((await edit("install", link)).json.changed).toBe(true);
    expect((await edit("install", link)).json.changed).toBe(false);
    expect((await edit("install", link, "--wait", "0")).json.changed).toBe(true);
    const groups = JSON.parse(readFileSync(file, "utf8")).hooks.PreToolUse;
    expect(groups).toMatchObject([
      { matcher: "Bash" },
      { matcher: "*", hooks: [{ timeout: 60, onFailure: "block" }] },
    ]);
    expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o644]);

    const { command } = groups[1].hooks[0];
    expect(await statusOf(command, READ)).toBe(0);
    expect(await statusOf(command, toolUse("Bash", { command: "id" }))).toBe(2);
    expect(await statusOf(command.replace("run.js", "gone.js"), READ)).toBe(2);

    expect((await edit("uninstall", link)).json.changed).toBe(true);
    expect(readFileSync(file, "utf8")).toBe(OWN);
  });

  test("makes the user's own settings file when there is none", async () => {
    const HOME = scratchFolder();
    const { settings } = await plane.ops.json(["hook", "install", "--agent", "solo"], { env: { HOME } });
    expect(settings).toBe(join(HOME, ".claude", "settings.json"));
    expect(JSON.parse(readFileSync(settings, "utf8")).hooks.PreToolUse).toHaveLength(1);
    await edit("uninstall", settings);
    expect(JSON.parse(readFileSync(settings, "utf8"))).toEqual({});
  });

  test.each([
    ['{"a": 1,}', "not valid JSON"],
    ['{"hooks": {"PreToolUse": {}}}', "form that Claude Code takes"],
    ['{"hooks": {}, "hooks": {}}', "repeats a key"],
    ['{"disableAllHooks": true}', "disableAllHooks"],
  ])("leaves %s alone, and says why", async (text, cause) => {
    const file = join(scratchFolder(), "settings.json");
    writeFileSync(file, text);
    expect((await edit("install", file)).json.error.message).toContain(cause);
    expect(readFileSync(file, "utf8")).toBe(text);
  });
});
