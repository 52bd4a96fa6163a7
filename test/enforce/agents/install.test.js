import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { readSkillFolder } from "../../../src/lib/files/skill-folder.ts";
import { scratchFolder } from "../../support/command.js";
import { startPlane } from "../../support/plane.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
  await plane.ops.signed(["agents", "add", "solo"]);
  await publish("opencode");
});

const publish = (name) => plane.ops.change("skill.publish", { files: readSkillFolder(`builtin:${name}`) });

const edit = async (verb, program, settings, ...more) =>
  (await plane.ops.run(["hook", verb, program, "--agent", "solo", "--settings", settings, "--json", ...more]))
    .json;

function fileWith(text) {
  const file = join(scratchFolder(), "settings");
  if (text) writeFileSync(file, text);
  return file;
}

test("S7 the hook is not installed until a skill governs the program's shell", async () => {
  const file = fileWith();
  expect((await edit("install", "gemini", file)).error.message).toContain("builtin:gemini-cli --writes");
  expect(existsSync(file)).toBe(false);
  await publish("gemini-cli");
  expect((await edit("install", "gemini", file)).changed).toBe(true);
});

test("a hook that is installed again keeps its place among the others", async () => {
  const file = fileWith();
  await edit("install", "gemini", file);
  const settings = JSON.parse(readFileSync(file, "utf8"));
  settings.hooks.BeforeTool.push({ hooks: [{ command: "lint" }] });
  writeFileSync(file, JSON.stringify(settings));
  await edit("install", "gemini", file, "--wait", "0");
  expect(JSON.parse(readFileSync(file, "utf8")).hooks.BeforeTool).toMatchObject([
    { hooks: [{ timeout: 60_000 }] },
    { hooks: [{ command: "lint" }] },
  ]);
});

test.each([
  ["gemini", '{"hooksConfig": {"enabled": false}}', "no hook would run"],
  ["gemini", '{"hooksConfig": {"disabled": ["outturn"]}}', "no hook would run"],
  ["gemini", '// Mine.\n{"a": 1,}', "not valid JSON at line 2"],
  ["opencode", "export const Mine = () => ({});", "not Outturn's plugin"],
])("%s: %j is left alone", async (program, text, cause) => {
  const file = fileWith(text);
  expect((await edit("install", program, file)).error.message).toContain(cause);
  await edit("uninstall", program, file);
  expect(readFileSync(file, "utf8")).toBe(text);
});
