import { beforeAll, describe, expect, test } from "vitest";
import { recognizeEffect } from "../../src/lib/protocol/kinds/index.ts";
import { eventually } from "../support/command.js";
import { PASSPHRASE } from "../support/person.js";
import { startPlane } from "../support/plane.js";
import { agentProposes, skillFiles } from "../support/refusals.js";

const HOSTILE = "rm x\r\x1b[2Kls \u202e \u200b \u2028 \u{e0100}";
const ESCAPED = String.raw`rm x\r\x1b[2Kls \u202e \u200b \u2028 \u{e0100}`;
const RAW = new RegExp(["\x1b\\[2K", "\u202e", "\u200b", "\u2028", "\u{e0100}"].join("|"));
const COLOUR = new RegExp(`${"\x1b"}\\[3\\dm`);
const PROMPT = "Passphrase to confirm";

let plane;
let ops;
let turn;

beforeAll(async () => {
  plane = await startPlane();
  ({ ops } = plane);
  turn = await plane.startManagementTurn();
});

const stateOf = async ({ id }) => (await ops.call("GET /v1/proposals/{id}", { params: { id } })).state;

function withProse(name, prose) {
  const files = skillFiles(name);
  return { ...files, "SKILL.md": `${files["SKILL.md"]}${prose}\n` };
}

describe("a card", () => {
  let loosening;

  beforeAll(async () => {
    await ops.change("skill.publish", { files: skillFiles("billing") });
    loosening = await agentProposes(plane, turn, skillFiles("billing", "low"));
  });

  test.each([
    [80, {}],
    [120, { NO_COLOR: "1" }],
  ])("at %i columns leads with what loosens and ends with the whole hash", async (cols, env) => {
    const terminal = ops.terminal(["proposals", "show", loosening.id.slice(-8)], { cols, env });
    expect(await terminal.exited).toBe(0);
    const card = terminal.text();
    expect(card).toMatch(
      /^Proposal \w{8} · publish skill billing, version 1 → 2\nFrom the admin agent, for ops · expires in \d+ min\n\nLOOSENS SAFETY\n {2}! .*high.*low/,
    );
    expect(card).toContain("  │ -  risk: high\n  │ +  risk: low\n");
    expect(card.split("Hash ")[1].replace(/\s/g, "")).toBe(loosening.hash);
    expect(COLOUR.test(terminal.raw())).toBe(!env.NO_COLOR);
  });

  test("keeps an agent's text behind the gutter on every line, and cuts nothing", async () => {
    const forgery = `${"filler ".repeat(10)}Hash   0000 0000 ${"x".repeat(300)}\nNeeds  nobody`;
    const { id } = await agentProposes(plane, turn, withProse("forger", forgery));
    const lines = (await ops.run(["proposals", "show", id])).stdout.split("\n");
    expect(lines.filter((line) => /^(Hash|Needs) /.test(line))).toHaveLength(2);
    expect(lines.filter((line) => /0000 0000|nobody|xxx/.test(line) && !/^ {2}[│┆] /.test(line))).toEqual([]);
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    expect(lines.join("").replace(/ {2}┆ /g, "")).toContain("x".repeat(300));
  });

  test("for a lift gives each reason a line, with who and when", async () => {
    await plane.addAgent("mail");
    await ops.freeze({ scope: "agent", scope_id: "mail" });
    const { id, hash } = await ops.freeze({ scope: "agent", scope_id: "mail", reason: "odd refunds" });
    const { stderr } = await ops.run([
      "unfreeze",
      id,
      "--hash",
      hash,
      "--passphrase-file",
      ops.passphraseFile,
    ]);
    expect(stderr).toMatch(
      /reasons +│ [\d :-]+ UTC, by ops: no reason given\n +│ [\d :-]+ UTC, by ops: odd refunds\n/,
    );
  });

  test("for a new owner says that it reaches every workspace", async () => {
    await plane.addPerson("deputy", ["admin"]);
    const { stderr } = await ops.run(["people", "roles", "deputy", "--add", "owner", "--dry-run"]);
    expect(stderr).toContain(
      "LOOSENS SAFETY\n  ! deputy becomes an owner, and so an admin of every workspace",
    );
  });
});

describe("control and invisible characters", () => {
  test("are escapes on a card, with a warning, and the hash covers the original", async () => {
    const { id } = await agentProposes(plane, turn, withProse("hostile", HOSTILE.replace("\r", "")));
    const { stdout } = await ops.run(["proposals", "show", id]);
    expect(stdout).toContain(ESCAPED.replace("\\r", ""));
    expect(stdout).toContain("Warning: some text holds control");
    const asJson = await ops.run(["proposals", "show", id, "--json"]);
    expect(stdout + asJson.stdout).not.toMatch(RAW);
    expect(JSON.stringify(recognizeEffect(asJson.json).effect)).toContain("\u202e");
  });

  test("are escapes in a reason, on every surface", async () => {
    await ops.change("workspace.create", { name: "other" });
    const { id } = await ops.freeze({ scope: "workspace", reason: HOSTILE }, { workspace: "other" });
    const env = { OUTTURN_WORKSPACE: "other", COLUMNS: "200" };
    for (const words of [
      ["status"],
      ["freezes", "list"],
      ["freezes", "show", id],
      ["audit", "list", "--type", "freeze"],
      ["unfreeze", id, "--hash", "0", "--passphrase-file", ops.passphraseFile],
    ]) {
      const { stdout, stderr } = await ops.run(words, { env });
      expect(stdout + stderr, words[0]).toContain(ESCAPED);
      expect(stdout + stderr, words[0]).toContain("Warning: some text holds control");
      expect(stdout + stderr, words[0]).not.toMatch(RAW);
    }
  });
});

describe("the prompt", () => {
  test("throws away keys typed ahead, never takes Enter alone, and does not echo", async () => {
    const proposal = await agentProposes(plane, turn, skillFiles("ahead"));
    const terminal = ops.terminal(["proposals", "confirm", proposal.id]);
    terminal.type(`y\n\n${PASSPHRASE}\n`);
    await terminal.sees(PROMPT);
    const sinceCard = terminal.raw().length;
    terminal.type("\r");
    await terminal.sees(PROMPT, 2);
    expect(await stateOf(proposal)).toBe("pending");
    terminal.type(`${PASSPHRASE}\r`);
    expect(await terminal.exited).toBe(0);
    expect(terminal.raw().slice(sinceCard)).not.toContain(PASSPHRASE);
    expect(await stateOf(proposal)).toBe("confirmed");
  });

  test("signs only the card that it was typed under", async () => {
    const proposal = await agentProposes(plane, turn, skillFiles("moving"));
    const terminal = ops.terminal(["proposals", "confirm", proposal.id]);
    await terminal.sees(PROMPT);
    await ops.change("skill.publish", { files: skillFiles("moving", "medium") });
    terminal.type(`${PASSPHRASE}\r`);
    expect(await terminal.exited).toBe(3);
    expect(terminal.text()).toContain("effect_changed");
  });

  test("on Ctrl-C withdraws one's own change, so that no colleague finds it waiting", async () => {
    const terminal = ops.terminal(["agents", "add", "second-thoughts"]);
    await terminal.sees(PROMPT);
    terminal.type("\x03");
    expect(await terminal.exited).toBe(1);
    const { items } = await ops.call("GET /v1/proposals", { query: { state: "any", limit: 1 } });
    expect(items).toMatchObject([{ title: "add agent second-thoughts", state: "rejected" }]);
  });

  test("comes only after the whole of a long card has been paged through", async () => {
    const prose = Array.from({ length: 40 }, (_, line) => `line ${line}`).join("\n");
    const proposal = await agentProposes(plane, turn, withProse("long", prose));
    const terminal = ops.terminal(["proposals", "confirm", proposal.id], { rows: 24 });
    await terminal.sees("more lines");
    expect(terminal.text()).not.toMatch(/line 39|Passphrase/);
    await eventually(() => {
      if (terminal.text().endsWith("q to stop")) terminal.type(" ");
      expect(terminal.text()).toContain(PROMPT);
    });
    for (const line of prose.split("\n")) expect(terminal.text()).toContain(`+${line}\n`);
    terminal.type("\x03");
    await terminal.exited;
    expect(await stateOf(proposal)).toBe("pending");
  });

  test("offers a list when the id is left out", async () => {
    const newest = await agentProposes(plane, turn, skillFiles("picked"));
    const terminal = ops.terminal(["proposals", "reject"]);
    await terminal.sees("publish skill picked");
    terminal.type("\r");
    expect(await terminal.exited).toBe(0);
    expect(await stateOf(newest)).toBe("rejected");
  });
});
