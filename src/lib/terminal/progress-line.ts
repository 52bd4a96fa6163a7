import { writeSync } from "node:fs";

const SHOW_AFTER_MS = 1000;

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[2K";

/** Indexes into the shared memory. `PAUSES` counts the callers that have paused drawing. */
const [LOCK, PAUSES, IS_DRAWN, IDLE_SINCE] = [0, 1, 2, 3];

const now = () => Math.floor(process.uptime() * 1000);

/** The progress line on standard error. Its state is shared by the main thread and the drawing thread. */
export class ProgressLine {
  readonly state: Int32Array;
  #frame = 0;

  /** A new line starts paused. */
  constructor(state?: Int32Array) {
    this.state = state ?? new Int32Array(new SharedArrayBuffer(16));
    if (!state) this.state[PAUSES] = 1;
  }

  /** Erases the line, restarts the idle time, and adds `pauses` to the pause count. */
  clear(pauses = 0): void {
    this.#withLock((state) => {
      if (state[IS_DRAWN]) write(CLEAR_LINE);
      Atomics.add(state, PAUSES, pauses);
      [state[IS_DRAWN], state[IDLE_SINCE]] = [0, now()];
    });
  }

  drawIfDue(label: string, columns: number): void {
    this.#withLock((state) => {
      const idleMs = now() - Atomics.load(state, IDLE_SINCE);
      if (state[PAUSES] || idleMs < SHOW_AFTER_MS) return;
      const line = `${FRAMES[this.#frame++ % FRAMES.length]} ${label}… ${Math.floor(idleMs / 1000)} s`;
      write(CLEAR_LINE + line.slice(0, columns - 1));
      state[IS_DRAWN] = 1;
    });
  }

  #withLock(work: (state: Int32Array) => void): void {
    while (Atomics.compareExchange(this.state, LOCK, 0, 1) !== 0) Atomics.wait(this.state, LOCK, 1);
    work(this.state);
    Atomics.store(this.state, LOCK, 0);
    Atomics.notify(this.state, LOCK);
  }
}

/** Bypasses `process.stderr`, which in a worker waits for the main thread. */
function write(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // A closed terminal must not make the command fail.
  }
}
