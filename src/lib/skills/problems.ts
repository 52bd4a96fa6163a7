import { Refusal } from "../base/errors.ts";

const MAX_LISTED = 20;
const MAX_QUOTED = 80;

/** Someone else's text, made short and inert enough to stand in a message. */
export function inert(text: string, maxLength: number): string {
  const short = text.length > maxLength ? `${text.slice(0, maxLength)}...` : text;
  return short.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export const quote = (text: string): string => `"${inert(text, MAX_QUOTED)}"`;

/** Collects what is wrong with a skill, so that its author can fix it all in one pass. */
export class Problems {
  private readonly listed: string[] = [];
  count = 0;

  /** From here on problems are only counted, so finding their lines is wasted work. */
  get isFull(): boolean {
    return this.listed.length >= MAX_LISTED;
  }

  add(file: string, line: number, message: string): void {
    this.count += 1;
    if (!this.isFull) this.listed.push(`${file}:${line}: ${message}`);
  }

  refusal(): Refusal {
    const unlisted = this.count - this.listed.length;
    const lines = [
      `The skill has ${this.count === 1 ? "a problem" : `${this.count} problems`}:`,
      ...this.listed,
      ...(unlisted > 0 ? [`and ${unlisted} more`] : []),
    ];
    return new Refusal("invalid_input", lines.join("\n"), { problems: this.listed });
  }
}
