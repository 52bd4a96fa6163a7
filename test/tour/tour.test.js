import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, outturn, scratchFolder } from "../support/command.js";
import { openTerminal } from "../support/terminal.js";

test("the tour runs the main job with no terminal, and leaves nothing behind", async () => {
  const scratch = scratchFolder();
  const { status, stdout, stderr } = await outturn(["tour"], { env: { TMPDIR: scratch } });

  expect(status, stderr).toBe(0);
  for (const shown of [
    "403 egress_denied",
    "LOOSENS SAFETY",
    "Sealed books",
    "428 approval_required",
    '200 {"charged":true,"signed_in_as":"«redacted»"}',
    "no flag shows it",
    "403 frozen",
    "Lifted the freeze",
    "The audit log verifies",
  ]) {
    expect(stderr).toContain(shown);
  }
  expect(stdout).toContain("outturn init --name");
  expect(readdirSync(scratch)).toEqual([]);
  await expect(fetch(/outturn login (\S+)/.exec(stderr)[1])).rejects.toThrow();
});

function tourAtTerminal() {
  const scratch = scratchFolder();
  const terminal = openTerminal(["tour"], { env: { TMPDIR: scratch }, cols: 120, rows: 1000 });
  const expectNothingLeft = async () => {
    expect(readdirSync(scratch)).toEqual([]);
    await expect(fetch(/outturn login (\S+)/.exec(terminal.text())[1])).rejects.toThrow();
  };
  return { terminal, expectNothingLeft };
}

test("at a terminal the person answers its prompts", async () => {
  const { terminal, expectNothingLeft } = tourAtTerminal();
  for (const [question, answer] of [
    ["Passphrase to confirm", "tour"],
    ["(hidden):", "CANARY"],
    ["Passphrase to approve", "tour"],
    ["Passphrase to vote to lift", "tour"],
  ]) {
    await eventually(() => expect(terminal.text()).toContain(question), 80_000);
    terminal.type(`${answer}\r`);
  }
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toMatch(/Lifted the freeze[\s\S]*The audit log verifies[\s\S]*init --name ops/);
  expect(terminal.raw()).not.toContain("CANARY");
  await expectNothingLeft();
});

test.each([
  ["while a command runs", "oncall$ outturn login"],
  ["at a prompt", "Passphrase to confirm"],
])("Ctrl-C %s stops it, and leaves nothing behind", async (_title, moment) => {
  const { terminal, expectNothingLeft } = tourAtTerminal();
  await eventually(() => expect(terminal.text()).toContain(moment), 80_000);
  terminal.type("\x03");
  expect(await terminal.exited).toBe(1);
  expect(terminal.text()).not.toContain("fault in Outturn");
  await expectNothingLeft();
});
