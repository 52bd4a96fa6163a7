// A thread that freezes and pings a plane, so that the bench's own work on large inputs delays neither.
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

const { url, token, agent } = workerData;

/** A freeze makes long work start again. Longer and longer gaps meet each part of it, and let it end. */
const [FIRST_GAP_MS, GROWTH] = [10, 1.2];

/** On a new connection, as the command's is. */
async function timed(path, body) {
  const started = performance.now();
  const options = {
    method: body ? "POST" : "GET",
    agent: false,
    headers: { authorization: `Bearer ${token}` },
  };
  const [reply] = await once(request(url + path, options).end(body), "response");
  await once(reply.resume(), "end");
  if (reply.statusCode >= 300) throw new Error(`${path} answered ${reply.statusCode}`);
  return performance.now() - started;
}

async function worstOf(probe, gap, growth, signal) {
  let worst = 0;
  for (; !signal.aborted; gap *= growth) {
    worst = Math.max(worst, await probe());
    await sleep(gap, undefined, { signal }).catch(() => {});
  }
  return worst;
}

const freeze = () => timed("/v1/freezes", JSON.stringify({ scope: "agent", scope_id: agent }));

for (;;) {
  await once(parentPort, "message");
  const stop = new AbortController();
  parentPort.once("message", () => stop.abort());
  parentPort.postMessage(
    await Promise.all([
      worstOf(freeze, FIRST_GAP_MS, GROWTH, stop.signal),
      worstOf(() => timed("/healthz"), 5, 1, stop.signal),
    ]),
  );
}
