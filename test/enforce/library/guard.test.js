import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { guard } from "../../../src/lib/enforce/guard.ts";
import { cleanEnv, ROOT, scratchFolder } from "../../support/command.js";
import { approve, booksSkill, deny, showRequest } from "../../support/gates.js";
import { entriesOf, nextRequest } from "../../support/mcp.js";
import { codeOf, startPlane } from "../../support/plane.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
  await plane.ops.change("skill.publish", { files: booksSkill("books", "books.test"), turn_writes_on: true });
});

async function toolsFor(name) {
  const agent = await plane.addAgent(name);
  const ran = [];
  const key = { agentKey: agent.key, gatewayUrl: plane.gatewayUrl };
  return {
    agent,
    ran,
    tool: (tool, options) => guard(tool, (given) => ran.push(given), { key, ...options }),
  };
}

test("a read runs, and a write runs once, with the arguments that were approved", async () => {
  const { agent, ran, tool } = await toolsFor("clerk");
  expect(await tool("books_search")({ q: "a" })).toBe(1);

  const given = { customer: "c", amount: 9007199254740993n, lines: [{ n: 1 }], absent: undefined };
  const told = [];
  const charging = tool("books_charge", { onWaiting: (id) => told.push(id) })(given);
  const id = await nextRequest(plane, agent);
  given.lines[0].n = 1000;
  expect(JSON.stringify((await showRequest(plane.ops, id)).effect)).toContain("9007199254740993");
  await approve(plane.ops, id);
  await charging;
  expect([told, ran[1]]).toEqual([[id], { customer: "c", amount: 9007199254740993n, lines: [{ n: 1 }] }]);

  await expect(tool("books_charge", { waitMs: 0 })(ran[1])).rejects.toMatchObject({
    code: "approval_required",
    details: { approval: expect.not.stringMatching(id) },
  });
  expect(ran).toHaveLength(2);
  const sessions = (await entriesOf(plane, agent)).filter(({ type }) => type === "session.start");
  expect(sessions).toHaveLength(1);
});

test("a call that is denied, given up, ungoverned or frozen does not run", async () => {
  const { agent, ran, tool } = await toolsFor("stopped");
  const denied = codeOf(tool("books_note")({ n: 1 }));
  await deny(plane.ops, await nextRequest(plane, agent));
  expect(await denied).toBe("approval_denied");

  const giveUp = new AbortController();
  const abandoned = tool("books_note")({ n: 2 }, { signal: giveUp.signal }).catch(({ name }) => name);
  const id = await nextRequest(plane, agent);
  giveUp.abort();
  await approve(plane.ops, id);
  expect(await abandoned).toBe("AbortError");

  expect(await codeOf(tool("unknown")({}))).toBe("writes_disabled");
  expect(await codeOf(tool("books_search", { agent: "clerk" })({}))).toBe("forbidden");
  await plane.ops.freeze({ scope: "agent", scope_id: agent.name });
  expect(await codeOf(tool("books_search")({}))).toBe("frozen");
  expect(ran).toEqual([]);
});

test("arguments that a card could not show as they are, are refused by name", async () => {
  const { ran, tool } = await toolsFor("careless");
  const loop = {};
  loop.loop = loop;
  for (const at of [Number.NaN, new Date(), new Map(), () => {}, [undefined], loop, Buffer.of(1)])
    await expect(tool("books_search")({ at })).rejects.toThrow(/^arguments\.at/);
  expect(await codeOf(tool("books_search")({ at: "x".repeat(9 * 2 ** 20) }))).toBe("too_large");
  expect(ran).toEqual([]);
});

test("with no agent key it uses the turn token in its environment", async () => {
  const agent = await plane.addAgent("wrapped");
  const turn = await plane.startTurn(agent);
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("OUTTURN_HOME", plane.ops.home);
  vi.stubEnv("OUTTURN_AGENT_KEY", "");
  vi.stubEnv("OUTTURN_GATEWAY_URL", plane.gatewayUrl);
  vi.stubEnv("OUTTURN_TURN_TOKEN", turn.turn_token);
  expect(await guard("books_search", async () => "found")({})).toBe("found");
  expect(await entriesOf(plane, agent)).toContainEqual(
    expect.objectContaining({ type: "tool.read", session: turn.id }),
  );
});

test("the example in the docs runs from the built package, and its types hold", async () => {
  const cwd = scratchFolder();
  const page = readFileSync(join(ROOT, "docs/guides/library.md"), "utf8").split("## Guarding a function")[1];
  const [program, header, operation] = [...page.matchAll(/^```(?:js|markdown)\n(.*?)^```/gms)].map(
    ([, code]) => code,
  );
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules", "outturn"));
  writeFileSync(join(cwd, "refund.mjs"), program);
  await plane.ops.change("skill.publish", {
    files: { "SKILL.md": header, "refund.md": operation },
    turn_writes_on: true,
  });
  const agent = await plane.ops.signed(["agents", "add", "support"]);
  const node = (...words) =>
    promisify(execFile)(process.execPath, words, { cwd, env: cleanEnv({ OUTTURN_HOME: plane.ops.home }) });
  const running = node("refund.mjs");
  await approve(plane.ops, await nextRequest(plane, agent));
  expect((await running).stdout).toBe("Refunded 25 on A-17\n");

  writeFileSync(
    join(cwd, "typed.mts"),
    `import { guard } from "outturn";
    const double = guard("double", ({ n }: { n: number }) => n * 2);
    export const result: number = await double({ n: 1 });
    // @ts-expect-error
    await double({ n: "1" });`,
  );
  const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023"];
  expect((await node(join(ROOT, "node_modules/typescript/bin/tsc"), ...options, "typed.mts")).stdout).toBe(
    "",
  );
});
