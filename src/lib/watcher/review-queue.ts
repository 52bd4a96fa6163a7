import { type ErrorCode, Refusal } from "../base/errors.ts";
import { defaultTimesFor } from "../cli/features/approvals.ts";
import type { ApiClient } from "../client/api-client.ts";
import { isOutage } from "../client/events.ts";
import type { ApprovalSummary, ApprovalView } from "../protocol/api/approvals.ts";
import type { DecisionBody } from "../protocol/api/proposals.ts";
import { isHostRequest } from "../protocol/kinds/egress.ts";
import { shortId } from "../protocol/model/names.ts";
import { OpenCard } from "./open-card.ts";
import type { QueueFeed } from "./queue-feed.ts";

/** A request that is refused for one of these has left the queue, or is about to. */
const CLOSED_CODES: ErrorCode[] = ["already_decided", "expired", "frozen", "effect_changed", "not_found"];

const labelOf = ({ id, title }: ApprovalSummary): string => `${shortId(id)}, ${title}`;

function closedReasonOf(request: ApprovalView): string | undefined {
  const { state, answered_by } = request;
  // The feed lists only the head of a long queue.
  if (state === "pending") return undefined;
  if (state === "expired" && isHostRequest(request))
    return "This request is over: a rule was added for its host, it ran out, or a freeze ended it.";
  if (state === "expired")
    return "This request is over: it ran out, its skill changed, or a freeze ended it.";
  if (answered_by === null) return "The agent confirmed this in chat, and it has gone ahead.";
  return `${answered_by} has ${state === "denied" ? "denied" : "approved"} this request.`;
}

/** Tracks which request is open, and sends the person's answers. Key handling is in `watcher.ts`. */
export class ReviewQueue {
  card: OpenCard | undefined;
  message = "";
  readonly #api: ApiClient;
  readonly #feed: QueueFeed;
  /** Requests that the feed still lists, and that are not to be shown. */
  #dismissed = new Map<string, "done" | "skipped">();

  constructor(api: ApiClient, feed: QueueFeed) {
    this.#api = api;
    this.#feed = feed;
  }

  get upcoming(): ApprovalSummary[] {
    return this.#feed.queue.items.filter(
      ({ id }) => !this.#dismissed.has(id) && id !== this.card?.request.id,
    );
  }

  count(outcome: "done" | "skipped"): number {
    return [...this.#dismissed.values()].filter((each) => each === outcome).length;
  }

  /** Opens the next card if none is open. An open card is never replaced, only marked as closed. */
  async refresh(): Promise<void> {
    if (!this.#feed.connected) return;
    const listed = new Set(this.#feed.queue.items.map(({ id }) => id));
    this.#dismissed = new Map([...this.#dismissed].filter(([id]) => listed.has(id)));
    const { card } = this;
    const request = card?.request ?? this.upcoming[0];
    if (!request || (card && (card.closedReason || listed.has(request.id)))) return;
    const { id } = request;
    try {
      if (card)
        card.closedReason = closedReasonOf(
          await this.#api.call("GET /v1/approvals/{id}", { params: { id } }),
        );
      else this.card = await OpenCard.load(this.#api, id);
    } catch (error) {
      if (isOutage(error)) return;
      if (!(error instanceof Refusal) || card || error.status === 401) throw error;
      // Someone who may answer calls and not add rules goes on watching.
      if (error.code === "forbidden" && !isHostRequest(request)) throw error;
      const isClosed = CLOSED_CODES.includes(error.code);
      this.#dismissed.set(id, isClosed ? "done" : "skipped");
      if (!isClosed) this.message = `Skipped ${shortId(id)}. ${error.message}`;
    }
  }

  dismiss({ request }: OpenCard, outcome: "done" | "skipped", message = ""): void {
    this.#dismissed.set(request.id, outcome);
    [this.card, this.message] = [undefined, message];
  }

  restoreSkipped(): void {
    this.#dismissed = new Map([...this.#dismissed].filter(([, outcome]) => outcome === "done"));
  }

  skip(card: OpenCard): void {
    this.dismiss(card, "skipped", `Last card: skipped ${labelOf(card.request)}.`);
  }

  approve(card: OpenCard, sign: () => Promise<DecisionBody>): Promise<void> {
    return this.#attempt(async () => {
      const [params, body] = [{ id: card.request.id }, { ...(await sign()), extend: card.extend }];
      await this.#api.call("POST /v1/approvals/{id}/approve", { params, body });
      this.dismiss(card, "done", `Last card: approved ${labelOf(card.request)}.`);
    });
  }

  deny(card: OpenCard, reason: string): Promise<void> {
    return this.#attempt(async () => {
      await this.#api.call("POST /v1/approvals/{id}/deny", {
        params: { id: card.request.id },
        body: { reason },
      });
      this.dismiss(card, "done", `Last card: denied ${labelOf(card.request)}.`);
    });
  }

  /** Switches between the card for this one call and the card for an extended approval. */
  toggleExtension(card: OpenCard): Promise<void> {
    return this.#attempt(async () => {
      this.card = await OpenCard.load(
        this.#api,
        card.request.id,
        card.extend ? undefined : defaultTimesFor(card.request),
      );
      this.message = "";
    });
  }

  freeze(card: OpenCard): Promise<void> {
    const { origin, id } = card.request;
    return this.#attempt(async () => {
      const reason = `from the watcher, at request ${shortId(id)}`;
      const freeze = await this.#api.call("POST /v1/freezes", {
        body: { scope: "agent", scope_id: origin.agent, reason },
      });
      this.dismiss(
        card,
        "done",
        `Frozen: agent ${origin.agent}. To lift it: outturn freezes lift ${shortId(freeze.id)}`,
      );
    });
  }

  /** A refusal is shown under the card, which stays. */
  async #attempt(answer: () => Promise<void>): Promise<void> {
    try {
      await answer();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.message = `That did not go through. ${error.message}`;
    }
  }
}
