import { beforeAll, describe, expect, test } from "vitest";
import { readSkillFolder } from "../../src/lib/files/skill-folder.ts";
import { startEgressPlane } from "../support/egress.js";
import { approve, asked } from "../support/gates.js";
import { allowRisk, fateOf } from "../support/policies.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

/** A starter skill as it ships, except that it governs a mock on loopback. */
async function serve(name) {
  const service = await plane.addService();
  const files = readSkillFolder(`builtin:${name}`);
  files["SKILL.md"] = files["SKILL.md"].replace(/^hosts: .*/m, `hosts: [${service.host}]`);
  await plane.ops.change("skill.publish", { files, turn_writes_on: true });
  return Object.assign(service, {
    post: (path, body, headers) =>
      service.call(path, {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "content-type": "application/json", ...headers },
      }),
  });
}

describe("a policy on the github skill", () => {
  let github;
  const openIssue = (headers) => github.post("/repos/octo/site/issues", { title: "Typo" }, headers);

  beforeAll(async () => {
    github = await serve("github");
    await allowRisk(plane, "low");
    await plane.ops.change("policy.create", {
      name: "issues",
      select: { skill: "github", act: "open_issue" },
      when: [{ field: "owner", op: "in", value: ["octo"] }],
      caps: { per_turn: 100, per_day: 100 },
    });
    await plane.ops.change("policy.enable", { name: "issues" });
  });

  test.each([
    {
      accept: "application/vnd.github.merge-info-preview+json, application/vnd.github.nebula-preview",
      "content-type": "application/json; charset=utf-8",
      "time-zone": "America/Argentina/Buenos_Aires",
      "x-github-api-version": "2022-11-28",
    },
    { accept: "application/vnd.github.v3+json", "accept-language": "de-CH, en;q=0.8" },
    { "stripe-version": "2025-03-31.basil", "x-stripe-client-user-agent": "{}" },
    { "anthropic-version": "2023-06-01", "x-stainless-retry-count": "0" },
    { "api-version": "2.1", "cache-control": "no-cache" },
  ])("passes a call with %j", async (headers) => {
    expect(await fateOf(openIssue(headers))).toBe("passes");
    expect(github.upstream.calls.at(-1).headers).toMatchObject(headers);
  });

  test.each([
    { "stripe-account": "acct_1" },
    { "openai-organization": "org-1" },
    { "if-match": '"abc"' },
    { "anthropic-beta": "mcp-client-2025-04-04" },
    { "stripe-version": "2025-03-31.basil; feature_beta=v3" },
    { "x-contentful-version": "7" },
    { "time-zone": "anything at all" },
  ])("leaves a call with %j to a person", async (headers) => {
    expect(await fateOf(openIssue(headers))).toBe("asks");
  });

  test("does not pass a write to a repository's id that claims an owner", async () => {
    expect(await fateOf(github.post("/repositories/7/issues?owner=octo", { title: "Typo" }))).toBe("asks");
  });

  test("an approval is still bound to the API version", async () => {
    const send = (version) =>
      github.post("/repos/other/site/issues", { title: "Typo" }, { "x-github-api-version": version });
    await approve(plane.ops, await asked(send("2022-11-28")));
    expect(await fateOf(send("2026-03-10"))).toBe("asks");
    expect(await fateOf(send("2022-11-28"))).toBe("passes");
  });
});
