import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/command.js";
import { read } from "../support/doc-pages.js";
import { sealCredential } from "../support/egress.js";
import { Reader, TYPED_SECRET } from "../support/guide-reader.js";
import { startPlane } from "../support/plane.js";
import { describeWithPrograms } from "../support/programs.js";
import { skillFiles } from "../support/refusals.js";
import { startUpstream } from "../support/upstream.js";

const addressOf = (plane) => ({
  "https://outturn.example.com": plane.url,
  "SHA256:FINGERPRINT": plane.fingerprint,
});

const itemsOf = async ({ ops }, path, query) => (await ops.call(`GET /v1/${path}`, { query })).items;

test("the runbook comes first, and fits one screen of 80 by 24, above a prompt", () => {
  const [, runbook] = read("docs/guides/freezes.md").split(/^(?=## )/m);
  const lines = runbook.trimEnd().split("\n");
  expect(lines[0]).toBe("## Incident runbook");
  expect(lines.length).toBeLessThan(24);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

describeWithPrograms(["bash", "curl"], "the guides, typed as they are written", () => {
  test("gate your first agent", async () => {
    const plane = await startPlane();
    const { port, close } = await startUpstream();
    await close();
    const reader = new Reader({ ops: plane.ops.home }, () => ({ 8080: port }));
    await reader.follow("docs/guides/first-agent.md").finally(() => reader.type("ops", "kill $!"));

    expect(await itemsOf(plane, "audit", { type: "call.write" })).toHaveLength(1);
    expect(reader.printed).not.toContain(TYPED_SECRET);
  });

  test("prepare for an incident, and follow the runbook", async () => {
    const plane = await startPlane();
    await plane.addAgent("billing");
    await sealCredential(plane, { name: "books", hosts: ["books.example.com"] });
    const machines = { oncall: scratchFolder(), ops: plane.ops.home, anyone: scratchFolder() };
    const reader = new Reader(machines, () => ({
      ...addressOf(plane),
      "=TOKEN": `=${reader.variable("OUTTURN_TOKEN")}`,
    }));
    await reader.follow("docs/guides/freezes.md", "Prepare for on-call");
    expect(await itemsOf(plane, "freezes", { state: "lifted" })).toMatchObject([{ scope: "agent" }]);
    expect(await itemsOf(plane, "freezes", { state: "active" })).toMatchObject([{ scope: "workspace" }]);

    await reader.follow("docs/guides/freezes.md", "Incident runbook");
    expect(await itemsOf(plane, "credentials", { state: "revoked" })).toMatchObject([{ name: "books" }]);
    expect(readFileSync(join(reader.folder, "incident.jsonl"), "utf8")).toContain("odd refunds");
  });

  test("seal secrets and propose changes from CI", async () => {
    const plane = await startPlane();
    const reader = new Reader({ ops: plane.ops.home, job: scratchFolder() });
    const page = "docs/guides/ci.md";
    const giveToJob = () => {
      const values = ["URL", "TOKEN", "SEAL_KEY"].map(
        (name) => `OUTTURN_${name}=${reader.variable(`OUTTURN_${name}`)}`,
      );
      return reader.type("job", `export BOOKS_KEY=${TYPED_SECRET} ${values.join(" ")}`);
    };
    for (const [file, text] of Object.entries(skillFiles("billing"))) reader.save(`billing/${file}`, text);

    await reader.follow(page, "Give the job a token");
    await giveToJob();
    await reader.follow(page, "Seal", "Propose, and confirm", "Let it rotate");
    await giveToJob();
    await reader.follow(page, "Rotate");

    expect(reader.printed).toContain("0 created, 1 rotated");
    expect(await itemsOf(plane, "skills")).toMatchObject([{ name: "billing" }]);
  });

  test("sign on an approval terminal", async () => {
    const plane = await startPlane();
    const reader = new Reader({ networked: plane.ops.home, terminal: scratchFolder() }, () =>
      addressOf(plane),
    );
    const page = "docs/guides/approval-terminal.md";
    await reader.follow(page, "Set it up");
    await plane.ops.vote(await plane.ops.freeze());
    await reader.follow(page, "Sign what is waiting", "Seal a secret there");

    expect(await itemsOf(plane, "freezes", { state: "active" })).toEqual([]);
    expect(await itemsOf(plane, "credentials")).toMatchObject([{ name: "github" }]);
  });
});
