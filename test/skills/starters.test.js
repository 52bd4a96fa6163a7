import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { classifyTool } from "../../src/lib/skills/match.ts";
import { conflictBetween } from "../../src/lib/skills/overlap.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { outcomeOf } from "../support/skills.js";

function starter(name) {
  const folder = join(import.meta.dirname, "../../skills", name);
  const files = readdirSync(folder).map((file) => [file, readFileSync(join(folder, file), "utf8")]);
  return parseSkill(Object.fromEntries(files));
}

test.each([
  ["openai", "POST /v1/chat/completions", "read"],
  ["openai", "POST /v1/files", "write"],
  ["anthropic", "POST /v1/messages?beta=true", "read"],
  ["anthropic", "POST /v1/messages/batches", "write"],
  ["github", "GET /octo/site.git/info/refs?service=git-upload-pack", "read"],
  ["github", "POST /octo/site.git/git-upload-pack", "read"],
  ["github", "POST /octo/site.git/git-receive-pack", "git_push"],
  ["github", "POST /graphql", "graphql"],
  ["github", "DELETE /repos/octo/site.js", "delete_repository"],
  ["github", "PUT /repos/octo/site/contents/.github/workflows/ci.yml", "change_file"],
  ["github", "PUT /repos/octo/site/contents/docs%2Fa.md", "change_file"],
  ["github", "DELETE /repos/octo/site/branches/release/1/protection", "change_protection"],
  ["github", "PUT /repos/octo/site/pulls/7/merge-async", "merge"],
  ["github", "POST /repos/octo/site/releases/7/assets?name=a.zip", "upload_release_asset"],
  ["github", "PUT /orgs/octo/dependabot/secrets/KEY", "change_secret"],
  ["github", "GET /repos/octo/site/dependency-graph/sbom/generate-report", "start_job"],
  ["github", "GET /repos/octo/site/dependency-graph/sbom", "read"],
  ["github", "GET /repositories/7/issues?page=2", "read"],
  ["github", "POST /markdown", "read"],
  ["github", "PUT /user/starred/octo/site", "write"],
  ["gemini", "POST /v1beta/models/gemini-3.1-pro:streamGenerateContent?alt=sse", "read"],
  ["gemini", "POST /v1beta/models/gemini-3.1-pro:batchGenerateContent", "write"],
  ["gemini", "POST /upload/v1beta/files", "write"],
  ["claude-sign-in", "POST /v1/oauth/token", "read"],
  ["chatgpt-sign-in", "POST /backend-api/codex/responses", "read"],
  ["chatgpt-sign-in", "POST /backend-api/conversation", "write"],
  ["google-sign-in", "POST /v1internal:streamGenerateContent?alt=sse", "read"],
  ["google-sign-in", "POST /v1internal:setCodeAssistGlobalUserSetting", "write"],
  ["npm", "GET /@types%2fnode", "read"],
  ["npm", "GET /@types/node/-/node-26.0.0.tgz", "read"],
  ["npm", "POST /-/npm/v1/security/advisories/bulk", "read"],
  ["npm", "POST /-/npm/v1/security/audits/quick", "read"],
  ["npm", "PUT /left-pad", "write"],
  ["npm", "POST /-/v1/login", "write"],
  ["pypi", "GET /simple/requests/", "read"],
  ["pypi", "POST /legacy/", "write"],
  ["crates", "GET /crates/toml/0.9.8+spec-1.1.0/download", "read"],
  ["crates", "PUT /api/v1/crates/new", "write"],
])("%s: %s is %s", (name, call, outcome) => expect(outcomeOf(starter(name), call)).toBe(outcome));

test("github: every gated route of a repository is also gated under its id", () => {
  const skill = starter("github");
  const routes = skill.operations.flatMap(({ name, gate }) =>
    (gate?.matches ?? [])
      .filter(({ path }) => path.startsWith("/repos/"))
      .map((route) => ({ name, ...route })),
  );
  expect(routes).not.toEqual([]);
  for (const { name, method, path } of routes) {
    const alias = path.replace("/repos/{owner}", "/repositories").replace(/\{.*?\}/g, "7");
    expect(outcomeOf(skill, `${method} ${alias}`).split(" ").sort()).toEqual(
      [name, "repository_by_id"].sort(),
    );
  }
});

test.each([
  ["git diff --stat HEAD~1 -- src", "read"],
  ["find . -name '*.ts' -type f", "read"],
  ["git diff --output=a", "write"],
  ["git branch new", "write"],
  ["git remote add a b", "write"],
  ["find . -delete", "write"],
  ["find . -exec rm '{}' +", "write"],
  ["rg --pre sh a", "write"],
])("claude-code: %s is a %s", (command, kind) => {
  expect(classifyTool(starter("claude-code"), "Bash", { command }).kind).toBe(kind);
});

test("all of the starter skills can be published side by side", () => {
  const skills = readdirSync(join(import.meta.dirname, "../../skills")).map(starter);
  const conflicts = skills.flatMap((one, at) =>
    skills.slice(0, at).map((other) => conflictBetween(one, other)),
  );
  expect(conflicts.filter(Boolean)).toEqual([]);
});

// A skill cannot include another, so these are copies.
test.each([
  ...["codex", "gemini-cli", "opencode"].flatMap((name) => [
    [name, "claude-code", "inspect_files", "reads"],
    [name, "claude-code", "inspect_git", "reads"],
  ]),
  ["chatgpt-sign-in", "openai", "create_response", "unless"],
])("%s agrees with %s on %s", (copy, original, operation, field) => {
  const listIn = (name) => starter(name).operations.find((each) => each.name === operation)[field];
  expect(listIn(original).length).toBeGreaterThan(0);
  expect(listIn(copy)).toEqual(listIn(original));
});
