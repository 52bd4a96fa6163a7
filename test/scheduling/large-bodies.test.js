import { beforeAll, expect, test } from "vitest";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

const FIELDS = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`k${index}`, 1]));

test.each([
  ["call", (books, amount) => books.post("/charges", { ...FIELDS, amount })],
  ["tool call", (books, amount) => books.tool("charge", { ...FIELDS, amount })],
])("a freeze overtakes a queue of large bodies, each a %s", async (_, send) => {
  const books = await addGatedService(plane);
  const codes = [1, 2, 3, 4, 5, 6, 7, 8].map((amount) => codeOf(send(books, amount)));
  expect(await Promise.race(codes)).toBe("approval_required");
  await plane.ops.freeze({ scope: "agent", scope_id: books.agent.name });
  const overtaken = (await Promise.all(codes)).filter((code) => code === "frozen");
  expect(overtaken.length).toBeGreaterThanOrEqual(5);
});
