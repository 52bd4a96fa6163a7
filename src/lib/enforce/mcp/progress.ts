import { type JsonObject, objectIn } from "../../base/json-values.ts";
import { SECOND } from "../../base/time.ts";
import { writeJson } from "./json.ts";
import type { Message } from "./messages.ts";

const INTERVAL_MS = SECOND;

export const PROGRESS = "notifications/progress";

/** Tells a client that asked for progress that its call still waits for a person. */
export class WaitingProgress {
  readonly token: unknown;
  readonly #send: (message: Message) => void;
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor({ params }: Message, send: (message: Message) => void) {
    this.token = objectIn(params?._meta).progressToken;
    this.#send = send;
  }

  start(approval: string): void {
    if (this.token === undefined) return;
    const message = `Waiting for a person to answer request ${approval}`;
    const notify = () => {
      this.#sent += 1;
      const params = { progressToken: this.token, progress: this.#sent, message };
      this.#send({ jsonrpc: "2.0", method: PROGRESS, params });
    };
    this.stop();
    this.#timer = setInterval(notify, INTERVAL_MS);
    notify();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** Progress must increase each time, so the server's values are offset by the count already sent. */
  offset(params: JsonObject): JsonObject {
    if (this.#sent === 0) return params;
    const later = (count: unknown) =>
      count === undefined ? undefined : Number(writeJson(count)) + this.#sent + 1;
    return { ...params, progress: later(params.progress), total: later(params.total) };
  }
}
