import { Refusal } from "../../base/errors.ts";
import { CHECKSUM_LENGTH, type ParcelKind } from "./parcel.ts";

/** The two ways in which a parcel travels: a block in a file, or numbered parts in QR codes. */

/** With its heading, a part fills a QR code that 80 columns can draw. */
const PART_LENGTH = 600;

const MAX_MISSING_PARTS_LISTED = 20;

const pieces = (text: string, length: number): string[] =>
  Array.from({ length: Math.ceil(text.length / length) }, (_, index) =>
    text.slice(index * length, (index + 1) * length),
  );

export function parcelBlock(kind: ParcelKind, parcel: string): string {
  const label = `OUTTURN ${kind.toUpperCase()}`;
  return `-----BEGIN ${label}-----\n${pieces(parcel, 64).join("\n")}\n-----END ${label}-----\n`;
}

/** A decision is always one part. The final 0, which base32 lacks, ends the data. */
export function parcelParts(kind: ParcelKind, parcel: string): string[] {
  const [checksum, body] = [parcel.slice(0, CHECKSUM_LENGTH), parcel.slice(CHECKSUM_LENGTH)];
  const all = kind === "decision" ? [body] : pieces(body, PART_LENGTH);
  return all.map(
    (data, index) =>
      `OUTTURN ${kind.toUpperCase()} PART ${index + 1} OF ${all.length} ID ${checksum} ${data} 0`,
  );
}

const BLOCK = /BEGINOUTTURN(BUNDLE|DECISION)(.*?)(?:ENDOUTTURN\1|$)/g;
const PART = /OUTTURN(BUNDLE|DECISION)PART(\d{1,6})OF(\d{1,6})ID([A-Z2-7]{8})([A-Z2-7]*)/g;

const OTHER_KIND: Record<ParcelKind, string> = {
  bundle: "That is a signed decision, not a bundle. Hand it in with `outturn offline submit`.",
  decision: "That is a bundle, and nobody has signed it yet. Sign it with `outturn offline sign`.",
};

/** Gathers parcels of one kind from text. Only letters and digits count, in either case. */
export class ParcelCollector {
  readonly #kind: ParcelKind;
  readonly #blocks: string[] = [];
  readonly #sets = new Map<string, { total: number; parts: Map<number, string> }>();
  #sawOtherKind = false;

  constructor(kind: ParcelKind) {
    this.#kind = kind;
  }

  /** Takes text that holds whole blocks and whole parts, in any order and with any repeats. */
  add(text: string): this {
    const squeezed = text.replace(/[^A-Za-z0-9]+/g, "").toUpperCase();
    for (const [, kind, parcel = ""] of squeezed.matchAll(BLOCK))
      if (this.#wants(kind)) this.#blocks.push(parcel);
    for (const [, kind, number, total, checksum = "", data = ""] of squeezed.matchAll(PART)) {
      if (!this.#wants(kind)) continue;
      const set = this.#sets.get(checksum) ?? { total: Number(total), parts: new Map() };
      this.#sets.set(checksum, set);
      if (Number(number) >= 1 && Number(number) <= set.total) set.parts.set(Number(number), data);
    }
    return this;
  }

  #wants(kind = ""): boolean {
    const wanted = kind.toLowerCase() === this.#kind;
    this.#sawOtherKind ||= !wanted;
    return wanted;
  }

  /** Which parts have yet to come, in words; undefined if none. */
  get missing(): string | undefined {
    const short = [...this.#sets.values()].find(({ total, parts }) => parts.size < total);
    if (!short) return undefined;
    const numbers = Array.from({ length: short.total }, (_, index) => index + 1).filter(
      (each) => !short.parts.has(each),
    );
    const named =
      numbers.slice(0, MAX_MISSING_PARTS_LISTED).join(", ") +
      (numbers.length > MAX_MISSING_PARTS_LISTED ? " and more" : "");
    return `${numbers.length === 1 ? "part" : "parts"} ${named} of ${short.total}`;
  }

  get isComplete(): boolean {
    return (this.#blocks.length + this.#sets.size > 0 || this.#sawOtherKind) && this.missing === undefined;
  }

  /** Refuses unless there is at least one, and every part of each. */
  parcels(): string[] {
    const { missing } = this;
    if (missing)
      throw new Refusal(
        "invalid_bundle",
        `That ${this.#kind} lacks ${missing}. Scan every part, in any order.`,
      );
    const joined = [...this.#sets].map(
      ([checksum, { total, parts }]) =>
        checksum + Array.from({ length: total }, (_, index) => parts.get(index + 1)).join(""),
    );
    const all = [...new Set([...this.#blocks, ...joined])];
    if (all.length > 0) return all;
    if (this.#sawOtherKind) throw new Refusal("invalid_input", OTHER_KIND[this.#kind]);
    throw new Refusal(
      "invalid_bundle",
      `There is no ${this.#kind} in that text. Copy all of it, from its BEGIN line to its END line.`,
    );
  }
}
