import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { headOf } from "../../plane/features/audit/entries.ts";
import { claimNext, dueFor, recordDelivery, release } from "../../plane/features/webhooks/attempts.ts";
import { entriesToSend, queueMessages, sendingWebhooks } from "../../plane/features/webhooks/outbox.ts";
import { StorageError } from "../../store/backend.ts";
import type { Store } from "../../store/store.ts";
import type { WebhookRow } from "../../store/tables/webhooks.ts";
import { type DeliveryContext, deliver } from "./deliver.ts";

const POLL_MS = 250;

/** Fills each webhook's outbox and empties it. Every gateway runs one, and they claim messages through the database. */
export class WebhookSender {
  readonly #store: Store;
  readonly #delivery: DeliveryContext;
  readonly #logError: (error: unknown) => void;
  readonly #closing = new AbortController();
  /** For each webhook, how far the audit log has been scanned without finding anything to send. */
  #scannedThrough = new Map<string, number>();
  readonly #sending = new Map<string, Promise<void>>();
  #running: Promise<void> | undefined;

  constructor(store: Store, delivery: DeliveryContext, logError: (error: unknown) => void) {
    this.#store = store;
    this.#delivery = delivery;
    // An outage is logged by the requests that it fails, and the outbox outlasts it.
    this.#logError = (error) => error instanceof StorageError || logError(error);
    setMaxListeners(0, this.#closing.signal);
  }

  start(): void {
    this.#running = this.#run();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
    await Promise.all(this.#sending.values());
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      await this.#round().catch(this.#logError);
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
  }

  async #round(): Promise<void> {
    const reader = this.#store.reader();
    const webhooks = await sendingWebhooks(reader).execute();
    if (webhooks.length === 0) return;
    const { seq: end } = await headOf(reader);
    const scannedThrough = new Map<string, number>();
    for (const webhook of webhooks) {
      const { id } = webhook;
      await this.#queue(webhook, end).then(() => scannedThrough.set(id, end), this.#logError);
      if (this.#sending.has(id) || webhook.busy_until > reader.now) continue;
      if (!(await dueFor(this.#store.reader(), id))) continue;
      const sending = this.#send(id).catch(this.#logError);
      this.#sending.set(
        id,
        sending.finally(() => this.#sending.delete(id)),
      );
    }
    this.#scannedThrough = scannedThrough;
  }

  async #queue(webhook: WebhookRow, end: number): Promise<void> {
    const after = Math.max(webhook.queued_through, this.#scannedThrough.get(webhook.id) ?? 0);
    if (
      after >= end ||
      !(await entriesToSend(this.#store.reader(), webhook, after).limit(1).executeTakeFirst())
    )
      return;
    while (await this.#store.write((tx) => queueMessages(tx, webhook.id, after)));
  }

  /** One call at a time to each receiver, so one that hangs holds up only its own messages. */
  async #send(id: string): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const claim = await this.#store.write((tx) => claimNext(tx, id));
      if (!claim) return;
      const answer = await deliver(this.#delivery, claim, signal);
      const wasCut = signal.aborted && answer.status === null;
      await this.#store.write((tx) => (wasCut ? release(tx, claim) : recordDelivery(tx, claim, answer)));
      // A receiver that is down gets one call a round, however much waits for it.
      if (answer.error !== null) return;
    }
  }
}
