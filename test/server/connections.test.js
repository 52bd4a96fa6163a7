import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { afterEach, beforeAll, expect, test } from "vitest";
import { maxConnections } from "../../src/lib/server/connections.ts";
import { atEnd, BIN, cleanEnv, eventually } from "../support/command.js";
import { startPlane } from "../support/plane.js";

const DESCRIPTORS = 256;
const MAX_GATEWAY = maxConnections("gateway", DESCRIPTORS);

let plane;
let agents;
let log = "";
const sockets = [];

function open(url) {
  const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  sockets.push(socket.resume());
  return socket;
}

const holdIdle = (url) =>
  Promise.all(Array.from({ length: 2 * DESCRIPTORS - 50 }, () => once(open(url), "connect")));

/** Fills connections with calls that wait. A reply to the first request shows that the plane has read the token. */
async function holdWaiting({ key, turn }, count) {
  const request = (wait) =>
    `GET /sessions/${turn.id}/watch HTTP/1.1\r\nHost: plane\r\nAuthorization: Bearer ${key}\r\nPrefer: wait=${wait}\r\n\r\n`;
  const held = [];
  while (held.length < count) {
    const socket = open(plane.gatewayUrl);
    socket.write(request(0) + request(30));
    await once(socket, "data");
    held.push(socket);
  }
  return held;
}

const metrics = async () => (await plane.api("/metrics")).text;

beforeAll(async () => {
  plane = await startPlane();
  agents = [];
  while (agents.length < 6) {
    const agent = await plane.addAgent(`agent-${agents.length}`);
    agents.push({ ...agent, turn: await plane.startTurn(agent) });
  }
  await plane.stop();
  const serve = [process.execPath, BIN, "plane", "serve", "--data", plane.data];
  const child = spawn("sh", ["-c", `ulimit -n ${DESCRIPTORS} && exec "$@"`, "sh", ...serve], {
    env: cleanEnv(),
  });
  child.stderr.on("data", (text) => (log += text));
  const exited = once(child, "exit");
  atEnd(() => child.kill() && exited);
  // They arrive while the plane is still starting its gateway.
  await eventually(() => once(open(plane.url), "connect"));
  await holdIdle(plane.url);
  await eventually(() => plane.gateway("/healthz"));
});

afterEach(async () => {
  for (const socket of sockets.splice(0)) socket.destroy();
  await eventually(async () =>
    expect(await metrics()).toContain('outturn_connections_open{role="gateway"} 0'),
  );
});

test("N2 more idle connections than descriptors lock out no agent and no freeze, and cut no call", async () => {
  const [waiting] = await holdWaiting(agents[0], 1);
  await holdIdle(plane.url);
  await holdIdle(plane.gatewayUrl);
  const frozen = await plane.addAgent("frozen");
  await plane.startTurn(frozen);
  await plane.ops.call("POST /v1/freezes", { body: { scope: "agent", scope_id: frozen.id } });
  await expect(plane.startTurn(frozen)).rejects.toMatchObject({ code: "frozen" });
  expect([waiting.closed, (await plane.gateway("/readyz")).status]).toEqual([false, 200]);
  for (const limit of ["api_connections", "gateway_connections"]) {
    expect(await metrics()).toContain(`outturn_limits_reached_total{limit="${limit}"}`);
    expect(log.split(`"limit":"${limit}"`)).toHaveLength(2);
  }
});

test("N2 an agent that holds every connection loses its own", async () => {
  const [waiting] = await holdWaiting(agents[0], 1);
  await holdWaiting(agents[1], MAX_GATEWAY + 10);
  await plane.startTurn(agents[2]);
  expect([waiting.closed, (await plane.gateway("/readyz")).status]).toEqual([false, 200]);
});

test("N2 /readyz tells when many agents have used up the connections", async () => {
  for (const agent of agents) await holdWaiting(agent, Math.ceil(MAX_GATEWAY / agents.length) + 1);
  const { status, json } = await plane.api("/readyz");
  expect([status, json.detail]).toEqual([503, expect.stringContaining("connections to the gateway port")]);
  for (const socket of sockets) socket.destroy();
  await eventually(async () => expect((await plane.api("/readyz")).status).toBe(200));
});
