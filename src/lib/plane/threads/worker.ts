import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { Refusal } from "../../protocol/errors.ts";
import { SECOND } from "../../protocol/time.ts";
import type { Task, TaskReply } from "./tasks.ts";

const IDLE_MS = 5 * SECOND;

let worker: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;
let lastTask: Promise<unknown> = Promise.resolve();

function stopWorker(): void {
  void worker?.terminate();
  worker = undefined;
}

async function ask(task: Task): Promise<TaskReply> {
  clearTimeout(idleTimer);
  // By the package's name, which finds the built file from the source too.
  const manifest = createRequire(import.meta.url).resolve("outturn/package.json");
  worker ??= new Worker(join(manifest, "../dist/plane-thread.cjs"), { execArgv: [] });
  worker.postMessage(task);
  const [reply] = await once(worker, "message");
  worker.unref();
  idleTimer = setTimeout(stopWorker, IDLE_MS).unref();
  return reply;
}

/** One thread does one task at a time, so that many large inputs take one core and not all of them. */
export async function runInWorker(task: Task): Promise<unknown> {
  const replying = lastTask.then(() => ask(task));
  lastTask = replying.then(() => {}, stopWorker);
  const reply = await replying;
  if ("value" in reply) return reply.value;
  throw new Refusal(reply.refusal.code, reply.refusal.message, reply.refusal.details);
}
