// The gateway on PostgreSQL, with a millisecond added to each round trip.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { atEnd, scratchFolder } from "../../test/support/command.js";
import { connectTo, hasPostgres, newDatabase, startPostgres } from "../../test/support/postgres.js";
import { many } from "../delegation-scene.js";
import { load } from "../load.js";
import { freePort, MissingProgram, startServer } from "../programs.js";
import { raceRow } from "../rows.js";
import { ask } from "../signing.js";
import { benchPlane, median } from "../support.js";
import { readingThrough } from "./gateway.js";

async function distantDatabase() {
  if (!hasPostgres) throw new MissingProgram("it needs PostgreSQL");
  const server = await startPostgres({ flushes: true });
  atEnd(server.remove);
  const [url, port] = [new URL(await newDatabase(server.url)), await freePort()];
  await startServer(
    [process.execPath, join(import.meta.dirname, "..", "late-relay.js"), `${port}`, url.port],
    { port },
  );
  url.port = port;
  const client = await connectTo(url.href);
  const started = performance.now();
  for (let trip = 0; trip < 100; trip += 1) await client.query("select 1");
  await client.end();
  return { url: url.href, note: `${((performance.now() - started) / 100).toFixed(1)} ms a round trip` };
}

/** Compares two ways of loading, in turns. Each gives a rate. */
async function ratioRow(what, [ours, theirs], { peer, atLeast, quick }) {
  const rates = [[], []];
  for (let round = 0; round <= (quick ? 1 : 3); round += 1)
    for (const [index, rateOf] of [ours, theirs].entries()) rates[index].push(await rateOf());
  const [rate, other] = rates.map((all) => median(all.slice(1)));
  const [figure, otherFigure] = [rate, other].map((each) => `${Math.round(each).toLocaleString("en")}/s`);
  const ratio = rate / other;
  return {
    what,
    figure,
    versus: { peer, figure: otherFigure, ratio, goal: `≥ ${atLeast}×`, met: ratio >= atLeast },
  };
}

async function rateOf(...targets) {
  const results = await Promise.all(targets.map((target) => load(target, 3)));
  return results.reduce((sum, { perSecond }) => sum + perSecond, 0);
}

async function addInstance(plane, reads) {
  const ports = ["--port", `${await freePort()}`, "--gateway-port", `${await freePort()}`];
  const { data, gateway_url } = await plane.json([
    "plane",
    "add-instance",
    "--out",
    join(scratchFolder(), "plane"),
    ...ports,
  ]);
  await plane.json(["plane", "start", "--data", data, "--ca-file", reads.upstream.caFile]);
  atEnd(() => plane.json(["plane", "stop", "--data", data]));
  return { ...reads, url: reads.url.replace(plane.gateway_url, gateway_url) };
}

/** A thousand sessions that each renew every 100 seconds, as `run` does. */
async function renewing(plane) {
  const { agent_key } = await plane.signed(["agents", "keys", "create", "reader"]);
  const sessions = await many(1000, () => ask(`${plane.gateway_url}/sessions`, agent_key, {}));
  return async (work) => {
    const renew = () => ask(`${plane.gateway_url}/sessions/${sessions.pop().id}/renew`, agent_key, {});
    const timer = setInterval(renew, 100);
    return work().finally(() => clearInterval(timer));
  };
}

/** One instance is flooded with writes that ask, and the freezes go to another. */
async function freezeRow(plane, flooded, count) {
  const files = scratchFolder();
  writeFileSync(join(files, "SKILL.md"), "---\nname: api\nhosts: [127.0.0.1]\n---\n");
  await plane.signed(["skills", "publish", files, "--writes"]);
  const { token } = await plane.json(["token"]);
  const { id } = await plane.signed(["agents", "add", "bystander"]);
  const bodies = Array.from({ length: 90 }, (_, index) => `{"note":${index}}`);
  const flood = { ...flooded, bodies, connections: 300, right: "approval_required" };
  const times = [];
  async function freezeInTurn() {
    for (await sleep(1000); times.length < count; await sleep(250)) {
      const started = performance.now();
      await ask(`${plane.url}/v1/freezes`, token, { scope: "agent", scope_id: id });
      times.push(performance.now() - started);
    }
  }
  await Promise.all([load(flood, 2 + Math.ceil(count / 2)), freezeInTurn()]);
  const worst = Math.max(...times);
  return {
    what: `Freeze on PostgreSQL beside 300 open writes, worst of ${count}`,
    figure: `${worst.toFixed(1)} ms`,
    note: `median ${median(times).toFixed(1)} ms`,
    versus: { goal: "≤ 100 ms", met: worst <= 100 },
  };
}

export default async function postgres(options) {
  const { url, note } = await distantDatabase();
  const plane = await benchPlane(url);
  const [reads, onSqlite] = [await readingThrough(plane), await readingThrough()];
  const against = { ...options, atLeast: 0.7, note };
  const rows = [await raceRow("Gateway read on PostgreSQL", reads, { ...onSqlite, name: "SQLite" }, against)];

  const others = [await addInstance(plane, reads), await addInstance(plane, reads)];
  const alone = [reads, ...others].map((target) => ({ ...target, connections: 1 }));
  const scaling = [() => rateOf(...alone), () => rateOf(alone[0])];
  rows.push(
    await ratioRow("Three instances, a caller each", scaling, {
      ...options,
      peer: "One instance",
      atLeast: 2,
    }),
  );

  const whileRenewing = await renewing(plane);
  const renewals = [() => whileRenewing(() => rateOf(reads)), () => rateOf(reads)];
  rows.push(
    await ratioRow("Reads while 1,000 sessions renew", renewals, {
      ...options,
      peer: "No renewals",
      atLeast: 0.9,
    }),
  );
  return [...rows, await freezeRow(plane, others[0], options.quick ? 5 : 20)];
}
