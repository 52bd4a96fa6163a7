import { writeSync } from "node:fs";

const QUIET_MS = 1000;

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[2K";

/** Places in the shared memory. `HOLDS` counts the reasons not to draw. */
const [LOCK, HOLDS, IS_DRAWN, QUIET_SINCE] = [0, 1, 2, 3];

const now = () => Math.floor(process.uptime() * 1000);

/** The line of progress on standard error, as the command's thread and the one that draws it both see it. */
export class ProgressLine {
  readonly state: Int32Array;
  #frame = 0;

  /** A new one starts held. */
  constructor(state?: Int32Array) {
    this.state = state ?? new Int32Array(new SharedArrayBuffer(16));
    if (!state) this.state[HOLDS] = 1;
  }

  /** Takes the line off the screen, and counts the silence afresh. */
  clear(moreHolds = 0): void {
    this.#alone((state) => {
      if (state[IS_DRAWN]) write(CLEAR_LINE);
      Atomics.add(state, HOLDS, moreHolds);
      [state[IS_DRAWN], state[QUIET_SINCE]] = [0, now()];
    });
  }

  drawIfDue(label: string, columns: number): void {
    this.#alone((state) => {
      const quiet = now() - Atomics.load(state, QUIET_SINCE);
      if (state[HOLDS] || quiet < QUIET_MS) return;
      const line = `${FRAMES[this.#frame++ % FRAMES.length]} ${label}… ${Math.floor(quiet / 1000)} s`;
      write(CLEAR_LINE + line.slice(0, columns - 1));
      state[IS_DRAWN] = 1;
    });
  }

  #alone(work: (state: Int32Array) => void): void {
    while (Atomics.compareExchange(this.state, LOCK, 0, 1) !== 0) Atomics.wait(this.state, LOCK, 1);
    work(this.state);
    Atomics.store(this.state, LOCK, 0);
    Atomics.notify(this.state, LOCK);
  }
}

/** Not by `process.stderr`, which in a thread waits for the main one. */
function write(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // A terminal that has gone must not cut the work short.
  }
}
