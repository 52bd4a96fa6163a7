import { beforeAll, expect, test } from "vitest";
import { compareSkills } from "../../src/lib/skills/compare.ts";
import { normalizeSkillFiles } from "../../src/lib/skills/normalize.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { largeSkill } from "../support/large-inputs.js";
import { startPlane } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startPlane();
});

const version = (files) => ({ files: normalizeSkillFiles(files), skill: parseSkill(files) });

test("a large skill's card is what the rules give, and it publishes once", async () => {
  const [first, second] = [largeSkill("wide", 120), largeSkill("wide", 121, "Changed")];
  await plane.ops.change("skill.publish", { files: first });
  const proposal = await plane.ops.propose("skill.publish", { files: second });
  const { safety, diff } = compareSkills(version(first), version(second));
  expect(proposal.effect).toMatchObject({ safety, diff });
  expect((await plane.ops.confirm(proposal)).result).toEqual({ name: "wide", version: 2, writes: "off" });
  const { items } = await plane.ops.call("GET /v1/audit", { query: { type: "proposal.created" } });
  expect(items).toHaveLength(2);
});

test("a large skill's mistake is named", async () => {
  const files = { ...largeSkill("broken", 120), "odd.md": "---\noperation: odd\nreed: GET /\n---\n" };
  await expect(plane.ops.propose("skill.publish", { files })).rejects.toMatchObject({
    code: "invalid_input",
    message: expect.stringContaining("odd.md"),
  });
});

test("a folder may hold more large skills than the plane remembers", async () => {
  const skills = ["a", "b", "c"].map((name) => ({ name, files: largeSkill(name, 120), writes: false }));
  const config = { agents: [], skills, egress: [], policies: [] };
  expect((await plane.ops.change("config.apply", { config, prune: false })).changes).toHaveLength(3);
});

test("a freeze that comes while an agent's skill is being read stops its proposal", async () => {
  const turn = await plane.startManagementTurn();
  const write = plane.store.write.bind(plane.store);
  let freeze;
  // The freeze is sent when the request first lets go of the lock with its work not done.
  plane.store.write = (work) =>
    write((tx) =>
      work(tx).catch((error) => {
        freeze ??= plane.ops.freeze();
        throw error;
      }),
    );
  const reply = await plane.manage(turn, "skills", {
    method: "POST",
    body: { files: largeSkill("late", 1000) },
  });
  expect(freeze).toBeDefined();
  await freeze;
  expect(reply.json.code).toBe("frozen");
});
