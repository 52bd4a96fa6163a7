/**
 * Thrown inside a write to undo it and have `Store.write` run it again. That happens when a freeze must go
 * first, when slow work must be done outside the lock, or when what was prepared no longer fits the state.
 */
export class Retry extends Error {
  /** What to do first, outside the lock. */
  readonly slowWork: (() => Promise<void>) | undefined;

  constructor(slowWork?: () => Promise<void>) {
    super("The write must be run again");
    this.slowWork = slowWork;
  }
}
