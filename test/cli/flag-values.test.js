import { expect, test } from "vitest";
import { startPlane } from "../support/plane.js";

test.each(["-h", "--help", "--", "-v"])("freeze takes %s as its reason, and freezes", async (reason) => {
  const { ops } = await startPlane();
  const { json } = await ops.run(["freeze", "--all", "--reason", reason, "--json"]);
  expect(json).toMatchObject({ scope: "global", state: "active" });
  expect(JSON.stringify(await ops.json(["freezes", "show", json.id]))).toContain(`"${reason}"`);
});

test("a help flag that is no flag's value shows help, and does nothing", async () => {
  const { ops } = await startPlane();
  const { status, stdout } = await ops.run(["freeze", "--reason", "drill", "--all", "-h"]);
  expect([status, stdout.includes("Stop agents now")]).toEqual([0, true]);
  expect((await ops.json(["freezes", "list"])).items).toEqual([]);
});
