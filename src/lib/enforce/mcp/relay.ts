import { setMaxListeners } from "node:events";
import { Refusal } from "../../base/errors.ts";
import type { Line } from "../../files/lines.ts";
import { note } from "../../terminal/terminal.ts";
import { blockedMessage } from "../blocked-message.ts";
import type { ToolGate } from "../tool-gate.ts";
import { InternalRequests } from "./internal-requests.ts";
import { writeJson } from "./json.ts";
import { errorReply, idIn, type Message, readMessage, refusalReply } from "./messages.ts";
import { describeMethod, isUnchecked } from "./methods.ts";
import { PinnedTools, type ResultRules } from "./pinned-tools.ts";
import { PROGRESS, WaitingProgress } from "./progress.ts";
import { Sanitizer } from "./sanitizer.ts";
import type { ServerProcess } from "./server-process.ts";

export interface RelayOptions {
  skill: string;
  waitMs: number;
  resultBytes: number;
}

/** A client's request that has had no answer. */
interface PendingRequest {
  request: Message;
  cancel: AbortController;
  progress: WaitingProgress;
  isForwarded: boolean;
  /** Known once the plane has allowed the request. */
  rules?: ResultRules;
}

const toClient = (message: Message): void => void process.stdout.write(`${writeJson(message)}\n`);

/** Carries messages both ways. No request waits for another, and each is answered at most once. */
export class Relay {
  readonly #server: ServerProcess;
  readonly #gate: ToolGate;
  readonly #options: RelayOptions;
  readonly #internal: InternalRequests;
  readonly #tools: PinnedTools;
  readonly #sanitizer: Sanitizer;
  readonly #attachedOnlySanitizer: Sanitizer;
  readonly #pending = new Map<string, PendingRequest>();
  readonly #draining = new AbortController();
  #onIdle: (() => void) | undefined;

  constructor(server: ServerProcess, gate: ToolGate, options: RelayOptions) {
    this.#server = server;
    this.#gate = gate;
    this.#options = options;
    this.#internal = new InternalRequests(server);
    this.#tools = new PinnedTools(options.skill, this.#internal, gate);
    this.#sanitizer = new Sanitizer(server.redactor, options.resultBytes);
    this.#attachedOnlySanitizer = new Sanitizer(server.redactor.attachedOnly(), options.resultBytes);
    setMaxListeners(0, this.#draining.signal);
  }

  fromClient(line: Line): void {
    if (line.text === "") return;
    try {
      const message = readMessage(line, "client");
      if (!message) throw new Refusal("invalid_input", "Send one JSON-RPC 2.0 message a line, and no batch.");
      if (message.method === undefined) this.#server.send(line.text);
      else if (message.id === undefined) this.#notify(message, line);
      else this.#request(message, line);
    } catch (error) {
      const id = idIn(line);
      if (id === undefined) note(blockedMessage(error));
      else toClient(errorReply(id, error));
    }
  }

  fromServer(line: Line): void {
    if (this.#internal.handleReply(line)) return;
    try {
      const message = readMessage(line, "server");
      if (!message) this.#server.log(line.text);
      else if (message.method === undefined) this.#reply(message);
      else if (message.method === PROGRESS) this.#progress(message);
      else toClient(this.#sanitizer.message(message));
    } catch (error) {
      const pending = this.#pending.get(writeJson(idIn(line)));
      if (pending?.isForwarded) this.#failForwarded(pending, error);
      else note(`A message from the server was dropped. ${blockedMessage(error)}`);
    }
  }

  /** Aborts the calls that wait for an approval, and resolves once the rest are answered. */
  drain(): Promise<void> {
    this.#draining.abort(new Refusal("cancelled", "The client left while the call waited."));
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#pending.size === 0) resolve();
    });
  }

  /** Answers every open request with an error. None is forwarded after this. */
  failAll(cause: Refusal): void {
    for (const pending of [...this.#pending.values()]) {
      pending.cancel.abort();
      if (pending.isForwarded) this.#failForwarded(pending, cause);
      else this.#close(pending, errorReply(pending.request.id, cause));
    }
    this.#internal.failAll(cause);
  }

  #notify({ method = "", params }: Message, { text }: Line): void {
    // A lax server would run a call that has no id, and nothing would have checked it.
    if (!method.startsWith("notifications/"))
      throw new Refusal("invalid_input", "A request with no id was dropped. Give it one.");
    if (method === "notifications/cancelled") {
      const pending = this.#pending.get(writeJson(params?.requestId));
      if (!pending) return;
      pending.cancel.abort();
      this.#close(pending);
      if (!pending.isForwarded) return;
    }
    this.#server.send(text);
  }

  #request(request: Message, { text }: Line): void {
    const key = writeJson(request.id);
    if (this.#pending.has(key)) throw new Refusal("invalid_input", "A request with that id is still open.");
    const progress = new WaitingProgress(request, toClient);
    const pending = { request, progress, cancel: new AbortController(), isForwarded: false };
    this.#pending.set(key, pending);
    const forward = () => {
      progress.stop();
      pending.isForwarded = !pending.cancel.signal.aborted;
      if (pending.isForwarded) this.#server.send(text);
    };
    if (isUnchecked(request)) forward();
    else this.#check(pending).then(forward, (error) => this.#close(pending, refusalReply(request, error)));
  }

  async #check(pending: PendingRequest): Promise<void> {
    const { request, cancel, progress } = pending;
    const { skill, waitMs } = this.#options;
    const onWaiting = (approval: string) => progress.start(approval);
    const wait = { waitMs, signal: cancel.signal, stopWaiting: this.#draining.signal, onWaiting };
    pending.rules = await (request.method === "tools/call"
      ? this.#tools.authorize(request, wait)
      : this.#gate.authorize(() => describeMethod(skill, request), wait));
  }

  #reply(reply: Message): void {
    const pending = this.#pending.get(writeJson(reply.id));
    if (!pending?.isForwarded) return;
    const { request, rules: { redact, outputSchema } = {} } = pending;
    const sanitizer = redact === "attached" ? this.#attachedOnlySanitizer : this.#sanitizer;
    const answer = (result: Message["result"]) =>
      this.#close(pending, sanitizer.message({ ...reply, result }, { method: request.method, outputSchema }));
    if (reply.result && request.method === "tools/call") this.#tools.noteResult(request, reply.result);
    if (!reply.result || request.method !== "tools/list") answer(reply.result);
    else
      this.#tools
        .filterPage(reply.result)
        .then(answer)
        .catch((error) => this.#close(pending, errorReply(request.id, error)));
  }

  #progress({ params = {}, ...message }: Message): void {
    const token = writeJson(params.progressToken);
    const pending = [...this.#pending.values()].find(({ progress }) => writeJson(progress.token) === token);
    toClient(this.#sanitizer.message({ ...message, params: pending?.progress.offset(params) ?? params }));
  }

  /** For a request that reached the server, and so must not be reported as blocked. */
  #failForwarded(pending: PendingRequest, error: unknown): void {
    this.#close(pending, errorReply(pending.request.id, error, { mayHaveRun: true }));
  }

  #close(pending: PendingRequest, reply?: Message): void {
    const key = writeJson(pending.request.id);
    if (this.#pending.get(key) !== pending) return;
    this.#pending.delete(key);
    pending.progress.stop();
    if (reply) toClient(reply);
    if (this.#pending.size === 0) this.#onIdle?.();
  }
}
