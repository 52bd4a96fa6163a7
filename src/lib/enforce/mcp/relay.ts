import { setMaxListeners } from "node:events";
import { Refusal } from "../../base/errors.ts";
import type { Line } from "../../files/lines.ts";
import { note } from "../../terminal/terminal.ts";
import { whyBlocked } from "../blocked.ts";
import type { ToolGate } from "../tool-gate.ts";
import { Cleaner } from "./clean.ts";
import { writeJson } from "./json.ts";
import { errorReply, idIn, type Message, readMessage, refusalOf } from "./messages.ts";
import { describeMethod, isUnchecked } from "./methods.ts";
import { PROGRESS, WaitingProgress } from "./progress.ts";
import type { ServerProcess } from "./server-process.ts";
import { OwnRequests } from "./tool-list.ts";
import { PinnedTools } from "./tools.ts";

export interface RelayOptions {
  skill: string;
  waitMs: number;
  resultBytes: number;
}

/** A client's request that has had no answer. */
interface Open {
  request: Message;
  cancel: AbortController;
  progress: WaitingProgress;
  isForwarded: boolean;
}

const toClient = (message: Message): void => void process.stdout.write(`${writeJson(message)}\n`);

/** Carries messages both ways. No request waits for another, and each is answered at most once. */
export class Relay {
  readonly #server: ServerProcess;
  readonly #gate: ToolGate;
  readonly #options: RelayOptions;
  readonly #own: OwnRequests;
  readonly #tools: PinnedTools;
  readonly #cleaner: Cleaner;
  readonly #open = new Map<string, Open>();
  readonly #leaving = new AbortController();
  #onIdle: (() => void) | undefined;

  constructor(server: ServerProcess, gate: ToolGate, options: RelayOptions) {
    this.#server = server;
    this.#gate = gate;
    this.#options = options;
    this.#own = new OwnRequests(server);
    this.#tools = new PinnedTools(options.skill, this.#own, gate);
    this.#cleaner = new Cleaner(server.redactor, options.resultBytes);
    setMaxListeners(0, this.#leaving.signal);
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
      if (id === undefined) note(whyBlocked(error));
      else toClient(errorReply(id, error));
    }
  }

  fromServer(line: Line): void {
    if (this.#own.take(line)) return;
    try {
      const message = readMessage(line, "server");
      if (!message) this.#server.log(line.text);
      else if (message.method === undefined) this.#reply(message);
      else if (message.method === PROGRESS) this.#progress(message);
      else toClient(this.#cleaner.message(message));
    } catch (error) {
      const open = this.#open.get(writeJson(idIn(line)));
      if (open?.isForwarded) this.#withhold(open, error);
      else note(`A message from the server was dropped. ${whyBlocked(error)}`);
    }
  }

  /** Gives up the calls that wait for a person, and resolves once the rest are answered. */
  drain(): Promise<void> {
    this.#leaving.abort(new Refusal("cancelled", "The client left while the call waited."));
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#open.size === 0) resolve();
    });
  }

  /** Answers every open request with an error. None is forwarded after this. */
  failAll(cause: Refusal): void {
    for (const open of [...this.#open.values()]) {
      open.cancel.abort();
      if (open.isForwarded) this.#withhold(open, cause);
      else this.#close(open, errorReply(open.request.id, cause));
    }
    this.#own.failAll(cause);
  }

  #notify({ method = "", params }: Message, { text }: Line): void {
    // A lax server would run a call that has no id, and nothing would have checked it.
    if (!method.startsWith("notifications/"))
      throw new Refusal("invalid_input", "A request with no id was dropped. Give it one.");
    if (method === "notifications/cancelled") {
      const open = this.#open.get(writeJson(params?.requestId));
      if (!open) return;
      open.cancel.abort();
      this.#close(open);
      if (!open.isForwarded) return;
    }
    this.#server.send(text);
  }

  #request(request: Message, { text }: Line): void {
    const key = writeJson(request.id);
    if (this.#open.has(key)) throw new Refusal("invalid_input", "A request with that id is still open.");
    const progress = new WaitingProgress(request, toClient);
    const open = { request, progress, cancel: new AbortController(), isForwarded: false };
    this.#open.set(key, open);
    const forward = () => {
      progress.stop();
      open.isForwarded = !open.cancel.signal.aborted;
      if (open.isForwarded) this.#server.send(text);
    };
    if (isUnchecked(request)) forward();
    else this.#check(open).then(forward, (error) => this.#close(open, refusalOf(request, error)));
  }

  #check({ request, cancel, progress }: Open): Promise<unknown> {
    const { skill, waitMs } = this.#options;
    const onWaiting = (approval: string) => progress.start(approval);
    const patience = { waitMs, signal: cancel.signal, leaving: this.#leaving.signal, onWaiting };
    return request.method === "tools/call"
      ? this.#tools.pass(request, patience)
      : this.#gate.pass(() => describeMethod(skill, request), patience);
  }

  #reply(reply: Message): void {
    const open = this.#open.get(writeJson(reply.id));
    if (!open?.isForwarded) return;
    const { request } = open;
    const answer = (result: Message["result"]) =>
      this.#close(open, this.#cleaner.message({ ...reply, result }, request.method));
    if (reply.result && request.method === "tools/call") this.#tools.noteResult(request, reply.result);
    if (!reply.result || request.method !== "tools/list") answer(reply.result);
    else
      this.#tools
        .shown(reply.result)
        .then(answer)
        .catch((error) => this.#close(open, errorReply(request.id, error)));
  }

  #progress({ params = {}, ...message }: Message): void {
    const token = writeJson(params.progressToken);
    const open = [...this.#open.values()].find(({ progress }) => writeJson(progress.token) === token);
    toClient(this.#cleaner.message({ ...message, params: open?.progress.follow(params) ?? params }));
  }

  /** For a request that reached the server, and so must not be reported as blocked. */
  #withhold(open: Open, error: unknown): void {
    this.#close(open, errorReply(open.request.id, error, { mayHaveRun: true }));
  }

  #close(open: Open, reply?: Message): void {
    const key = writeJson(open.request.id);
    if (this.#open.get(key) !== open) return;
    this.#open.delete(key);
    open.progress.stop();
    if (reply) toClient(reply);
    if (this.#open.size === 0) this.#onIdle?.();
  }
}
