import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { Refusal } from "../base/errors.ts";
import { readStream } from "../base/read-stream.ts";
import { upstreamFailure } from "./failure.ts";

/** Names are in lower case. */
export type ReplyHeaders = Record<string, string | string[] | undefined>;

/** Take the body in one way: `whole()` if it has one, else `body`, `bytes()` or `discard()`. */
export interface Reply {
  readonly status: number;
  readonly statusText: string | undefined;
  readonly headers: ReplyHeaders;
  /** The body if all of it has arrived, as a small one has. This way no stream is ever made. */
  whole(): Buffer | undefined;
  /** Fails with a Refusal or the signal's reason. Destroying it ends the call. */
  readonly body: Readable;
  bytes(limit: number): Promise<Buffer>;
  discard(): void;
}

/** A call that is under way. */
export interface PendingRequest {
  /** Settles when the reply's headers are in. */
  readonly started: Promise<Reply>;
  /** Ends the call at any stage, which then fails with `reason`. */
  cancel(reason: Error): void;
}

const BUFFERED_BYTES = 64 * 1024;

/** Receives one call from undici's lowest interface. */
export class ReplyHandler implements PendingRequest, Reply, Dispatcher.DispatchHandler {
  status = 0;
  statusText: string | undefined;
  headers: ReplyHeaders = {};
  readonly started: Promise<Reply>;

  readonly #peer: string;
  readonly #signal: AbortSignal | undefined;
  #resolve!: (reply: Reply) => void;
  #reject!: (error: Error) => void;
  #controller: Dispatcher.DispatchController | undefined;
  #stream: Readable | undefined;
  #chunks: Buffer[] = [];
  #buffered = 0;
  #ended = false;
  #failure: Error | undefined;

  constructor(peer: string, signal: AbortSignal | undefined) {
    this.#peer = peer;
    this.#signal = signal;
    this.started = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    signal?.addEventListener("abort", this);
  }

  whole(): Buffer | undefined {
    if (!this.#ended || this.#stream) return undefined;
    return this.#chunks.length === 1 ? this.#chunks[0] : Buffer.concat(this.#chunks);
  }

  get body(): Readable {
    if (this.#stream) return this.#stream;
    const stream = new Readable({
      highWaterMark: BUFFERED_BYTES,
      read: () => this.#controller?.resume(),
      destroy: (error, done) => {
        this.discard();
        done(error);
      },
    });
    // A failure may come before the reader listens; it still finds it on the stream.
    this.#stream = stream.on("error", () => {});
    for (const chunk of this.#chunks.splice(0)) stream.push(chunk);
    if (this.#failure) stream.destroy(this.#failure);
    else if (this.#ended) stream.push(null);
    return stream;
  }

  bytes(maxBytes: number): Promise<Buffer> {
    const source = `The reply from ${this.#peer}`;
    return readStream(this.body, { source, maxBytes }).catch((error) => {
      const cause = this.#failure ?? error;
      this.discard();
      throw cause;
    });
  }

  discard(): void {
    if (this.#ended || this.#failure) return;
    this.cancel(new Refusal("cancelled", `The call to ${this.#peer} was cancelled.`));
  }

  /** The signal's listener. */
  handleEvent(): void {
    this.cancel(this.#signal?.reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    // A call that was cancelled while it waited for a connection is never sent.
    if (this.#failure) controller.abort(this.#failure);
  }

  onResponseStart(
    _controller: Dispatcher.DispatchController,
    status: number,
    headers: ReplyHeaders,
    statusText?: string,
  ): void {
    if (status < 200) return;
    this.statusText = statusText;
    this.status = status;
    this.headers = headers;
    this.#resolve(this);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (chunk.length === 0) return;
    if (this.#stream) {
      if (!this.#stream.push(chunk)) controller.pause();
      return;
    }
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered > BUFFERED_BYTES) controller.pause();
  }

  onResponseEnd(): void {
    this.#ended = true;
    // The connection now serves other calls, and must not be paused or resumed from here.
    this.#controller = undefined;
    this.#signal?.removeEventListener("abort", this);
    this.#stream?.push(null);
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.cancel(upstreamFailure(error, this.#peer));
  }

  cancel(error: Error): void {
    if (this.#ended || this.#failure) return;
    this.#failure = error;
    this.#signal?.removeEventListener("abort", this);
    this.#controller?.abort(error);
    this.#reject(error);
    this.#stream?.destroy(error);
  }
}
