import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { Refusal } from "../../protocol/errors.ts";
import { SECOND } from "../../protocol/time.ts";

const IDLE_MS = 5 * SECOND;

/** Functions by name. Each takes and gives plain data, and is listed in `threads/tasks.ts`. */
type Named = Record<string, (...given: never[]) => unknown>;

export interface Task<Tasks extends Named, Name extends keyof Tasks = keyof Tasks> {
  name: Name;
  given: Parameters<Tasks[Name]>;
}

/** Plain data, so that it can cross from a thread. */
export type Answer<Value> = { value: Value } | { refusal: Pick<Refusal, "code" | "message" | "details"> };

export function valueIn<Value>(answer: Answer<Value>): Value {
  if ("value" in answer) return answer.value;
  throw new Refusal(answer.refusal.code, answer.refusal.message, answer.refusal.details);
}

/** Lives while it has work, and does one task at a time, so that many large inputs take one core and not all. */
export class Thread<Tasks extends Named> {
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #lastTask: Promise<unknown> = Promise.resolve();

  perform<Name extends keyof Tasks>(task: Task<Tasks, Name>): Promise<Answer<ReturnType<Tasks[Name]>>> {
    const answer = this.#lastTask.then(() => this.#run(task));
    this.#lastTask = answer.then(() => {}, this.#end);
    return answer;
  }

  async #run(task: object) {
    clearTimeout(this.#idle);
    // By the package's name, which finds the built file from the source too.
    const manifest = createRequire(import.meta.url).resolve("outturn/package.json");
    this.#worker ??= new Worker(join(manifest, "../dist/plane-thread.cjs"), { execArgv: [] });
    this.#worker.postMessage(task);
    const [answer] = await once(this.#worker, "message");
    this.#worker.unref();
    this.#idle = setTimeout(this.#end, IDLE_MS).unref();
    return answer;
  }

  readonly #end = (): void => {
    void this.#worker?.terminate();
    this.#worker = undefined;
  };
}
