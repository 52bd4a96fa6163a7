// macOS is not at hand, so this checks only the profile that would be given to it.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { seatbeltCommand } from "../../../src/lib/enforce/sandbox/seatbelt.ts";

test("the profile hides people's files, opens the mounts, and allows only the run's ports", () => {
  const mounts = [
    { access: "write", path: "/Users/ops/app" },
    { access: "read", path: "/Users/ops/app/.vscode" },
    { access: "none", path: "/Users/ops/app/plane" },
  ];
  const line = seatbeltCommand(["true"], mounts, [50_123]).at(-1);
  const words = execFileSync("sh", ["-c", line.replace(/^exec/, "printf '%s\\0'")], {
    encoding: "utf8",
  }).split("\0");
  const profile = words[words.indexOf("-p") + 1].replace(/\s+/g, " ");
  const rulesAbout = (path) =>
    profile.split(/(?=\((?:allow|deny) )/).filter((rule) => rule.includes(`(subpath "${path}")`));
  const starts = (path) => rulesAbout(path).map((rule) => rule.split(" ", 2).join(" "));

  expect(profile).toContain("(deny default");
  expect(starts("/Users")).toContain("(deny file-read*");
  expect(starts("/Users/ops/app")).toEqual(
    expect.arrayContaining(["(allow file-read*", "(allow file-write*"]),
  );
  expect(starts("/Users/ops/app/.vscode")).toContain("(deny file-write*");
  expect(starts("/Users/ops/app/plane").findLast((rule) => rule.endsWith("read*"))).toBe("(deny file-read*");
  expect([...new Set(profile.match(/localhost:[\d*]+|\*:\*/g))]).toEqual(["localhost:50123"]);
});
