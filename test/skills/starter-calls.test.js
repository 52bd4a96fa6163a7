import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { readSkillFolder } from "../../src/lib/files/skill-folder.ts";
import { scratchFolder } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { approve, asked } from "../support/gates.js";
import { allowRisk, fateOf } from "../support/policies.js";
import { describeWithPrograms } from "../support/programs.js";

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

describe("the model skills", () => {
  const services = {};
  beforeAll(async () => {
    for (const name of ["anthropic", "openai"]) services[name] = await serve(name);
  });

  const url = "https://files.example.com/a";
  const data = "data:image/png;base64,AAAA";
  const user = (...content) => [{ role: "user", content }];
  const linkedImage = { type: "image", source: { type: "url", url } };
  const mcp = { type: "mcp", server_label: "crm", server_url: url };
  // Words that are conditions elsewhere mean nothing in a tool's schema or arguments.
  const lookalike = { type: "mcp", mcp_servers: [url], conversation: "c", source: { url } };
  const [MESSAGES, RESPONSES, CHAT] = ["messages?beta=true", "responses", "chat/completions"];
  const serviceFor = (route) => services[route.startsWith("messages") ? "anthropic" : "openai"];

  test.each([
    [
      MESSAGES,
      {
        tools: [{ name: "Bash", input_schema: lookalike }, { type: "text_editor_20250728" }],
        mcp_servers: [],
        context_management: { edits: [{ type: "clear_thinking_20251015" }] },
        messages: user(
          { type: "tool_use", input: lookalike },
          { type: "tool_result", content: [{ type: "image", source: { type: "base64", data: "AAAA" } }] },
        ),
      },
    ],
    ["messages/count_tokens", { messages: [{ role: "user", content: url }] }],
    [
      RESPONSES,
      {
        store: false,
        tools: [
          { type: "function", name: "shell", parameters: lookalike },
          { type: "web_search", external_web_access: false },
          { type: "custom", name: "apply_patch" },
        ],
        input: user({ type: "input_image", image_url: data }),
      },
    ],
    [RESPONSES, { input: "Go on.", previous_response_id: "resp_1", conversation: null }],
    ["responses/compact", { input: "Hello." }],
    [CHAT, { tools: [{ type: "function" }], messages: user({ image_url: { url: data } }) }],
    ["embeddings", { input: [url] }],
  ])("R4 an ordinary call to %s is a read (%#)", async (route, body) => {
    const service = serviceFor(route);
    expect(await fateOf(service.post(`/v1/${route}`, body))).toBe("passes");
    expect(JSON.parse(service.upstream.calls.at(-1).body)).toEqual(body);
  });

  test.each([
    [MESSAGES, { mcp_servers: [{ type: "url", url }] }],
    [MESSAGES, { tools: [{ name: "Bash" }, { type: "web_fetch_20250910" }] }],
    [MESSAGES, { tools: [{ type: "code_execution_20250825" }] }],
    [MESSAGES, { tools: [{ type: "not_invented_yet" }] }],
    [MESSAGES, { messages: user({ tool: { definition: { type: "web_search_20250305" } } }) }],
    [MESSAGES, { messages: user(linkedImage) }],
    [MESSAGES, { messages: user({ type: "tool_result", content: [linkedImage] }) }],
    [MESSAGES, { container: "container_1" }],
    [MESSAGES, { thread: { type: "create" } }],
    ["messages/count_tokens", { mcp_servers: [{ type: "url", url }] }],
    [RESPONSES, { tools: [mcp] }],
    [RESPONSES, { tools: [{ type: "web_search" }] }],
    [RESPONSES, { tools: [{ type: "web_search", external_web_access: true }] }],
    [RESPONSES, { tools: [{ type: "web_search" }, { type: "function", external_web_access: false }] }],
    [RESPONSES, { tools: [{ type: "web_search" }], "tools.external_web_access": false }],
    [RESPONSES, { tools: [{ type: "shell", environment: { type: "container_auto" } }] }],
    [RESPONSES, { input: [{ type: "additional_tools", tools: [mcp] }] }],
    [RESPONSES, { input: [{ type: "configuration_update", tools: { add: [{ definition: mcp }] } }] }],
    [RESPONSES, { input: user({ type: "input_file", file_url: url }) }],
    [RESPONSES, { conversation: "conv_1" }],
    [RESPONSES, { background: true }],
    [RESPONSES, { prompt: { id: "pmpt_1" } }],
    [CHAT, { web_search_options: {} }],
    [CHAT, { model: "gpt-4o-search-preview" }],
    [CHAT, { store: true }],
    [CHAT, { messages: user({ image_url: { url } }) }],
    ["moderations", { input: [{ image_url: { url } }] }],
  ])("R4 a call to %s with %j waits for a person", async (route, body) => {
    const service = serviceFor(route);
    const sent = service.upstream.calls.length;
    const id = await asked(service.post(`/v1/${route}`, body));
    expect(service.upstream.calls).toHaveLength(sent);
    await approve(plane.ops, id);
    expect(await fateOf(service.post(`/v1/${route}`, body))).toBe("passes");
  });

  test("polling for work asks, and listing it does not", async () => {
    expect(await fateOf(services.anthropic.call("/v1/environments/e/work/poll?beta=true"))).toBe("asks");
    expect(await fateOf(services.anthropic.call("/v1/environments/e/work?beta=true"))).toBe("passes");
  });
});

describeWithPrograms(["npm"], "the npm skill", () => {
  test("npm looks up a scoped package and audits it with no approval", async () => {
    const { upstream, prefix, turn } = await serve("npm");
    const manifest = {
      name: "@shop/cart",
      version: "1.0.0",
      dist: { tarball: "https://registry.test/cart.tgz" },
    };
    const packument = {
      name: manifest.name,
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": manifest },
    };
    upstream.handler = ({ method }, response) =>
      response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify(method === "GET" ? packument : {}));
    const cwd = scratchFolder();
    const registry = `${plane.gatewayUrl}${prefix}/`;
    writeFileSync(join(cwd, "package.json"), "{}");
    writeFileSync(
      join(cwd, ".npmrc"),
      `registry=${registry}\n${registry.replace("http:", "")}:_authToken=${turn.turn_token}\nupdate-notifier=false\n`,
    );
    const env = { PATH: process.env.PATH, HOME: cwd };
    const words = ["install", "--package-lock-only", "--audit", "--registry", registry, manifest.name];
    expect((await promisify(execFile)("npm", words, { cwd, env })).stdout).toContain(
      "found 0 vulnerabilities",
    );
    const audit = upstream.calls.at(-1);
    expect(audit).toMatchObject({ method: "POST", path: "/-/npm/v1/security/advisories/bulk" });
    expect(JSON.parse(gunzipSync(audit.body))).toEqual({ "@shop/cart": ["1.0.0"] });
  });
});

describe.each([
  ["gemini", "/v1beta/models/gemini-3.1-pro:generateContent", (request) => request],
  ["google-sign-in", "/v1internal:generateContent", (request) => ({ model: "gemini-3.1-pro", request })],
])("the %s skill", (name, path, wrap) => {
  let service;
  beforeAll(async () => {
    service = await serve(name);
  });

  const parts = (...list) => ({ contents: [{ role: "user", parts: list }] });

  test.each([
    [
      "passes",
      { tools: [{ functionDeclarations: [{ name: "googleSearch" }] }], ...parts({ text: "Hello." }) },
    ],
    ["passes", parts({ fileData: { fileUri: "https://generativelanguage.googleapis.com/v1beta/files/a" } })],
    ["asks", { tools: [{ googleSearch: {} }] }],
    ["asks", { tools: { url_context: {} } }],
    ["asks", { tools: [{ mcpServers: [{ name: "crm" }] }] }],
    ["asks", { cachedContent: "cachedContents/a" }],
    ["asks", parts({ file_data: { fileUri: "https://files.example.com/a" } })],
  ])("R4 a call %s: %j", async (fate, request) => {
    expect(await fateOf(service.post(path, wrap(request)))).toBe(fate);
  });
});
