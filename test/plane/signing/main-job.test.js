import { expect, test } from "vitest";
import { billingSkill } from "../../../src/lib/tour/tour.ts";
import { PASSPHRASE } from "../../support/person.js";
import { codeOf, startPlane } from "../../support/plane.js";

test("an agent proposes, a person confirms at a terminal, one freezes and two lift", async () => {
  const plane = await startPlane();
  const { ops } = plane;
  const oncall = await plane.addPerson("oncall", ["lifter"]);
  const turn = await plane.startManagementTurn();
  const body = { files: billingSkill("books.example.com", "high") };
  const { proposal } = (await plane.manage(turn, "skills", { method: "POST", body })).json;

  const terminal = ops.terminal(["proposals", "confirm", proposal.id]);
  await terminal.sees("Passphrase to confirm");
  terminal.type(`${PASSPHRASE}\r`);
  expect(await terminal.exited).toBe(0);
  expect(await ops.json(["skills", "show", "billing"])).toMatchObject({ version: 1 });

  const agent = await plane.addAgent("mail");
  const freeze = await oncall.json(["freeze", "--all"]);
  expect(await codeOf(plane.startTurn(agent))).toBe("frozen");
  expect(await oncall.vote(freeze)).toMatchObject({ state: "active", remaining_approvals: 1 });
  expect(await ops.signed(["unfreeze", freeze.id, "--hash", freeze.hash])).toMatchObject({ state: "lifted" });
  expect(await codeOf(plane.startTurn(agent))).toBe("allowed");
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});
