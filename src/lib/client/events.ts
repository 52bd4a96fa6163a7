import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { Sent } from "../protocol/api/contract.ts";
import type { Api, ReplyOf } from "../protocol/api/index.ts";
import type { ApiClient } from "./api-client.ts";

export const RETRY_MS = SECOND / 2;

export const isOutage = (error: unknown): boolean =>
  error instanceof Refusal && (error.code === "unreachable" || error.code === "unavailable");

type Entry = ReplyOf<"GET /v1/events">;

/**
 * Yields every audit entry after `after`, once and in order. It reconnects after an outage, and throws any
 * other refusal.
 */
export async function* followAuditLog(
  api: ApiClient,
  { after, ...filter }: Sent<Api["GET /v1/events"], "query"> & { after: number },
  onConnection: (connected: boolean) => void,
): AsyncGenerator<Entry[]> {
  for (; ; await sleep(RETRY_MS)) {
    const reply = await api.open("GET /v1/events", { query: { ...filter, after } }).catch((error) => {
      if (!isOutage(error)) throw error;
    });
    onConnection(reply !== undefined);
    const arrived: Entry[] = [];
    const parser = createParser({ onEvent: ({ data }) => arrived.push(JSON.parse(data)) });
    try {
      for await (const text of reply?.setEncoding("utf8") ?? []) {
        parser.feed(text);
        after = arrived.at(-1)?.seq ?? after;
        yield arrived.splice(0);
      }
    } catch {
      // Reconnecting reports the cause if the error lasts.
    }
  }
}
