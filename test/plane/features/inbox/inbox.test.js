import { expect, test } from "vitest";
import { asked, deny } from "../../../support/gates.js";
import { calls, says, startPlaneWithModel } from "../../../support/model-server.js";
import { PASSPHRASE } from "../../../support/person.js";
import { addPolicedService } from "../../../support/policies.js";

test("an action item that is opened leads to a policy's card, and its words never pass for the person's", async () => {
  const { plane, model, ops } = await startPlaneWithModel();
  const books = await addPolicedService(plane);
  await deny(ops, await asked(books.charge(7)));
  const body = { title: "Small charges always get a yes" };
  const { id } = (await plane.gateway("/action-items", { method: "POST", token: books.agent.key, body }))
    .json;
  const rule = books.policy({ when: [{ field: "amount", op: "<=", value: 50 }] });
  model.script(
    calls(["get_action_items_by_id", { id }]),
    calls(["post_policies", rule]),
    says("I proposed it."),
  );

  const terminal = ops.terminal(["inbox", "open", id], { cols: 200 });
  await terminal.sees("Passphrase to confirm");
  expect(terminal.text()).toMatch(
    /│ Small charges.*│ if amount is at most 50\..*1 of those that pass was declined/s,
  );
  terminal.type(`${PASSPHRASE}\r`);
  expect(await terminal.exited).toBe(0);

  expect(JSON.stringify(model.requests()[0].messages)).not.toContain(body.title);
  expect(JSON.parse(model.results()[0])).toMatchObject({ ...body, state: "opened", handled_by: "ops" });
  expect((await books.show()).state).toBe("trial");
});
