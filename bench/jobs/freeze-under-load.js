import { setTimeout as sleep } from "node:timers/promises";
import { askingDecisions, delegationScene } from "../delegation-scene.js";
import { load } from "../load.js";
import { median } from "../support.js";

const GOAL_MS = 100;

/** Freezes one agent after another while decisions about all of them saturate the plane. */
export async function freezeUnderLoad(scene, options) {
  const { url, headers, bodies } = askingDecisions(scene, await scene.tokens());
  const ask = async (body) => (await fetch(url, { method: "POST", headers, body })).json();
  const flood = { url, headers, bodies, right: '"allowed":' };
  await load(flood, 2);

  const count = options.quick ? 5 : 20;
  const times = [];
  async function freezeInTurn() {
    for (const [index, agent] of scene.agents.slice(0, count).entries()) {
      await sleep(250);
      if (!(await ask(bodies[index])).allowed) throw new Error(`${agent.name} was refused before its freeze`);
      const started = performance.now();
      await scene.post("/v1/freezes", { scope: "agent", scope_id: agent.id });
      times.push(performance.now() - started);
      const own = bodies.filter((_, place) => place % scene.agents.length === index);
      const answers = await Promise.all(own.map(ask));
      if (answers.some(({ code }) => code !== "frozen")) throw new Error(`${agent.name} outlived its freeze`);
    }
    return performance.now();
  }
  const flooding = load(flood, 2 + count).then(() => performance.now());
  const [floodEnded, freezesEnded] = await Promise.all([flooding, freezeInTurn()]);
  if (freezesEnded > floodEnded) throw new Error("The load ended before the last freeze");

  const worst = Math.max(...times);
  return {
    what: `Freeze under saturating load, worst of ${count}`,
    figure: `${worst.toFixed(1)} ms`,
    note: `median ${median(times).toFixed(1)} ms; nothing was allowed after one`,
    versus: { goal: `≤ ${GOAL_MS} ms`, met: worst <= GOAL_MS },
  };
}

export default async (options) => [await freezeUnderLoad(await delegationScene(options), options)];
