/** Makes the state fit a clock that went from `reached` back to `backTo`, and calls `resume` as that commits. */
export type Rewind = (reached: number, backTo: number, resume: () => void) => Promise<unknown>;

/**
 * The time that decisions go by. When the system's clock goes back, this one stands still until the state has
 * been made to fit, so that nothing expired is live in between. A freeze does not have to wait for that.
 */
export class Clock {
  #last = 0;
  #rewind: Rewind | undefined;
  #rewinding: Promise<unknown> | undefined;
  #isHeld = false;

  /** `reached` is the latest time that the plane is known to have seen. */
  watch(reached: number, rewind: Rewind | undefined): void {
    [this.#last, this.#rewind] = [reached, rewind];
    this.now();
  }

  get isHeld(): boolean {
    return this.#isHeld;
  }

  now(): number {
    const now = Date.now();
    if (this.#isHeld) return Math.max(now, this.#last);
    if (now < this.#last && this.#rewind) this.#hold(this.#rewind, now);
    else this.#last = now;
    return this.#last;
  }

  /** Resolves when the latest rewind has ended. */
  async settled(): Promise<void> {
    await this.#rewinding;
  }

  #hold(rewind: Rewind, backTo: number): void {
    let hasResumed = false;
    const resume = () => {
      [hasResumed, this.#isHeld, this.#last] = [true, false, backTo];
    };
    this.#isHeld = true;
    this.#rewinding = rewind(this.#last, backTo, resume).finally(() => {
      // The next reading finds the clock behind again, and tries again.
      if (!hasResumed) this.#isHeld = false;
    });
  }
}
