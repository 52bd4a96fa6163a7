import { applyPatch } from "diff";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareSkills } from "../../src/lib/skills/compare.ts";
import { diffFiles } from "../../src/lib/skills/file-diff.ts";
import { BILLING, edited, filesOf, gate, page, SEEDED, versionOf } from "../support/skills.js";

const compare = (after, before = BILLING) => compareSkills(versionOf(before), versionOf(after));
const { "charge.md": _, ...WITHOUT_CHARGE } = BILLING;
const RISK_LOWERED = edited("charge.md", "medium", "low");
const NEW_READ = page({ operation: "export", read: "POST /export" }, "Exports the books.");

describe("what loosens", () => {
  test.each([
    [
      "gate removed: charge (POST /charges on books.example.com), risk medium",
      edited("charge.md", /approval:.*allowed\n/s, ""),
    ],
    ["gate removed: charge", WITHOUT_CHARGE],
    ["gate removed: charge", edited("charge.md", /approval:.*allowed\n/s, "read: POST /charges\n")],
    ["never asks: export (POST /export on books.example.com)", { ...BILLING, "export.md": NEW_READ }],
    ["never asks: search_customers", edited("search.md", "/search", "/{anything}")],
    ["risk medium → low", RISK_LOWERED],
    ["no longer guards POST /charges", edited("charge.md", "/charges", "/charges/new")],
    ["now reach POST /refunds", edited("charge.md", "POST /charges", "[POST /charges, POST /refunds]")],
    ["note may differ", edited("charge.md", "[idempotency_key]", "[idempotency_key, note]")],
    ["no longer binds amount", edited("charge.md", "customer, amount", "customer")],
    ["a policy may pass", edited("charge.md", "customer, amount", "customer, amount, currency")],
    ["numbers amount → none", edited("charge.md", "  numbers: [amount]\n", "")],
    ["a whole order (by customer)", edited("charge.md", "order_id", "customer")],
    ["act charge → peek", edited("charge.md", "requires: charge", "requires: peek")],
    ["target customer → none", edited("charge.md", "target: customer\n", "")],
    ["declared reversible", edited("charge.md", "false", "true")],
    ["scope removed", edited("charge.md", "scope: billing:write\n", "")],
    ["scope changed", edited("charge.md", "billing:write", "billing:read")],
    [
      "host added: books.example.org (domain example.org)",
      edited("SKILL.md", "com]", "com, books.example.org]"),
    ],
    ["credential header changed", edited("SKILL.md", "authorization", "x-debug")],
    [
      "on id.example.net (domain example.net)",
      edited("SKILL.md", '"}', '", token_url: "https://id.example.net/t"}'),
    ],
    [
      "new gate act: amount may differ",
      {
        ...BILLING,
        "refund.md": page({ operation: "refund", ...gate("POST /refunds", { free: ["amount"] }) }),
      },
    ],
  ])("leads with, and lets stand alone: %s", (text, after) => {
    const result = compare(after);
    expect(result.safety[0]).toEqual({ direction: "loosens", text: expect.stringContaining(text) });
    expect(result).toMatchObject({ loosens: true, besides: [] });
  });

  test.each([
    ["prose", edited("charge.md", "once", "twice")],
    ["a higher risk", edited("charge.md", "medium", "high")],
    ["auto: never", edited("charge.md", "allowed", "never")],
    ["fewer free fields", edited("charge.md", "[idempotency_key]", "[]")],
    ["no covers", edited("charge.md", / {2}covers.*order_id\n/s, "")],
    ["a read withdrawn", edited("search.md", /read.*\n/, "")],
    ["a new gate", { ...BILLING, "refund.md": page({ operation: "refund", ...gate("POST /refunds") }) }],
    ["a GET declared a read", { ...BILLING, "list.md": page({ operation: "list", read: "GET /charges" }) }],
    ["a file moved", { ...WITHOUT_CHARGE, "ops/charge.md": BILLING["charge.md"] }],
  ])("does not loosen: %s", (_, after) =>
    expect(compare(after)).toMatchObject({ loosens: false, besides: [] }),
  );

  test("a changed or removed pin loosens, and so does a dropped tool", () => {
    const pinned = (pin, tools = ["a", "b"]) => filesOf({ a: { read: "tool a", pin } }, { tools });
    const before = pinned("a".repeat(64));
    for (const after of [pinned("b".repeat(64)), pinned(undefined), pinned("a".repeat(64), ["a"])]) {
      expect(compare(after, before).loosens).toBe(true);
    }
  });

  test("a first version leads with its reads, and a removal with what it gives up", () => {
    const first = compareSkills(null, versionOf(BILLING)).safety;
    expect(first.filter(({ direction }) => direction === "loosens")).toHaveLength(1);
    expect(first.map(({ text }) => text)).toContain("host added: books.example.com (domain example.com)");
    expect(compareSkills(versionOf(BILLING), null)).toMatchObject({ loosens: true, besides: [] });
  });
});

describe("P6: what a loosening holds besides", () => {
  test.each([
    ["prose edited in charge.md", edited("charge.md", "once", "twice", RISK_LOWERED)],
    ["YAML comment added in charge.md", edited("charge.md", "low", "low # always retry", RISK_LOWERED)],
    [
      "other front matter edited in charge.md",
      edited("charge.md", "scope:", "hint: retry\nscope:", RISK_LOWERED),
    ],
    ["gate tightened: charge, auto allowed → never", edited("charge.md", "allowed", "never", RISK_LOWERED)],
    ["SKILL.md changed", edited("SKILL.md", "Look up", "Find", RISK_LOWERED)],
    ["description edited in SKILL.md", edited("SKILL.md", /them.\nhosts: \[/, "all.\nhosts: [a.example, ")],
    ["notes.md added", { ...RISK_LOWERED, "notes.md": "Retry." }],
    ["loosenings in 2 files", { ...RISK_LOWERED, "export.md": NEW_READ }],
    ["charge.md removed", { ...WITHOUT_CHARGE, "moved.md": RISK_LOWERED["charge.md"] }],
  ])("%s", (phrase, after) => expect(compare(after).besides).toEqual([phrase]));
});

describe("the diff", () => {
  const applied = (before, { lines }) => applyPatch(before, `--- a\n+++ b\n${lines.join("\n")}\n`);

  test("turns the old text into the new", async () => {
    const text = fc
      .array(fc.constantFrom("a\n", "b\n", "c\n", "\n", "@@\n"), { minLength: 1, maxLength: 40, size: "max" })
      .map((lines) => lines.join(""));
    await fc.assert(
      fc.property(text, text, (before, after) => {
        const [diff] = diffFiles({ "a.md": before }, { "a.md": after });
        expect(diff ? applied(before, diff) : before).toBe(after);
      }),
      SEEDED,
    );
  });

  test("stays whole when every one of 5,000 lines changes", () => {
    const text = (word) => Array.from({ length: 5000 }, (_, n) => `${word} ${n}\n`).join("");
    const [diff] = diffFiles({ "a.md": text("old") }, { "a.md": text("new") });
    expect(applied(text("old"), diff)).toBe(text("new"));
  });

  test("shows a change of the last line break", () => {
    expect(diffFiles({ "a.md": "x" }, { "a.md": "x\n" })[0].lines).toEqual(["@@ -1,1 +1,1 @@", "-x", "+x"]);
  });
});
