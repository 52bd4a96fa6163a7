import { createInterface } from "node:readline";
import { Flags } from "@oclif/core";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { isStandardOutput, writeOutput } from "../../../files/output.ts";
import { readUserText, STANDARD_INPUT } from "../../../files/user-files.ts";
import { type ParcelKind, packParcel, unpackParcel } from "../../../protocol/formats/parcel.ts";
import { ParcelCollector, parcelBlock, parcelParts } from "../../../protocol/formats/parcel-text.ts";
import { withoutProgress } from "../../../terminal/progress.ts";
import { note } from "../../../terminal/terminal.ts";
import { done, type Outcome } from "../../framework/outcome.ts";

export const TRANSFER_FLAGS = {
  out: Flags.string({
    description: "Write it to this new file; by default it is printed",
    helpValue: "FILE",
  }),
  qr: Flags.boolean({ description: "Draw it as QR codes" }),
};

export interface TransferFlags {
  out?: string | undefined;
  qr?: boolean;
  json?: boolean;
}

/** Nobody scans more by hand. */
const MAX_QR_CODES = 100;

/** Outputs signed bundles or decisions: to a file, as QR codes, or as text to paste. */
export async function outputParcels(
  kind: ParcelKind,
  signed: string[],
  { out, qr, json: asJson }: TransferFlags,
  { json, said }: { json: object; said: [sentence: string, ...more: string[]] },
): Promise<Outcome> {
  const parcels = signed.map((each) => packParcel(kind, each));
  const text = parcels.map((parcel) => parcelBlock(kind, parcel)).join("");
  const parts = qr ? parcels.flatMap((parcel) => parcelParts(kind, parcel)) : undefined;
  if (parts && parts.length > MAX_QR_CODES) {
    throw new Refusal(
      "too_large",
      `That takes ${parts.length} QR codes, and the limit is ${MAX_QR_CODES}. Export fewer items, or carry a file with --out.`,
    );
  }
  const file = out === undefined || isStandardOutput(out) ? undefined : out;
  if (file !== undefined) await writeOutput(file, [text]);
  if (asJson) return { json: { ...json, ...(file === undefined ? { text } : { file }), qr: parts } };
  if (parts) await (await import("../../../terminal/qr.ts")).showQrCodes(parts);
  if (file !== undefined) return { text: done(...said) };
  if (!parts) withoutProgress(() => process.stdout.write(text));
  note(said.join("\n"));
  return {};
}

/** A scanner types a line for each code, and never ends its input. */
async function collectTyped(kind: ParcelKind): Promise<ParcelCollector> {
  const end = kind === "bundle" ? "" : ", then press Enter on an empty line";
  note(`Scan or paste the ${kind}${end}.`);
  let typed = "";
  for await (const line of createInterface({ input: process.stdin, terminal: false })) {
    typed += line;
    const isBlank = line.trim() === "";
    if (!isBlank && !/\s0\s*$|END OUTTURN/i.test(line)) continue;
    const { isComplete, missing } = new ParcelCollector(kind).add(typed);
    if (isComplete && isBlank === (kind === "decision")) break;
    if (missing && !isBlank) note(`Waiting for ${missing}.`);
  }
  process.stdin.pause();
  return new ParcelCollector(kind).add(typed);
}

async function readParcels(kind: ParcelKind, path: string): Promise<string[]> {
  const collector =
    path === STANDARD_INPUT && process.stdin.isTTY
      ? await collectTyped(kind)
      : new ParcelCollector(kind).add(await readUserText(path, 2 * LIMITS.bundleBytes));
  return collector.parcels();
}

export async function readBundleInput(path: string): Promise<string> {
  const [parcel = "", ...others] = await readParcels("bundle", path);
  if (others.length === 0) return unpackParcel("bundle", parcel);
  throw new Refusal(
    "invalid_input",
    `That text holds ${others.length + 1} different bundles. Keep only the one you mean.`,
  );
}

export async function readDecisionsInput(path: string): Promise<string[]> {
  const parcels = await readParcels("decision", path);
  if (parcels.length <= LIMITS.bundleItems) return parcels.map((parcel) => unpackParcel("decision", parcel));
  throw new Refusal(
    "too_large",
    `That text holds more than the limit of ${LIMITS.bundleItems} decisions. Split it.`,
  );
}
