import { execFile, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratchFolder } from "../test/support/command.js";
import { requireProgram } from "./programs.js";
import { median } from "./support.js";

const ps = (field, pid) => execFileSync("ps", ["-o", `${field}=`, "-p", String(pid)], { encoding: "utf8" });

export const residentMiB = (pid) => Number(ps("rss", pid)) / 1024;

/**
 * Load from `wrk -t1 -c32`, for the plane and its peers alike. A target has a `url`, `headers`, text
 * that is in every `right` reply, and either `bodies` to post round and round or `fresh(count)`,
 * which makes bodies that are each sent once. One wrong reply fails the job.
 */
export async function load(target, seconds, mostPerSecond) {
  const { url, headers = {}, right, bodies = [], fresh, connections = 32 } = target;
  requireProgram("wrk");
  const file = join(scratchFolder(), "bodies.txt");
  const sending = fresh ? await fresh(Math.ceil(seconds * mostPerSecond)) : bodies;
  writeFileSync(file, sending.join("\n"));
  const words = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "30s"];
  for (const [name, value] of Object.entries(headers)) words.push("-H", `${name}: ${value}`);
  words.push("-s", join(import.meta.dirname, "load.lua"), url, "--", file, right);
  const { stdout } = await promisify(execFile)("wrk", words);
  const result = JSON.parse(stdout.slice(stdout.lastIndexOf("\n{")));
  if (result.failed > 0) throw new Error(`${result.failed} requests to ${url} got no answer`);
  if (fresh && result.requests + 32 >= sending.length) return load(target, seconds, 2 * mostPerSecond);
  if (result.wrong > 0) throw new Error(`${result.wrong} wrong replies from ${url}, such as:\n${stdout}`);
  return { ...result, perSecond: result.requests / result.seconds };
}

/** Each target's median round, with its memory. They take turns, so that noise falls on all alike. */
export async function race(targets, { quick }) {
  const [warmUp, rounds, seconds] = quick ? [2, 1, 2] : [5, 7, 3];
  const runs = targets.map(() => []);
  for (let round = 0; round <= rounds; round += 1) {
    for (const [index, target] of targets.entries()) {
      const most = 2 * (runs[index].at(-1)?.perSecond ?? 3000);
      const run = await load(target, round === 0 ? warmUp : seconds, most);
      runs[index].push({ ...run, residentMiB: residentMiB(target.pid) });
    }
  }
  return runs.map((all) => ({
    perSecond: median(all.slice(1).map(({ perSecond }) => perSecond)),
    p50: median(all.slice(1).map(({ p50 }) => p50)),
    p99: median(all.slice(1).map(({ p99 }) => p99)),
    requests: all.reduce((sum, { requests }) => sum + requests, 0),
    residentMiB: all.at(-1).residentMiB,
  }));
}
