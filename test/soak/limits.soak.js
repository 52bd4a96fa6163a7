import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { sealed } from "../support/egress.js";
import { keyEnv, notesServer } from "../support/mcp.js";
import { codeOf } from "../support/plane.js";
import { enforceMemoryCap, MIB, spawnCapped } from "../support/soak-instance.js";
import {
  checkRecord,
  DATABASES,
  databaseFor,
  HOST,
  isShort,
  report,
  setScene,
  times,
} from "../support/soak-scene.js";

const PIECE = Buffer.alloc(MIB, " ");
const TIMEOUT_MS = 15_000;

const pieces = (mib) => Readable.from(times(mib, () => PIECE));

/** Offers a body of 4 GiB without saying so, and stops at the answer. */
async function offerEndless(url, token) {
  const outgoing = request(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, connection: "keep-alive" },
    agent: false,
  });
  pieces(4096).pipe(outgoing.on("socket", (socket) => socket.on("error", () => {})));
  const [reply] = await once(outgoing, "response");
  outgoing.on("error", () => {});
  return json(reply).finally(() => outgoing.destroy());
}

const skillOf = (count, text) => ({
  files: Object.fromEntries(times(count, (index) => [`page-${index}.md`, text])),
});

test("the memory cap stops a process that passes it, and spares one that does not", async () => {
  const holding = (mib, ms) =>
    spawn(process.execPath, [
      "-e",
      `const held = Buffer.alloc(${mib * MIB}, 1); setTimeout(() => held, ${ms})`,
    ]);
  await expect(enforceMemoryCap(holding(256, 60_000), 200)).rejects.toThrow(/over the cap of 200 MiB/);
  await expect(enforceMemoryCap(holding(16, 200), 200)).resolves.toBeUndefined();
});

describe.for(isShort ? ["SQLite"] : DATABASES)("on %s", (database) => {
  let [scene, plane, ops, manager] = [];
  let slowestMs = 0;

  beforeAll(async () => {
    scene = await setScene(databaseFor(database));
    ({ plane, ops } = scene);
    await scene.instance.start();
    manager = await plane.startManagementTurn();
  });

  const problem = async (reply) => (await reply).json;
  const post = (path, body) => problem(plane.api(path, { method: "POST", token: ops.token, body }));
  const propose = (body) => problem(plane.manage(manager, "skills", { method: "POST", body }));
  const gated = (body) => problem(scene.call("/charges", { method: "POST", body }));
  const tool = (body) =>
    problem(plane.gateway("/turn/check", { method: "POST", token: scene.agent.key, body }));
  const toApi = (path) => () => offerEndless(plane.url + path, ops.token);
  const toGateway = (path) => offerEndless(plane.gatewayUrl + path, scene.agent.key);
  const overlong = async () => ({
    ...(await sealed(plane, { name: "long", hosts: [HOST] })),
    sealed: Buffer.alloc(MIB / 2).toString("base64"),
  });

  test.for([
    ["an API body", /1 MiB/, toApi("/v1/freezes")],
    ["a skill's bytes, as sent", /16 MiB/, toApi("/v1/proposals")],
    ["a skill's bytes", /16 MiB/, () => propose(skillOf(17, "x".repeat(MIB)))],
    ["a skill's files", /2000/, () => propose(skillOf(20_000, "x"))],
    ["a credential import", /16 MiB/, toApi("/v1/credentials/import")],
    ["a secret", /64 KiB/, async () => post("/v1/credentials", await overlong())],
    ["nesting in a proposal", /64 levels/, () => propose("[".repeat(16 * MIB) + "]".repeat(16 * MIB))],
    ["values in a proposal", /values/, () => propose(`[${"{},".repeat(10 * MIB)}0]`)],
    ["nesting in a write", /64 levels/, () => gated("[".repeat(8 * MIB))],
    ["nesting in a tool's arguments", /64 levels/, () => tool("[".repeat(8 * MIB))],
    ["values in a write", /values/, () => gated(`[${"{},".repeat(2 * MIB)}0]`)],
    ["a gated write's body", /8 MiB/, () => toGateway(`${scene.prefix}/charges`)],
    ["a tool's arguments", /8 MiB/, () => toGateway("/turn/check")],
  ])("%s past the limit is refused, by name", async ([, limit, attempt]) => {
    const began = performance.now();
    expect(await attempt()).toMatchObject({ code: "too_large", detail: expect.stringMatching(limit) });
    slowestMs = Math.max(slowestMs, Math.round(performance.now() - began));
    expect(slowestMs).toBeLessThan(TIMEOUT_MS);
  });

  test("a session's 101st waiting proposal or approval is refused", async () => {
    const { turn_token: token } = await plane.startTurn(scene.agent);
    const turn = await plane.startManagementTurn();
    const files = (index) => ({ "SKILL.md": `---\nname: s${index}\nhosts: [s${index}.test]\n---\nProse.\n` });
    for (const ask of [
      (index) => scene.charge(`customer-${index}`, { token }),
      (index) => plane.manage(turn, "skills", { method: "POST", body: { files: files(index) } }),
    ]) {
      const refused = (await Promise.all(times(110, ask))).filter(({ status }) => status === 429);
      expect(refused).toHaveLength(10);
      expect(refused[0].json.detail).toMatch(/limit of 100/);
    }
  });

  test("an agent's crowd of bodies, each within its limit, leaves the plane able to freeze", async () => {
    const body = Buffer.from(
      JSON.stringify({ tool: "books_charge", arguments: { note: "x".repeat(7 * MIB) } }),
    );
    const headers = { prefer: "wait=600", "content-type": "application/json", connection: "keep-alive" };
    const { turn_token: token } = await plane.startTurn(scene.agent);
    const options = { method: "POST", token, headers, body };
    const crowd = times(isShort ? 8 : 200, () => [
      codeOf(scene.call("/charges", options)),
      codeOf(plane.gateway("/turn/check", options)),
      codeOf(plane.manage(manager, "skills", { method: "POST", headers, body })),
    ]).flat();
    await Promise.race(crowd);
    expect(await codeOf(scene.read())).toBe("allowed");
    const freeze = await ops.freeze();
    const codes = new Set(await Promise.all(crowd));
    scene.instance.requireAlive();
    expect(codes).toContain("too_many");
    await scene.lift(freeze);
    expect(await codeOf(scene.call("/charges", { method: "POST", body }))).toBe("approval_required");
  });

  test.skipIf(isShort)("a reply larger than the memory cap streams through", async () => {
    const { handler } = scene.upstream;
    scene.upstream.handler = (_call, response) => pieces(1024).pipe(response);
    const headers = { authorization: `Bearer ${scene.agent.key}` };
    const [reply] = await once(
      request(`${plane.gatewayUrl}${scene.prefix}/large`, { headers }).end(),
      "response",
    );
    expect(await reply.reduce((bytes, piece) => bytes + piece.length, 0)).toBe(1024 * MIB);
    scene.upstream.handler = handler;
  });

  describe.skipIf(database !== "SQLite")("in the command", () => {
    const run = (words, env) =>
      spawnCapped(words, { cwd: ops.home, env: { OUTTURN_HOME: ops.home, ...env } });

    test.for([
      ["a secret", /64 KiB/, `credentials seal long --host ${HOST}`],
      ["a credential import", /16 MiB/, "credentials import - --bindings bindings.yaml"],
      ["an OpenAPI document", /64 MiB/, "skills import openapi - --name large --out large"],
    ])("%s that never ends is refused, by name", async ([, limit, words]) => {
      writeFileSync(join(ops.home, "bindings.yaml"), `KEY: {name: key, hosts: [${HOST}]}`);
      const child = run([...words.split(" "), "--json"]);
      pipeline(pieces(4096), child.stdin).catch(() => {});
      expect((await json(child.stdout)).error).toMatchObject({
        code: "too_large",
        message: expect.stringMatching(limit),
      });
    });

    test("an MCP message past the limit is refused, by name", async () => {
      const words = [
        "mcp",
        "proxy",
        "--agent",
        scene.agent.name,
        "--skill",
        "books",
        "--",
        ...notesServer().command,
      ];
      const child = run(words, keyEnv(plane, scene.agent));
      child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"');
      await pipeline(pieces(isShort ? 40 : 1024), child.stdin, { end: false });
      child.stdin.write('"}}\n');
      const [line] = await once(createInterface(child.stdout), "line");
      expect(JSON.parse(line)).toMatchObject({ id: 1, error: { message: expect.stringMatching(/32 MiB/) } });
      child.stdin.end();
    });
  });

  test("the plane came through", async () => {
    const figures = { "slowest refusal in ms": slowestMs, "peak MiB": scene.instance.peakMib };
    report(`Limits on ${database}`, { ...figures, entries: await checkRecord(scene) });
  });
});
