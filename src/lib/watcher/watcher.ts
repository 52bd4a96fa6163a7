import { Refusal } from "../base/errors.ts";
import type { Operator } from "../cli/framework/operator.ts";
import type { Outcome } from "../cli/framework/outcome.ts";
import { requirePins, signSubject } from "../cli/signing/sign-subject.ts";
import { type SigningKey, unlockKey } from "../cli/signing/signing-key.ts";
import type { ApiClient } from "../client/api-client.ts";
import { isHostRequest } from "../protocol/kinds/egress.ts";
import { Keyboard } from "../terminal/keyboard.ts";
import { applyEditingKeys } from "../terminal/prompts.ts";
import { stderrSurface } from "../terminal/terminal.ts";
import { drawFrame } from "./frame.ts";
import { ESCAPE, isEnter, KeyReader, scrollOf } from "./keys.ts";
import type { OpenCard } from "./open-card.ts";
import { QueueFeed } from "./queue-feed.ts";
import { ReviewQueue } from "./review-queue.ts";
import { Screen } from "./screen.ts";

const TICK_MS = 100;

/** Keys count once a card has been shown, with no typing, for this long. It exceeds a key's repeat delay. */
const ARM_DELAY_MS = 700;

/** A key that others follow this quickly is the start of a word, typed into the wrong window. */
const SINGLE_KEY_MS = 200;

const MAX_REASON_LENGTH = 500;

const TOO_NARROW = ["Widen this", "window."];

/** Turns keys into answers, each only for the card that it was typed under. */
class Watcher {
  readonly #operator: Operator;
  readonly #screen: Screen;
  readonly #feed: QueueFeed;
  readonly #queue: ReviewQueue;
  readonly #location: string;
  readonly #lockAfterMs: number;
  #key: SigningKey | undefined;
  #answeredAt = Date.now();
  /** The card on the screen. `#idleSince` is when it appeared, or when a stray key was last pressed. */
  #shown: OpenCard | undefined;
  #idleSince = 0;
  #armed = false;
  #failure: unknown;

  constructor(operator: Operator, api: ApiClient, screen: Screen, location: string, lockAfterMs: number) {
    this.#operator = operator;
    this.#screen = screen;
    this.#feed = new QueueFeed(api, () => screen.ringBell());
    this.#queue = new ReviewQueue(api, this.#feed);
    this.#location = location;
    this.#lockAfterMs = lockAfterMs;
  }

  /** Takes the only reference to the key, so that locking lets go of it. */
  async run(keys: SigningKey[]): Promise<void> {
    this.#key = keys.pop();
    const stop = new AbortController();
    this.#feed.follow(stop.signal).catch((error) => (this.#failure = error));
    try {
      // The keyboard is released for each signature, which may need to prompt.
      for (;;) {
        const card = await Keyboard.use((keyboard) => this.#waitForApproval(new KeyReader(keyboard)));
        if (!card) return;
        await this.#approve(card);
      }
    } finally {
      stop.abort();
    }
  }

  /** Resolves to the card that the person approves, or undefined if they quit. */
  async #waitForApproval(keys: KeyReader): Promise<OpenCard | undefined> {
    for (this.#disarm(); ; ) {
      if (this.#failure) throw this.#failure;
      await this.#queue.refresh();
      const isDrawn = this.#draw();
      const typed = await keys.readWithin(TICK_MS);
      if (Date.now() - this.#answeredAt >= this.#lockAfterMs) this.#key = undefined;
      const { card } = this.#queue;
      if (typed === "") this.#armed ||= performance.now() - this.#idleSince >= ARM_DELAY_MS;
      else if (!isDrawn && typed !== "q") continue;
      else if (card?.reason !== undefined) await this.#typeReason(card, card.reason, typed);
      else if (typed === "q") return undefined;
      else if (card && (await this.#press(card, typed, keys)) === "approve") return card;
      else if (!card && isEnter(typed)) this.#queue.restoreSkipped();
    }
  }

  async #press(card: OpenCard, typed: string, keys: KeyReader): Promise<"approve" | undefined> {
    const queue = this.#queue;
    const lines = scrollOf(typed, card.pageSize);
    if (lines !== undefined) return void card.scroll(lines);
    if (card.closedReason) return isEnter(typed) ? void queue.dismiss(card, "done") : undefined;
    if (!this.#armed) return void this.#disarm();
    this.#answeredAt = Date.now();
    if (typed.startsWith("n")) return void (await this.#typeReason(card, "", typed.slice(1)));

    // An Enter after the key is ignored, and Enter alone does nothing.
    const key = (typed + (await keys.readWithin(SINGLE_KEY_MS))).replace(/[\r\n]$/, "");
    if (key === "y" && card.isRead) return "approve";
    this.#disarm();
    if (key === "s") queue.skip(card);
    else if (key === "F") await queue.freeze(card);
    else if (key === "e" && card.request.covers !== null) await queue.toggleExtension(card);
    else if (key === "y") queue.message = "Read the card to its end first. Space goes on.";
    else
      queue.message =
        key === "f" ? "Freezing takes a capital F." : "That was not an answer. Press a single key.";
    return undefined;
  }

  async #typeReason(card: OpenCard, soFar: string, typed: string): Promise<void> {
    const [text = "", ...afterEnter] = typed.split(/[\r\n]/);
    const isCancelled = typed === ESCAPE;
    const reason = typed.startsWith(ESCAPE)
      ? soFar
      : applyEditingKeys(soFar + text)
          .slice(0, MAX_REASON_LENGTH)
          .toWellFormed();
    card.reason = isCancelled || afterEnter.length > 0 ? undefined : reason;
    this.#queue.message =
      card.reason === undefined
        ? ""
        : `The agent will be told${isHostRequest(card.request) ? ", and cannot ask for this host again" : ""}. Enter denies, Esc goes back.`;
    this.#disarm();
    if (afterEnter.length > 0) await this.#queue.deny(card, reason);
  }

  async #approve(card: OpenCard): Promise<void> {
    await this.#queue.approve(card, async () => {
      this.#screen.releaseLastLine();
      this.#key ??= await unlockKey(this.#operator.home, undefined, "approve this");
      this.#answeredAt = Date.now();
      return signSubject(this.#operator, card.request, card.known, this.#key.sign);
    });
  }

  #disarm(): void {
    [this.#armed, this.#idleSince] = [false, performance.now()];
  }

  /** False in a window so narrow that lines would wrap, and push the top of a card out of sight. */
  #draw(): boolean {
    const surface = stderrSurface();
    if (this.#screen.width < surface.width) {
      this.#shown = undefined;
      this.#screen.show(Array.from({ length: this.#screen.height }, (_, row) => TOO_NARROW[row] ?? ""));
      return false;
    }
    const queue = this.#queue;
    const { card, upcoming, message } = queue;
    const isNew = card !== this.#shown;
    this.#shown = card;
    const scene = {
      location: this.#location,
      connected: this.#feed.connected,
      unlocked: this.#key !== undefined,
      waiting: Math.max(0, this.#feed.queue.total - queue.count("done")),
      skipped: queue.count("skipped"),
      armed: this.#armed && !isNew,
    };
    this.#screen.show(drawFrame({ ...scene, card, upcoming, message }, surface, this.#screen.height));
    if (isNew) this.#disarm();
    return true;
  }
}

export async function watch(operator: Operator, lockAfterMs: number): Promise<Outcome> {
  const { person } = requirePins(operator);
  const api = await operator.api();
  const { workspace } = await api.call("GET /v1/status");
  const keys = [await unlockKey(operator.home, undefined, "watch for requests")];
  await Screen.use((screen) =>
    new Watcher(operator, api, screen, `${person} in ${workspace}`, lockAfterMs).run(keys),
  ).catch((error) => {
    if (!(error instanceof Refusal && error.code === "cancelled")) throw error;
  });
  return {};
}
