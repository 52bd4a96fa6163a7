import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { MINUTE } from "../../base/time.ts";
import { waitInLine } from "../../scheduling/pause.ts";
import { SMALL_INPUT_BYTES, WORKER_HASH_BYTES, WORKER_PARSE_BYTES } from "../../scheduling/thresholds.ts";
import type { Reader } from "../../store/transaction.ts";
import type { Source } from "../gates/source.ts";
import { callTask, type Task, type TaskArguments, type TaskName, type TaskResult } from "./tasks.ts";
import { runInWorker } from "./worker.ts";

/** Whether a value holds more than about `maxBytes`. It stops counting as soon as it knows. */
function isLargerThan(root: unknown, maxBytes: number): boolean {
  let size = 0;
  const exceeds = (value: unknown): boolean => {
    const hasLength = typeof value === "string" || value instanceof Uint8Array;
    size += hasLength ? value.length : 8;
    if (size > maxBytes) return true;
    return !hasLength && typeof value === "object" && value !== null && Object.values(value).some(exceeds);
  };
  return exceeds(root);
}

/** A body in a file is read with blocking calls, and a compressed one may be a thousand times its size. */
const isSlowToRead = (source: Source): boolean =>
  "data" in source &&
  ("fd" in source.data || source.encoding !== undefined || /git-receive-pack/i.test(source.type ?? ""));

const needsWorker = ({ name, args }: Task): boolean =>
  ((name === "describeSource" || name === "inspectRead") && isSlowToRead(args[0] as Source)) ||
  isLargerThan(args, name === "hashOf" ? WORKER_HASH_BYTES : WORKER_PARSE_BYTES);

/** Runs a task before a transaction: at once, in line or in the worker, by the size of its input. */
export async function runTask<Name extends TaskName>(
  name: Name,
  ...args: TaskArguments<Name>
): Promise<TaskResult<Name>> {
  const task = { name, args };
  if (needsWorker(task)) return runInWorker(task) as Promise<TaskResult<Name>>;
  if (isLargerThan(args, SMALL_INPUT_BYTES)) await waitInLine();
  return callTask(task) as TaskResult<Name>;
}

/** The last few results, which spare a confirmation the work that its proposal did. */
const recent = new LRUCache<Task, { value: unknown }>({ max: 4, ttl: 5 * MINUTE, ttlAutopurge: true });

/** Runs a task for code that may hold the write lock. A large input is handled outside the lock. */
export async function runTaskFrom<Name extends TaskName>(
  reader: Reader,
  name: Name,
  ...args: TaskArguments<Name>
): Promise<TaskResult<Name>> {
  const task = { name, args };
  if (!needsWorker(task)) return callTask(task) as TaskResult<Name>;
  const result =
    recent.find((_result, earlier) => isDeepStrictEqual(earlier, task)) ??
    (await reader.outsideLock(task, async () => {
      const computed = { value: await runInWorker(task) };
      recent.set(task, computed);
      return computed;
    }));
  return result.value as TaskResult<Name>;
}
