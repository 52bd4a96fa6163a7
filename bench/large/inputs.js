import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { largeOpenApi, largeSkill } from "../../test/support/large-inputs.js";
import { timeCommand, timeToolResult } from "../wide/commands.js";
import { POLICY } from "../wide/scene.js";

const MiB = 2 ** 20;

const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Each gives the arguments of a gated call of about `bytes`, and of no more values than one may hold. */
const BODIES = {
  "one string": (bytes) => ({ text: "A line of a note. ".repeat(bytes / 18) }),
  "49,000 keys": (bytes) =>
    Object.fromEntries(numbered(49_000, (index) => [`Key_${index}`, "v".repeat(bytes / 49_000 - 16)])),
  "escapes and accents": (bytes) => ({ text: '"é→\\\n'.repeat(bytes / 11) }),
};

/** Takes each large input through a plane. `during(label, request)` is given every request of it. */
export function largeInputs(plane, during) {
  async function change(label, kind, request) {
    const { proposal } = await during(label, () => plane.api("/v1/proposals", { kind, request }));
    await during(label, () => plane.api(`/v1/proposals/${proposal.id}?to_sign=true`));
    const yes = await plane.decide(proposal, "confirm");
    await during(label, () => plane.api(`/v1/proposals/${proposal.id}/confirm`, yes));
  }

  const folder = (parts) => ({ config: { agents: [], skills: [], egress: [], policies: [], ...parts } });

  async function gated(label, given) {
    const call = { tool: "books_note", arguments: given };
    const check = () => plane.asAgent("/turn/check", call);
    const { approval } = await during(label, check);
    const card = await during(label, () => plane.api(`/v1/approvals/${approval}?to_sign=true`));
    const yes = await plane.decide(card, "approve");
    await during(label, () => plane.api(`/v1/approvals/${approval}/approve`, yes));
    if (!(await during(label, check)).allowed) throw new Error(`${label} was not allowed`);
  }

  return {
    async skill() {
      await change("publishing a 2,000-file skill", "skill.publish", { files: largeSkill("pages", 2000) });
      const files = largeSkill("pages", 2000, "Changed");
      await change("a card with 8,000 changed lines", "skill.publish", { files });
      await during("reading that skill", () => plane.api("/v1/skills/pages"));
    },
    async openapi() {
      writeFileSync(join(plane.home, "api.json"), JSON.stringify(largeOpenApi(999)));
      const label = "a 10 MB OpenAPI document, published";
      await timeCommand(plane, ["skills", "import", "openapi", "api.json", "--name", "api", "--out", "api"]);
      await during(label, () => plane.signed(["skills", "publish", "./api"]));
    },
    result: () => during("a 5 MiB tool result", () => timeToolResult(plane, [1])),
    async apply() {
      const agents = numbered(150, (index) => ({ name: `many-${index}`, scopes: [] }));
      const egress = agents.map(({ name }) => ({
        agent: name,
        host: "books.test",
        port: 443,
        credentials: [],
      }));
      await change("apply, 300 changes", "config.apply", folder({ agents, egress }));
    },
    async policies() {
      const policy = (index) => ({ rule: { ...POLICY, name: `policy-${index}` }, enabled: false });
      for (const count of [250, 499])
        await change(
          "apply, up to 499 policies",
          "config.apply",
          folder({ policies: numbered(count, policy) }),
        );
      const call = { tool: "books_charge", arguments: { customer: "cus_2", amount: 7 } };
      await during("a write that 500 policies try", () => plane.asAgent("/turn/check", call));
    },
    async credentials() {
      const names = numbered(10_000, (index) => `SECRET_${index}`);
      const write = (file, lineOf) => writeFileSync(join(plane.home, file), names.map(lineOf).join("\n"));
      write("many.env", (name) => `${name}=the-secret-of-${name}`);
      write("many.yaml", (name) => `${name}: {hosts: [books.test], revision: 1}`);
      await during("importing 10,000 credentials", () =>
        plane.json(["credentials", "import", "many.env", "--bindings", "many.yaml"]),
      );
    },
    async bodies() {
      for (const [shape, make] of Object.entries(BODIES))
        await gated(`a gated call of 8 MiB: ${shape}`, make(8 * MiB - 4096));
    },
  };
}
