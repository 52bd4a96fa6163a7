import { askingDecisions, delegationScene } from "../delegation-scene.js";
import { costRow, raceRow } from "../rows.js";
import { median, timeCommands } from "../support.js";
import { grow, sizeFor } from "../wide/grow.js";
import { furnishedPlane } from "../wide/scene.js";
import { exchanging } from "./exchange.js";
import { freezingAll } from "./freeze.js";
import { freezeUnderLoad } from "./freeze-under-load.js";
import { readingThrough } from "./gateway.js";
import { hookCalls } from "./hook.js";
import { COUNT, importSecrets } from "./import.js";
import { introspecting } from "./introspection.js";
import { storing } from "./store-credentials.js";

const FRESH = "A new plane";

/** Within 20% of a new plane's figure. */
const [atLeast, atMost] = [0.8, 1.2];

async function inTurn(items, make) {
  const made = [];
  for (const item of items) made.push(await make(item));
  return made;
}

/** Gives a row for each job. `planes` are the large one and the new one, alike in all but size. */
export async function* compare(planes, options) {
  const memories = [];
  async function raced(what, [large, fresh]) {
    const { memory, ...row } = await raceRow(
      `Large: ${what}`,
      large,
      { ...fresh, name: FRESH },
      { ...options, atLeast },
    );
    memories.push(memory);
    return row;
  }
  const cost = (what, [large, theirs], more) =>
    costRow(`Large: ${what}`, large, { unit: "ms", peer: FRESH, theirs, atMost, ...more });

  // This scene restarts its plane, so it comes first.
  const reads = await inTurn(planes, readingThrough);
  planes = planes.map((plane, index) => ({ ...plane, pid: reads[index].pid }));
  yield await raced("gateway read", reads);

  const scenes = await inTurn(planes, (plane) => delegationScene(options, plane));
  const tokens = await inTurn(scenes, (scene) => scene.tokens());
  yield await raced(
    "decision",
    scenes.map((scene, index) => askingDecisions(scene, tokens[index])),
  );
  yield await raced(
    "introspection",
    scenes.map((scene, index) => introspecting(scene, tokens[index])),
  );
  yield await raced(
    "token exchange",
    scenes.map((scene) => exchanging(scene)),
  );
  const freezes = await freezeUnderLoad(scenes[0], options);
  yield { ...freezes, what: `Large: ${freezes.what.replace("Freeze", "freeze")}` };

  const sealings = [[], []];
  for (let round = 0; round < (options.quick ? 1 : 5); round += 1) {
    for (const [index, plane] of planes.entries())
      sealings[index].push((await importSecrets(plane, round)).created / COUNT);
  }
  yield cost("sealing 1,000 secrets", sealings.map(median), { unit: "ms each", digits: 2 });
  yield await raced("storing a credential", await inTurn(planes, storing));
  const most = (whose) => Math.max(...memories.map((memory) => memory[whose]));
  yield cost("memory after the heaviest load", [most("ours"), most("theirs")], { unit: "MiB", digits: 0 });

  const rounds = options.quick ? 5 : 40;
  const hooks = await inTurn(planes, async (plane) => (await hookCalls(plane)).ungated);
  yield cost("hook claude-code, ungated call", timeCommands(hooks, rounds));
  yield cost("outturn freeze", timeCommands(planes.map(freezingAll), rounds));
}

/** Every job that has a goal, on a plane with a million entries beside a new one. */
export default async function largePlane(options) {
  const planes = [await furnishedPlane(), await furnishedPlane()];
  await grow(planes[0], sizeFor(options));
  const rows = [];
  for await (const row of compare(planes, options)) rows.push(row);
  return rows;
}
