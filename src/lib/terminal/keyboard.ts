import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../base/errors.ts";
import { clearProgress } from "./progress.ts";

/** Input that pauses for this long has ended: a paste, or keys typed ahead. */
const IDLE_MS = 60;

const INTERRUPT = "\x03";

export const cancelled = (): Refusal => new Refusal("cancelled", "Cancelled. Nothing was changed.");

/** The terminal's keys as they are typed, with no echo. */
export class Keyboard {
  #typed = "";
  #closed = false;
  #wake = () => {};

  static async use<T>(work: (keyboard: Keyboard) => Promise<T>): Promise<T> {
    const { stdin } = process;
    clearProgress();
    const keyboard = new Keyboard();
    const onData = (text: string) => keyboard.#receive(text);
    const onEnd = () => keyboard.#receive(INTERRUPT);
    stdin.setRawMode(true).setEncoding("utf8").on("data", onData).on("end", onEnd).resume();
    try {
      return await work(keyboard);
    } finally {
      stdin.off("data", onData).off("end", onEnd).pause();
      if (!stdin.readableEnded) stdin.setRawMode(false);
    }
  }

  #receive(text: string): void {
    this.#typed += text;
    this.#closed ||= text.includes(INTERRUPT);
    this.#wake();
  }

  /** Reads until typing pauses. Callers drop the result to discard keys that were typed ahead. */
  async drain(): Promise<string> {
    for (let seen = -1; seen !== this.#typed.length; await sleep(IDLE_MS)) seen = this.#typed.length;
    return this.#take();
  }

  /** Waits for some keys. Ctrl-C cancels. */
  async read(): Promise<string> {
    if (this.#typed === "") await new Promise<void>((resolve) => (this.#wake = resolve));
    return this.#take();
  }

  #take(): string {
    if (this.#closed) throw cancelled();
    const typed = this.#typed;
    this.#typed = "";
    return typed;
  }
}
