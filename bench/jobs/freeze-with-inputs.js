import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { atEnd } from "../../test/support/command.js";
import { largeInputs } from "../large/inputs.js";
import { ask } from "../signing.js";
import { furnishedPlane } from "../wide/scene.js";

const GOAL_MS = 100;

/** The worst freeze while each large input is handled. `ONLY=skill,apply` picks inputs. */
export default async function freezeWithInputs() {
  const plane = await furnishedPlane();
  await plane.change("agent.add", { name: "bystander", scopes: [] });
  const workerData = { url: plane.url, token: plane.login, agent: "bystander" };
  const freezer = new Worker(new URL("../large/freezer.js", import.meta.url), { workerData });
  atEnd(() => freezer.terminate());

  const worst = new Map();
  async function during(label, request) {
    const measured = once(freezer, "message");
    freezer.postMessage("start");
    const result = await request().finally(() => freezer.postMessage("stop"));
    const [times] = await measured;
    const before = worst.get(label) ?? [0, 0];
    worst.set(label, [Math.max(times[0], before[0]), Math.max(times[1], before[1])]);
    return result;
  }

  const asAgent = (path, body) => ask(plane.gateway_url + path, plane.key.agent_key, body);
  const inputs = largeInputs({ ...plane, asAgent }, during);
  for (const name of process.env.ONLY?.split(",") ?? Object.keys(inputs)) await inputs[name]();
  return [...worst].map(([label, [freeze, stall]]) => ({
    what: `Freeze during ${label}`,
    figure: `${Math.max(freeze, stall).toFixed(0)} ms`,
    note: `the slowest freeze took ${freeze.toFixed(0)} ms, and the longest wait for the plane's thread was ${stall.toFixed(0)} ms`,
    versus: { goal: `≤ ${GOAL_MS} ms`, met: Math.max(freeze, stall) <= GOAL_MS },
  }));
}
