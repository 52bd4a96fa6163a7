import { Redactor } from "../redact/redactor.ts";
import { fold } from "./layout.ts";
import { inert } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";
import { textWidth } from "./width.ts";

export const MODEL_GUTTER = "admin │";

/** Text with no spaces is buffered up to this length, and then drawn in pieces. */
const MAX_BUFFERED_LENGTH = 200;

/** Breaks up link and image syntax, so that a Markdown renderer cannot hide an address or fetch an image. */
export const defuseLinks = (text: string): string =>
  text
    .replace(/!+\[/g, "[")
    .replaceAll("](", "] (")
    .replace(/<(?=img|a\b)/gi, "< ");

/**
 * Draws a model's text as it streams in: redacted, escaped, and with a gutter on every line, so that it
 * cannot pass for the command's own output. Lines are wrapped here, because the terminal's own wrapping
 * would leave the gutter out.
 */
export class ModelText {
  readonly #write: (text: string) => void;
  readonly #gutter: string;
  readonly #width: number;
  readonly #redactor = new Redactor().body("text/plain");
  readonly #decoder = new TextDecoder();
  #buffered = "";
  #hasStarted = false;
  #breaks = 0;
  #spaces = 0;
  #column = 0;

  constructor({ paint, width }: Surface, write: (text: string) => void) {
    this.#write = write;
    this.#gutter = paint.cyan(MODEL_GUTTER);
    this.#width = width - MODEL_GUTTER.length - 2;
  }

  add(text: string): void {
    this.#consume(this.#redactor.push(Buffer.from(text)), false);
  }

  end(): void {
    this.#consume(this.#redactor.end(), true);
    if (this.#hasStarted) this.#write("\n");
  }

  #consume(bytes: Buffer, isLast: boolean): void {
    const text = this.#buffered + this.#decoder.decode(bytes, { stream: !isLast });
    const parts = text.split(/([ \t\n]|\r\n)/);
    this.#buffered = isLast ? "" : (parts.pop() ?? "");
    if (this.#buffered.length > MAX_BUFFERED_LENGTH) {
      // A mark that may begin a link stays with what follows it.
      const cut = this.#buffered.search(/[^!\]<\r]{8}.{0,64}$/su);
      parts.push(this.#buffered.slice(0, cut < 0 ? undefined : cut));
      this.#buffered = cut < 0 ? "" : this.#buffered.slice(cut);
    }
    this.#write(parts.map((part) => this.#draw(part)).join(""));
  }

  #draw(part: string): string {
    if (part.endsWith("\n")) [this.#breaks, this.#spaces] = [this.#breaks + 1, 0];
    else if (part === " " || part === "\t") this.#spaces += part === " " ? 1 : 2;
    else if (part !== "")
      return fold(inert(defuseLinks(part)), this.#width)
        .map((piece) => this.#place(piece))
        .join("");
    return "";
  }

  #place(word: string): string {
    const size = textWidth(word);
    const startsLine = !this.#hasStarted || this.#breaks > 0;
    const fits = (startsLine ? 0 : this.#column) + this.#spaces + size <= this.#width;
    const spaces = fits ? this.#spaces : 0;
    let lead = "";
    if (startsLine || !fits) {
      const blank = this.#breaks > 1 ? `${this.#gutter}\n` : "";
      lead = `${this.#hasStarted ? `\n${blank}` : ""}${this.#gutter} `;
      this.#column = 0;
    }
    [this.#hasStarted, this.#breaks, this.#spaces] = [true, 0, 0];
    this.#column += spaces + size;
    return lead + " ".repeat(spaces) + word;
  }
}
