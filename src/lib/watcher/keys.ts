import { setImmediate as afterInput, setTimeout as sleep } from "node:timers/promises";
import type { Keyboard } from "../terminal/keyboard.ts";

export const ESCAPE = "\x1b";

export const isEnter = (keys: string): boolean => /^[\r\n]+$/.test(keys);

/** Reads the keyboard with a timeout. */
export class KeyReader {
  readonly #keyboard: Keyboard;
  #reading: Promise<string> | undefined;

  constructor(keyboard: Keyboard) {
    this.#keyboard = keyboard;
  }

  /** What is typed within the time. Empty means that nothing was, even if this process stalled meanwhile. */
  async readWithin(ms: number): Promise<string> {
    if (!this.#reading) {
      this.#reading = this.#keyboard.read();
      // Ctrl-C may come between two waits, and is thrown by the next.
      this.#reading.catch(() => {});
    }
    const typed = await Promise.race([this.#reading, sleep(ms).then(() => afterInput(""))]);
    if (typed !== "") this.#reading = undefined;
    return typed;
  }
}

/** How far keys move the card, in lines. Keys that arrive together count once, so no page goes unseen. */
export function scrollOf(keys: string, page: number): number | undefined {
  const moves = {
    " ": page,
    "\x1b[6~": page,
    b: -page,
    "\x1b[5~": -page,
    j: 1,
    "\x1b[B": 1,
    k: -1,
    "\x1b[A": -1,
  };
  return Object.entries(moves).find(([key]) => keys.replaceAll(key, "") === "")?.[1];
}
