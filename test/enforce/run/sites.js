// Mocks of the services that the differential test's clients use. Each is an upstream's handler.
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { scratchFolder } from "../../support/command.js";

/** Looks like secrets, and is what an agent writes into a project's test settings. */
export const SETTINGS = 'url: postgres://postgres:postgres@localhost/test\npassword: "hunter2"\n';
export const RELEASE = randomBytes(300_000);
export const NOTES = gzipSync(SETTINGS, { level: 1 });

const digest = (algorithm, bytes, encoding) => createHash(algorithm).update(bytes).digest(encoding);

function send(response, type, body, headers = {}, status = 200) {
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body), ...headers });
  response.end(body);
}

/** Writes `files` to a folder, where `command` packs them as `archive`. */
function pack(files, [program, ...words]) {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  execFileSync(program, [...words, "archive", ...new Set(Object.keys(files).map(dirname))], { cwd });
  return readFileSync(join(cwd, "archive"));
}

const JWT = [{ alg: "HS256", typ: "JWT" }, { iss: "downloads", exp: 4102444800 }, "s".repeat(30)]
  .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
  .join(".");
const SIGNED_PATH = `/blob?jwt=${JWT}&token=${randomBytes(15).toString("hex")}&X-Amz-Signature=${randomBytes(32).toString("hex")}`;

/** Leads to signed links on `storage`, an origin. */
export const downloads =
  (storage) =>
  ({ path }, response) => {
    if (path === "/release.json")
      return send(response, "application/json", JSON.stringify({ download_url: storage + SIGNED_PATH }));
    response.writeHead(302, { location: storage + (path === "/release" ? SIGNED_PATH : path) }).end();
  };

export function storage({ path, headers }, response) {
  if (path === "/notes.tar.gz")
    return send(response, "application/x-tar", NOTES, { "content-encoding": "gzip" });
  if (path === "/visit") return send(response, "text/plain", "Welcome", { "set-cookie": "lb=node7; Path=/" });
  if (path === "/basket") return send(response, "text/plain", `Served by ${headers.cookie}`);
  if (path !== SIGNED_PATH) return response.writeHead(403).end();
  const start = Number(headers.range?.match(/\d+/)[0] ?? 0);
  const range = start ? { "content-range": `bytes ${start}-${RELEASE.length - 1}/${RELEASE.length}` } : {};
  const sent = { "accept-ranges": "bytes", ...range };
  send(response, "application/octet-stream", RELEASE.subarray(start), sent, start ? 206 : 200);
}

export function npmRegistry() {
  const packages = [
    { name: "web", version: "1.0.0", dependencies: { cookie: "^1.0.0", jsonwebtoken: "^9.0.2" } },
    { name: "cookie", version: "1.0.2" },
    { name: "jsonwebtoken", version: "9.0.2" },
  ].map((manifest) => {
    const files = { "package/package.json": JSON.stringify(manifest), "package/settings.yml": SETTINGS };
    return { manifest, tarball: pack(files, ["tar", "-czf"]) };
  });
  return ({ path, headers }, response) => {
    const found = packages.find(({ manifest }) => manifest.name === path.split("/")[1]);
    if (!found) return response.writeHead(404).end();
    const { manifest, tarball } = found;
    if (path.endsWith(".tgz")) return send(response, "application/octet-stream", tarball);
    const { name, version } = manifest;
    const dist = {
      tarball: `https://${headers.host}/${name}/-/${name}-${version}.tgz`,
      integrity: `sha512-${digest("sha512", tarball, "base64")}`,
    };
    const metadata = {
      name,
      "dist-tags": { latest: version },
      versions: { [version]: { ...manifest, dist } },
    };
    send(response, "application/json", gzipSync(JSON.stringify(metadata)), { "content-encoding": "gzip" });
  };
}

export function pythonIndex() {
  const files = {
    "sample/settings.yml": SETTINGS,
    "sample-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n",
    "sample-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "sample-1.0.dist-info/RECORD": "",
  };
  const wheel = pack(files, ["python3", "-m", "zipfile", "-c"]);
  const link = `<a href="/sample-1.0-py3-none-any.whl#sha256=${digest("sha256", wheel, "hex")}">sample</a>`;
  return ({ path }, response) =>
    path.endsWith(".whl")
      ? send(response, "application/octet-stream", wheel)
      : send(response, "text/html", link);
}

/** The first piece is whole lines, and the rest are cut as a model's tokens are. */
const TOOL_INPUT = JSON.stringify({ example: SETTINGS, content: SETTINGS }).match(/^.*?"content"|.{1,7}/g);

function stream(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) response.write(`${event}\n\n`);
  response.end();
}

export function openAi(_call, response) {
  const call = (fields) => ({ delta: { tool_calls: [{ index: 0, ...fields }] } });
  const choices = [
    { delta: { role: "assistant", content: SETTINGS } },
    call({ id: "call_1", type: "function", function: { name: "write_file", arguments: "" } }),
    ...TOOL_INPUT.map((piece) => call({ function: { arguments: piece } })),
    { delta: {}, finish_reason: "tool_calls" },
  ];
  const chunks = choices.map((choice) =>
    JSON.stringify({ id: "chat_1", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] }),
  );
  stream(
    response,
    [...chunks, "[DONE]"].map((data) => `data: ${data}`),
  );
}

export function anthropic(_call, response) {
  const block = (index, content_block, deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const usage = { input_tokens: 9, output_tokens: 9 };
  const events = [
    { type: "message_start", message: { id: "msg_1", role: "assistant", content: [], usage } },
    ...block(0, { type: "thinking", thinking: "" }, [
      { type: "thinking_delta", thinking: SETTINGS },
      { type: "signature_delta", signature: digest("sha512", SETTINGS, "base64") },
    ]),
    ...block(
      1,
      { type: "tool_use", id: "toolu_1", name: "write_file", input: {} },
      TOOL_INPUT.map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
    { type: "message_stop" },
  ];
  stream(
    response,
    events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`),
  );
}
