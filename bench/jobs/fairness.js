import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchFolder } from "../../test/support/command.js";
import { gatewayScene } from "../gateway-scene.js";
import { load } from "../load.js";
import { ask } from "../signing.js";
import { benchPlane } from "../support.js";

const GOAL_RATIO = 0.5;
const GOAL_FREEZE_MS = 100;
const FLOODING = 300;
const WAITING = 3000;

const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** What a second agent can do to the plane: for each title, how many connections send which requests. */
async function floodsOn({ signed }, { url, upstream }) {
  const { origin, pathname } = new URL(url);
  await signed(["agents", "add", "flooder"]);
  const { agent_key } = await signed(["agents", "keys", "create", "flooder"]);
  const place = new URL(upstream.origin).host;
  await signed(["egress", "add", place, "--agent", "flooder", "--credential", "api", "--internal"]);
  const skill = scratchFolder();
  writeFileSync(join(skill, "SKILL.md"), "---\nname: api\nhosts: [127.0.0.1]\n---\n");
  await signed(["skills", "publish", skill, "--writes"]);
  const send = async ({ path, ...request }) => (await fetch(origin + path, request)).json();
  const start = { method: "POST", path: "/sessions", headers: bearer(agent_key) };
  const turns = [];
  while (turns.length < 300) turns.push(await send(start));
  const headers = bearer(turns[0].turn_token);
  const write = { method: "POST", path: `${pathname}/orders/1`, headers, body: "{}" };
  const { approval } = await send(write);
  if (!approval) throw new Error("The flooder's write did not ask");
  const wait = { prefer: "wait=30" };
  const inEachTurn = (request) => turns.map((turn) => ({ ...request, headers: bearer(turn.turn_token) }));
  return {
    "held writes": [WAITING, [{ ...write, headers: { ...headers, ...wait } }]],
    "waits for an answer": [WAITING, [{ path: `/approvals/${approval}`, headers: { ...headers, ...wait } }]],
    "session watches": [
      WAITING,
      turns.map(({ id }) => ({ path: `/sessions/${id}/watch`, headers: { ...start.headers, ...wait } })),
    ],
    "open streams": [WAITING / 3, inEachTurn({ path: `${pathname}/stream` })],
    reads: [FLOODING, [{ path: `${pathname}/`, headers }]],
    "refused calls": [FLOODING, [{ path: "/approvals/none", headers }]],
    "malformed calls": [FLOODING, [{ path: "/to/-/", headers }]],
    "calls with no token": [FLOODING, [{ path: `${pathname}/` }]],
    "new sessions": [FLOODING, [start]],
    "writes that ask": [FLOODING, inEachTurn({ ...write, path: `${pathname}/orders/{n}` })],
  };
}

/** One agent's rate of reads beside each flood by another, against its rate just before. */
export default async function fairness({ quick }) {
  const plane = await benchPlane();
  const answer = ({ url }, response) => (url === "/stream" ? response.write("open\n") : response.end("read"));
  const scene = await gatewayScene(answer, plane);
  const reading = { ...scene, url: `${scene.url}/`, right: "read", connections: 8 };
  const { token } = await plane.json(["token"]);
  async function timeFreeze(name) {
    const { id } = await plane.signed(["agents", "add", name]);
    const started = performance.now();
    await ask(`${plane.url}/v1/freezes`, token, { scope: "agent", scope_id: id });
    return performance.now() - started;
  }

  const seconds = quick ? 1 : 3;
  const rows = [];
  await load(reading, 2);
  for (const [title, [connections, requests]] of Object.entries(await floodsOn(plane, scene))) {
    const alone = await load(reading, seconds);
    const flooder = fork(join(import.meta.dirname, "../flooder.js"));
    const exited = once(flooder, "exit");
    flooder.send({ origin: new URL(scene.url).origin, connections, requests });
    await Promise.race([once(flooder, "message"), exited]);
    // Calls that wait are measured once they are all waiting.
    await sleep(connections > FLOODING ? 3000 : 1000);
    const beside = await load(reading, seconds);
    const freezeMs = await timeFreeze(`bystander-${rows.length}`);
    if (!flooder.kill()) throw new Error(`The flood of ${title} ended early`);
    await exited;
    await sleep(500);
    const ratio = beside.perSecond / alone.perSecond;
    rows.push({
      what: `An agent's reads beside another's ${connections} ${title}`,
      figure: `${ratio.toFixed(2)}× its rate`,
      note: `${Math.round(alone.perSecond)} a second alone; a freeze took ${freezeMs.toFixed(0)} ms`,
      versus: {
        goal: `≥ ${GOAL_RATIO}×, and a freeze in ${GOAL_FREEZE_MS} ms`,
        met: ratio >= GOAL_RATIO && freezeMs <= GOAL_FREEZE_MS,
      },
    });
  }
  return rows;
}
