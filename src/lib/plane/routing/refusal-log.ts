import type { ErrorCode } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { iso, MINUTE } from "../../base/time.ts";
import type { AuditEvent } from "../../protocol/model/audit-events.ts";
import type { EntryFields } from "../../store/chain.ts";
import type { Store } from "../../store/store.ts";

/** How many of one caller's refusals in a minute get an entry each. The rest are counted. */
export const MAX_ENTRIES_PER_MINUTE = 200;

interface RefusalCount {
  fields: EntryFields;
  count: number;
  since: number;
}

/** Records refusals in the audit log, and sums up repeated ones so that no caller can fill the disk. */
export class RefusalLog {
  /** Since this instance started. */
  readonly totals = new Map<ErrorCode, number>();
  readonly #store: Store;
  readonly #thisMinute = new Map<string, number>();
  readonly #repeats = new Map<string, RefusalCount>();
  #minuteBegan = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Never throws: the refusal holds even if its entry cannot be written. */
  async record(type: AuditEvent, attempt: EntryFields, code: ErrorCode): Promise<void> {
    this.totals.set(code, (this.totals.get(code) ?? 0) + 1);
    if (code === "unavailable") return;
    if (Math.abs(Date.now() - this.#minuteBegan) >= MINUTE) {
      this.#minuteBegan = Date.now();
      this.#thisMinute.clear();
      await this.flush();
    }
    const { visible_to, agent, person, token } = attempt;
    const caller = `${visible_to} ${agent} ${person} ${token}`;
    const count = (this.#thisMinute.get(caller) ?? 0) + 1;
    this.#thisMinute.set(caller, count);
    if (count <= MAX_ENTRIES_PER_MINUTE && !(agent !== undefined && this.#store.reserve.reached)) {
      await this.#store
        .write(async (tx) => tx.record(type, { ...attempt, decision: "deny", code }))
        .catch(() => {});
      return;
    }
    const fields = { visible_to, agent, person, token, decision: "deny", code, of: type };
    this.#fold(`${caller} ${type} ${code}`, { fields, count: 1, since: Date.now() });
  }

  /** Writes the counts so far. If that fails they are kept for the next time. */
  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const folds = [...this.#repeats];
    this.#repeats.clear();
    if (folds.length === 0) return;
    const written = this.#store.write(async (tx) => {
      for (const [, { fields, count, since }] of folds) {
        const summary = plural(count, "more refusal");
        tx.record("refusals.folded", { ...fields, count, since: iso(since), summary });
      }
    });
    await written.catch(() => {
      for (const [key, fold] of folds) this.#fold(key, fold);
    });
  }

  #fold(key: string, { fields, count, since }: RefusalCount): void {
    const earlier = this.#repeats.get(key) ?? { count: 0, since };
    this.#repeats.set(key, { fields, count: earlier.count + count, since: Math.min(earlier.since, since) });
    this.#timer ??= setTimeout(() => this.flush(), MINUTE).unref();
  }
}
