import { answerInSubprocess } from "../../../admin-agent/subprocess.ts";
import { Refusal } from "../../../base/errors.ts";
import type { ApiClient } from "../../../client/api-client.ts";
import { Lease } from "../../../enforce/lease.ts";
import type { Message } from "../../../protocol/api/admin-agent.ts";
import type { SubjectSummary } from "../../../protocol/api/proposals.ts";
import { redactStrictly } from "../../../redact/text.ts";
import { defuseLinks, ModelText } from "../../../terminal/model-text.ts";
import { note, printToStderr, stderrSurface, stdoutSurface } from "../../../terminal/terminal.ts";
import { toolLine } from "./transcript-text.ts";

export interface Answer {
  session: string;
  reply: string;
  /** What the plane holds from this turn, whatever the model said of it. */
  proposals: SubjectSummary[];
  /** Why it stopped short. What it had proposed by then still stands. */
  failure: unknown;
}

/** A transcript and its next question. Each question is a management session of its own. */
export class Conversation {
  id: string | undefined;
  readonly messages: Message[];
  readonly #api: ApiClient;

  static async open(api: ApiClient, id: string | undefined): Promise<Conversation> {
    if (id === undefined) return new Conversation(api, undefined, []);
    const transcript = await api.call("GET /v1/transcripts/{id}", { params: { id } });
    return new Conversation(api, transcript.id, transcript.messages);
  }

  private constructor(api: ApiClient, id: string | undefined, messages: Message[]) {
    this.#api = api;
    this.id = id;
    this.messages = messages;
  }

  async add(...messages: Message[]): Promise<void> {
    const [{ id }, body] = [this, { messages }];
    const saved = await (id === undefined
      ? this.#api.call("POST /v1/transcripts", { body })
      : this.#api.call("POST /v1/transcripts/{id}/messages", { params: { id }, body }));
    this.id = saved.id;
    this.messages.push(...messages);
  }

  /** By the time that this resolves the agent is gone and its session over, so no card can meet its text. */
  async ask(question: string, { quietly = false } = {}): Promise<Answer> {
    const content = redactStrictly(question);
    if (content !== question)
      note("Part of that looks like a secret, so the model gets «redacted» in its place.");
    const lease = await Lease.startManagement(this.#api);
    const stop = new AbortController();
    const interrupt = () => stop.abort(new Refusal("cancelled", "Stopped."));
    process.on("SIGINT", interrupt);
    void lease.lost.then((cause) => stop.abort(cause));

    const asked = this.messages.length;
    const failure = await this.add({ role: "user", content })
      .then(() => this.#listen(lease, stop.signal, quietly))
      .catch((error) => this.#causeOf(error, lease));
    process.off("SIGINT", interrupt);
    await lease.end();

    const session = lease.turn.id;
    const { items } = await this.#api.call("GET /v1/sessions/{id}/proposals", { params: { id: session } });
    const said = this.messages
      .slice(asked)
      .filter(({ role, content }) => role === "assistant" && content.trim());
    const reply = defuseLinks(redactStrictly(said.map(({ content }) => content.trim()).join("\n\n")));
    return { session, reply, proposals: items, failure };
  }

  async #listen({ turn: { gateway_url, turn_token } }: Lease, signal: AbortSignal, quietly: boolean) {
    const turn = { gateway_url, turn_token, caFile: this.#api.connection.caFile };
    let text: ModelText | undefined;
    try {
      for await (const event of answerInSubprocess({ turn, transcript: this.messages }, signal)) {
        if ("text" in event) {
          text ??= new ModelText(stdoutSurface(), (drawn) => quietly || process.stdout.write(drawn));
          text.add(event.text);
          continue;
        }
        text?.end();
        text = undefined;
        if ("tool" in event) printToStderr([toolLine(event.tool, stderrSurface())]);
        else await this.add(...event.step);
      }
    } finally {
      text?.end();
    }
  }

  /** A stream that a freeze has cut looks like any broken one, so the plane is asked. */
  async #causeOf(error: unknown, { turn }: Lease): Promise<unknown> {
    if (!(error instanceof Refusal) || error.code !== "upstream_failed") return error;
    return this.#api.call("POST /v1/sessions/{id}/renew", { params: { id: turn.id } }).then(
      () => error,
      (refusal) => refusal,
    );
  }
}
