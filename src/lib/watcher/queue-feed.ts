import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { ApiClient } from "../client/api-client.ts";
import { isOutage, RETRY_MS } from "../client/events.ts";
import type { ApprovalSummary, Queue } from "../protocol/api/approvals.ts";

/** The approval queue as the plane streams it. It reconnects after an outage, and throws any other refusal. */
export class QueueFeed {
  queue: Queue = { items: [], total: 0 };
  connected = false;
  readonly #api: ApiClient;
  readonly #onArrival: (arrived: ApprovalSummary[]) => void;

  constructor(api: ApiClient, onArrival: (arrived: ApprovalSummary[]) => void) {
    this.#api = api;
    this.#onArrival = onArrival;
  }

  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const reply = await this.#api.open("GET /v1/approvals/queue", { signal }).catch((error) => {
        if (!signal.aborted && !isOutage(error)) throw error;
      });
      const parser = createParser({ onEvent: ({ data }) => this.#update(JSON.parse(data)) });
      try {
        for await (const text of reply?.setEncoding("utf8") ?? []) parser.feed(text);
      } catch {
        // Reconnecting reports the cause if the error lasts.
      }
      this.connected = false;
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }

  #update(queue: Queue): void {
    const known = new Set(this.queue.items.map(({ id }) => id));
    [this.queue, this.connected] = [queue, true];
    const arrived = queue.items.filter(({ id }) => !known.has(id));
    if (arrived.length > 0) this.#onArrival(arrived);
  }
}
