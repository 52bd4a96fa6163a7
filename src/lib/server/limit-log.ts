import { MINUTE } from "../base/time.ts";
import type { OnLimit } from "../plane/plane.ts";
import { log } from "./log.ts";

/** Counts each time that a limit bites. It logs the first time at once, and then one line a minute for that limit. */
export class LimitLog {
  /** Since this instance started. */
  readonly totals = new Map<string, number>();
  readonly #unlogged = new Map<string, { count: number; agent?: string | undefined }>();

  readonly note: OnLimit = (limit, caller) => {
    this.totals.set(limit, (this.totals.get(limit) ?? 0) + 1);
    const earlier = this.#unlogged.get(limit);
    this.#unlogged.set(limit, { count: (earlier?.count ?? 0) + 1, agent: caller?.agent });
    if (!earlier) this.#write(limit);
  };

  #write(limit: string): void {
    const fold = this.#unlogged.get(limit);
    if (!fold?.count) return void this.#unlogged.delete(limit);
    log("warn", "limit.reached", { limit, ...fold });
    this.#unlogged.set(limit, { count: 0 });
    setTimeout(() => this.#write(limit), MINUTE).unref();
  }
}
