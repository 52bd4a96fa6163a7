const [ALTERNATE_SCREEN, NORMAL_SCREEN] = ["\x1b[?1049h", "\x1b[?1049l"];
const [HIDE_CURSOR, SHOW_CURSOR] = ["\x1b[?25l", "\x1b[?25h"];
const [HOME, CLEAR_LINE, BELL] = ["\x1b[H", "\x1b[2K", "\x07"];

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const DEFAULT_HEIGHT = 24;

const write = (text: string): void => void process.stderr.write(text);

/** The terminal's alternate screen. The normal screen is restored however the watcher ends. */
export class Screen {
  #shown = "";

  static async use<T>(work: (screen: Screen) => Promise<T>): Promise<T> {
    const restore = () => {
      for (const signal of SIGNALS) process.off(signal, restoreAndExit);
      write(SHOW_CURSOR + NORMAL_SCREEN);
    };
    const restoreAndExit = (signal: NodeJS.Signals) => {
      restore();
      process.kill(process.pid, signal);
    };
    for (const signal of SIGNALS) process.on(signal, restoreAndExit);
    write(ALTERNATE_SCREEN);
    return work(new Screen()).finally(restore);
  }

  get width(): number {
    return process.stderr.columns || Number.POSITIVE_INFINITY;
  }

  get height(): number {
    return process.stderr.rows || DEFAULT_HEIGHT;
  }

  show(lines: string[]): void {
    const text = lines.map((line) => CLEAR_LINE + line).join("\r\n");
    if (text !== this.#shown) write(HIDE_CURSOR + HOME + text);
    this.#shown = text;
  }

  /** Leaves the card up, and the last line to a prompt. */
  releaseLastLine(): void {
    this.#shown = "";
    write(`\r${CLEAR_LINE}${SHOW_CURSOR}`);
  }

  ringBell(): void {
    write(BELL);
  }
}
