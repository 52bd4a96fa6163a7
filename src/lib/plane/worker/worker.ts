import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isMainThread, Worker } from "node:worker_threads";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { IS_BUILT } from "../../files/package-paths.ts";
import { programPath } from "../../files/programs.ts";
import type { Task, TaskReply } from "./tasks.ts";

const IDLE_MS = 5 * SECOND;

/** Read once, so that a plane can still start the thread after an upgrade has replaced its files. */
const builtCode = IS_BUILT && isMainThread ? readFileSync(programPath("plane-thread"), "utf8") : undefined;

let worker: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;
let lastTask: Promise<unknown> = Promise.resolve();

function stopWorker(): void {
  void worker?.terminate();
  worker = undefined;
}

async function ask(task: Task): Promise<TaskReply> {
  clearTimeout(idleTimer);
  worker ??= new Worker(builtCode ?? programPath("plane-thread"), { eval: IS_BUILT, execArgv: [] });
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
