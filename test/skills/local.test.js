import { expect, test } from "vitest";
import { compareSkills } from "../../src/lib/skills/compare.ts";
import { classifyTool } from "../../src/lib/skills/match.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { filesOf, gate, refusalOf, versionOf } from "../support/skills.js";

const HEADER = { hosts: ["books.example.com"], tools: ["Bash", "Write"] };
const skillWith = (operations) => filesOf(operations, HEADER);

test.each([
  ["local is for tools", { local: true, ...gate("POST /charges") }],
  ["local is for tools", { local: true, read: "tool Write" }],
  ["must be true or false", { local: "yes", ...gate("tool Write") }],
  ["did you mean local", { locale: true, ...gate("tool Write") }],
  ["would make every command a read", { read: "shell ..." }],
  ["has a number beside <n>", { read: "shell seq 1<n>" }],
])("a skill is refused: %s", (problem, operation) =>
  expect(refusalOf(() => parseSkill(skillWith({ operation }))).message).toContain(problem),
);

test("declaring a tool local loosens, in a first version too, and so does widening a local gate", () => {
  const version = (local, matches = "tool Write") =>
    versionOf(skillWith({ edit: { local, ...gate(matches, { auto: "never" }) } }));
  const loosenings = (before, after) =>
    compareSkills(before, after).safety.flatMap(({ direction, text }) =>
      direction === "loosens" ? text : [],
    );
  const declared = ["declared local, so never asks in a sandbox: edit (tool Write)"];
  expect(loosenings(undefined, version(true))).toEqual(declared);
  expect(loosenings(version(false), version(true))).toEqual(declared);
  expect(loosenings(version(true), version(true, ["tool Write", "shell ..."]))).toEqual([
    "gate loosened: act, never asks in a sandbox about shell ... on Bash",
  ]);
  expect(loosenings(version(true), version(false))).toEqual([]);
});

test.each([
  ["git status | head -3", "read", "read"],
  ["head -3x", "other", "write"],
  ["head '-<n>'", "other", "write"],
  ["make $(id)", "other", "write"],
  ["git push origin", "push", "push"],
  ["git push --force", "other", "write"],
  ["git push origin && make", "other push", "write"],
  ["git status && git push origin", "other push", "write"],
])("%s is %s with a gate on any other command, and %s without", (command, withGate, without) => {
  const operations = {
    look: { read: ["shell git status", "shell head [-<n>]"] },
    push: gate("shell git push ..."),
  };
  const outcomes = [{ ...operations, other: gate("shell ...") }, operations].map((each) => {
    const { kind, gates } = classifyTool(parseSkill(skillWith(each)), "Bash", { command });
    return (
      gates
        .map(({ operation }) => operation.name)
        .sort()
        .join(" ") || kind
    );
  });
  expect(outcomes).toEqual([withGate, without]);
});
