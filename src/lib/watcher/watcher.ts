import { Refusal } from "../base/errors.ts";
import type { Operator } from "../cli/framework/operator.ts";
import type { Outcome } from "../cli/framework/outcome.ts";
import { decisionOn, requirePins } from "../cli/signing/sign-subject.ts";
import { type SigningKey, unlockKey } from "../cli/signing/signing-key.ts";
import type { ApiClient } from "../client/api-client.ts";
import { Keyboard } from "../terminal/keyboard.ts";
import { edited } from "../terminal/prompts.ts";
import { talkSurface } from "../terminal/terminal.ts";
import { Desk } from "./desk.ts";
import { Feed } from "./feed.ts";
import { drawFrame } from "./frame.ts";
import { ESCAPE, isEnter, Keys, scrollOf } from "./keys.ts";
import type { OpenCard } from "./open-card.ts";
import { Screen } from "./screen.ts";

const TICK_MS = 100;

/** Keys count once a card has been up, and the keyboard still, for this long: more than a key's repeat delay. */
const STILL_MS = 700;

/** A key that others follow this quickly is the start of a word, typed into the wrong window. */
const ALONE_MS = 200;

const LONGEST_REASON = 500;

const TOO_NARROW = ["Widen this", "window."];

/** Turns keys into answers, each only for the card that it was typed under. */
class Watcher {
  readonly #operator: Operator;
  readonly #screen: Screen;
  readonly #feed: Feed;
  readonly #desk: Desk;
  readonly #place: string;
  readonly #lockAfter: number;
  #key: SigningKey | undefined;
  #answeredAt = Date.now();
  /** The card that is on the screen, and since when nothing stray has been typed under it. */
  #shown: OpenCard | undefined;
  #stillSince = 0;
  #armed = false;
  #failure: unknown;

  constructor(operator: Operator, api: ApiClient, screen: Screen, place: string, lockAfter: number) {
    this.#operator = operator;
    this.#screen = screen;
    this.#feed = new Feed(api, () => screen.ring());
    this.#desk = new Desk(api, this.#feed);
    this.#place = place;
    this.#lockAfter = lockAfter;
  }

  /** Takes the only reference to the key, so that locking lets go of it. */
  async run(keys: SigningKey[]): Promise<void> {
    this.#key = keys.pop();
    const ending = new AbortController();
    this.#feed.follow(ending.signal).catch((error) => (this.#failure = error));
    try {
      // The keyboard is let go for each signature, which may need to prompt.
      for (;;) {
        const card = await Keyboard.use((keyboard) => this.#untilYes(new Keys(keyboard)));
        if (!card) return;
        await this.#approve(card);
      }
    } finally {
      ending.abort();
    }
  }

  /** The card that the person says yes to, or undefined if they quit. */
  async #untilYes(keys: Keys): Promise<OpenCard | undefined> {
    for (this.#disarm(); ; ) {
      if (this.#failure) throw this.#failure;
      await this.#desk.catchUp();
      const isDrawn = this.#draw();
      const typed = await keys.within(TICK_MS);
      if (Date.now() - this.#answeredAt >= this.#lockAfter) this.#key = undefined;
      const { card } = this.#desk;
      if (typed === "") this.#armed ||= performance.now() - this.#stillSince >= STILL_MS;
      else if (!isDrawn && typed !== "q") continue;
      else if (card?.reason !== undefined) await this.#typeReason(card, card.reason, typed);
      else if (typed === "q") return undefined;
      else if (card && (await this.#press(card, typed, keys)) === "yes") return card;
      else if (!card && isEnter(typed)) this.#desk.recallSkipped();
    }
  }

  async #press(card: OpenCard, typed: string, keys: Keys): Promise<"yes" | undefined> {
    const desk = this.#desk;
    const lines = scrollOf(typed, card.page);
    if (lines !== undefined) return void card.scroll(lines);
    if (card.over) return isEnter(typed) ? void desk.putAside(card, "done") : undefined;
    if (!this.#armed) return void this.#disarm();
    this.#answeredAt = Date.now();
    if (typed.startsWith("n")) return void (await this.#typeReason(card, "", typed.slice(1)));

    // An Enter out of habit does not spoil a key, and alone it does nothing.
    const key = (typed + (await keys.within(ALONE_MS))).replace(/[\r\n]$/, "");
    if (key === "y" && card.isRead) return "yes";
    this.#disarm();
    if (key === "s") desk.skip(card);
    else if (key === "F") await desk.freeze(card);
    else if (key === "e" && card.request.covers !== null) await desk.toggleExtension(card);
    else if (key === "y") desk.message = "Read the card to its end first. Space goes on.";
    else
      desk.message = key === "f" ? "Freezing takes a capital F." : "That was no answer. Press one key alone.";
    return undefined;
  }

  async #typeReason(card: OpenCard, soFar: string, typed: string): Promise<void> {
    const [text = "", ...afterEnter] = typed.split(/[\r\n]/);
    const isCancelled = typed === ESCAPE;
    const reason = typed.startsWith(ESCAPE)
      ? soFar
      : edited(soFar + text)
          .slice(0, LONGEST_REASON)
          .toWellFormed();
    card.reason = isCancelled || afterEnter.length > 0 ? undefined : reason;
    this.#desk.message =
      card.reason === undefined ? "" : "The agent will be told. Enter denies, Esc goes back.";
    this.#disarm();
    if (afterEnter.length > 0) await this.#desk.deny(card, reason);
  }

  async #approve(card: OpenCard): Promise<void> {
    await this.#desk.approve(card, async () => {
      this.#screen.yieldLastLine();
      this.#key ??= await unlockKey(this.#operator.home, undefined, "approve this");
      this.#answeredAt = Date.now();
      return decisionOn(this.#operator, card.request, card.known, this.#key.sign);
    });
  }

  #disarm(): void {
    [this.#armed, this.#stillSince] = [false, performance.now()];
  }

  /** False in a window so narrow that lines would wrap, and push the top of a card out of sight. */
  #draw(): boolean {
    const surface = talkSurface();
    if (this.#screen.width < surface.width) {
      this.#shown = undefined;
      this.#screen.show(Array.from({ length: this.#screen.height }, (_, row) => TOO_NARROW[row] ?? ""));
      return false;
    }
    const desk = this.#desk;
    const { card, behind, message } = desk;
    const isNew = card !== this.#shown;
    this.#shown = card;
    const scene = {
      place: this.#place,
      connected: this.#feed.connected,
      unlocked: this.#key !== undefined,
      waiting: Math.max(0, this.#feed.queue.total - desk.count("done")),
      skipped: desk.count("skipped"),
      armed: this.#armed && !isNew,
    };
    this.#screen.show(drawFrame({ ...scene, card, behind, message }, surface, this.#screen.height));
    if (isNew) this.#disarm();
    return true;
  }
}

export async function watch(operator: Operator, lockAfter: number): Promise<Outcome> {
  const { person } = requirePins(operator);
  const api = await operator.api();
  const { workspace } = await api.call("GET /v1/status");
  const keys = [await unlockKey(operator.home, undefined, "watch for requests")];
  await Screen.use((screen) =>
    new Watcher(operator, api, screen, `${person} in ${workspace}`, lockAfter).run(keys),
  ).catch((error) => {
    if (!(error instanceof Refusal && error.code === "cancelled")) throw error;
  });
  return {};
}
