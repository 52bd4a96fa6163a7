import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { normalizeSkillFiles } from "../../src/lib/skills/normalize.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { BILLING, edited, filesOf, gate, refusalOf, SEEDED } from "../support/skills.js";

const problemsOf = (files) => refusalOf(() => parseSkill(files))?.message ?? "";

describe("normalizing", () => {
  test("files from any editor get one spelling", () => {
    const files = normalizeSkillFiles({ "z.md": "a\r\r\nb", "Skill.MD": "\uFEFF\uFEFFx\r\n" });
    expect(Object.entries(files)).toEqual([
      ["SKILL.md", "x\n"],
      ["z.md", "a\n\nb"],
    ]);
    expect(normalizeSkillFiles(files)).toEqual(files);
  });

  test.each([
    "../a.md",
    "/a.md",
    "a//b.md",
    "a\\b.md",
    ".git/a.md",
    "a.txt",
    "__proto__",
    "a\u001b.md",
    "C:/a.md",
  ])("refuses the path %j", (path) =>
    expect(refusalOf(() => normalizeSkillFiles({ [path]: "" })).code).toBe("invalid_input"),
  );

  test.each([
    ["two spellings of a name", { "SKILL.md": "", "skill.md": "" }, "invalid_input"],
    ["binary", { "a.md": "\0" }, "invalid_input"],
    ["half a character", { "a.md": "\ud800" }, "invalid_input"],
    [
      "too many files",
      Object.fromEntries(Array.from({ length: 2001 }, (_, n) => [`${n}.md`, ""])),
      "too_large",
    ],
    ["too many bytes", { "a.md": "é".repeat(8 * 1024 * 1024 + 1) }, "too_large"],
  ])("refuses %s", (_, files, code) => expect(refusalOf(() => normalizeSkillFiles(files)).code).toBe(code));
});

describe("parsing", () => {
  test("gives plain JSON", () => {
    const skill = parseSkill(BILLING);
    expect(JSON.parse(JSON.stringify(skill))).toStrictEqual(skill);
    expect(skill.credential).toEqual({ header: "authorization", prefix: "Bearer " });
    expect(skill.operations[0]).toMatchObject({
      name: "create_charge",
      scope: "billing:write",
      gate: {
        requires: "charge",
        matches: [{ kind: "http", method: "POST", path: "/charges" }],
        risk: "medium",
      },
    });
  });

  test("a bare gate is high risk and concedes nothing", () => {
    expect(parseSkill(filesOf({ a: gate("POST /a") })).operations[0]).toMatchObject({
      reversible: false,
      gate: { risk: "high", free: [], covers: null },
    });
  });

  test("hosts get their one spelling", () => {
    const skill = parseSkill(
      filesOf({}, { hosts: ["API.Example.com.", "api.example.com", "bücher.example"] }),
    );
    expect(skill.hosts).toEqual(["api.example.com", "xn--bcher-kva.example"]);
  });

  test.each([
    ["blank lines first", /^/, "\n \n"],
    ["spaces after the dashes", /---\n/g, "--- \t\n"],
    ["harmless keys", "scope:", "license: MIT\nmetadata: {version: 2}\nallowed-tools: Read\nscope:"],
    ["an example in a fence", "Charge a", "```\napproval:\n```\nCharge a"],
  ])("tolerates %s", (_, from, to) =>
    expect(parseSkill(edited("charge.md", from, to))).toEqual(parseSkill(BILLING)),
  );

  test.each([
    ["approval:", "aproval:", "charge.md:6: aproval is not a known key; did you mean approval?"],
    ["approval:", "Approval:", "did you mean approval?"],
    ["approval:", "guard:", "looks like a gate"],
    ["scope:", "reads: POST /a\nscope:", "did you mean read?"],
    ["scope:", "hosts: [a.example]\nscope:", "move it to SKILL.md"],
    ["  auto:", "auto:", "charge.md:15: auto has no effect here; indent it"],
    ["  risk:", "  rsik:", "charge.md:14: approval.rsik is not a known key"],
    ["  risk:", "  __proto__:", "approval.__proto__ is not a known key"],
    [/approval:.*allowed/s, "approval: true", "approval must be a mapping"],
    [/approval:.*allowed/s, "approval:", "approval must be a mapping"],
    ["  matches: POST /charges\n", "", "approval.matches is missing"],
    ["POST /charges", "[]", "guards nothing"],
    ["POST /charges", "PSOT /charges", "is not a pattern"],
    ["POST /charges", "POST /charges/*", "not plain"],
    ["POST /charges", "POST /charges/:id", "write a parameter as {id}"],
    ["POST /charges", "POST /{a...}/b/{c...}", "use it once"],
    ["POST /charges", "POST /{a...}.json", "as a whole segment"],
    ["POST /charges", "tool charge", "add to tools"],
    ["POST /charges", "shell git push", "add to shell_tools"],
    ["requires: charge", 'requires: "a\\e[2J"', "approval.requires must be a name"],
    ["[idempotency_key]", "[amount]", "lists amount"],
    ["  covers: order\n", "", "give both or neither"],
    ["risk: medium", "risk: medium\n  risk: low", 'charge.md:15: the key "risk" is repeated'],
    ["scope:", "a: &a [x, x]\nb: [*a, *a]\nscope:", "aliases"],
    ["scope:", `pin: "${"a".repeat(64)}"\nscope:`, "exactly one tool"],
    ["create_charge", "search_customers", "is also in charge.md"],
    ["allowed\n---", "allowed", "never closed"],
    ["scope:", `${Array.from({ length: 32 }, (_, n) => `k${n}: 1\n`).join("")}scope:`, "over 32 keys"],
    [/^---/, "# Charging\n---", "would be read as prose"],
    [/^---/, "----", "would be read as prose"],
    [/---/g, "```", "would be read as prose"],
    ["approval:", "---\napproval:", "charge.md:7: this looks like front matter"],
    ["approval:", "...\napproval:", "correct the YAML"],
    ["scope:", `a: ${"[".repeat(20_000)}\nscope:`, "charge.md:"],
  ])("reports a slip at %s (%#)", (from, to, problem) => {
    expect(problemsOf(edited("charge.md", from, to))).toContain(problem);
  });

  test.each(["outturn-manage", "Outturn-Manage.", "a.example:443", "*.example.com", "https://a.example"])(
    "refuses the host %s",
    (host) => expect(problemsOf(filesOf({}, { hosts: [host] }))).toContain("SKILL.md:4: hosts"),
  );

  test("lists problems across files, up to a bound", () => {
    const operations = Object.fromEntries(
      Array.from({ length: 30 }, (_, n) => [`op${n}`, { read: "nonsense" }]),
    );
    expect(problemsOf(filesOf(operations))).toMatch(/^The skill has 30 problems:(\n.+){20}\nand 10 more$/);
    expect(problemsOf({})).toContain("SKILL.md:1: the file is missing");
  });

  test("a few stray keystrokes give an inert refusal or leave the gate standing", async () => {
    const noise = fc.string({
      unit: fc.constantFrom(..."-:\n \t[]{}&*!|>'\"%ax\u001b\u202e\u2028"),
      maxLength: 2,
    });
    const slip = fc.tuple(fc.nat(BILLING["charge.md"].length), fc.nat(2), noise);
    await fc.assert(
      fc.property(fc.array(slip, { minLength: 1, maxLength: 2 }), (slips) => {
        const text = slips.reduce(
          (so, [at, cut, put]) => so.slice(0, at) + put + so.slice(at + cut),
          BILLING["charge.md"],
        );
        const files = { ...BILLING, "charge.md": text };
        const problems = problemsOf(files);
        if (problems === "") expect(parseSkill(files).operations[0].gate).not.toBeNull();
        else expect(problems).toMatch(/^[ -~\n]+$/);
      }),
      { ...SEEDED, numRuns: 1500 },
    );
  });
});
