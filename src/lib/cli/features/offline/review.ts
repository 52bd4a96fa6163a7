import { Refusal } from "../../../base/errors.ts";
import type { Bundle } from "../../../protocol/api/offline.ts";
import type { SubjectView } from "../../../protocol/api/proposals.ts";
import { readPinnedBundle } from "../../../protocol/formats/bundle.ts";
import type { Sign } from "../../../protocol/formats/statement.ts";
import { type KnownEffect, recognizeEffect } from "../../../protocol/kinds/index.ts";
import { shortId } from "../../../protocol/model/names.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import {
  requirePins,
  reviewAndSign,
  type SigningFlags,
  showCard,
  signSubject,
  VERBS,
} from "../../signing/sign-subject.ts";
import { requireAbleToSign, unlockKey } from "../../signing/signing-key.ts";
import { readBundleInput } from "./transfer.ts";

export const openBundle = async ({ pins }: Operator, path: string): Promise<Bundle> =>
  readPinnedBundle(await readBundleInput(path), pins?.plane_fingerprint);

export const planeTime = (time: string): string => `${time.slice(0, 19).replace("T", " ")} UTC`;

/** This machine's clock may be wrong, so a card gives the plane's times and never "in 5 min". */
export const asExported = (item: SubjectView, { exported_at }: Bundle) => ({
  ...item,
  undated: true,
  context: { ...item.context, exported: planeTime(exported_at), hand_in_before: planeTime(item.expires_at) },
});

export function chosenItems({ items }: Bundle, references: string[]): SubjectView[] {
  const named = references.map((reference) => {
    const wanted = reference.trim().toLowerCase();
    const found = items.filter(({ id }) => id === wanted || shortId(id) === wanted);
    if (found.length === 1 && found[0]) return found[0];
    throw new Refusal(
      "not_found",
      `${reference.slice(0, 80)} is not the id of one item in that bundle. \`outturn offline show\` lists them.`,
    );
  });
  return references.length > 0 ? [...new Set(named)] : items;
}

/** A bundle does not say who holds what, but an effect may name its signers. */
function whyCannotSign({ effect }: SubjectView, person: string): Refusal | undefined {
  const named = effect.signers.flat().map((requirement) => requirement.person ?? person);
  if (named.includes(person)) return undefined;
  return new Refusal("forbidden", `Only ${named[0]} can sign this, and this machine signs as ${person}.`);
}

export interface SignedItem {
  item: SubjectView;
  signature: string;
}

export async function signItems(
  operator: Operator,
  bundle: Bundle,
  items: SubjectView[],
  flags: SigningFlags,
): Promise<SignedItem[]> {
  const [item, ...others] = items;
  if (!item)
    throw new Refusal(
      "invalid_input",
      "That bundle holds nothing to sign. It serves `outturn offline trust`.",
    );
  if (others.length === 0) {
    const problem = whyCannotSign(item, requirePins(operator).person);
    if (problem) throw problem;
    return [{ item, signature: (await reviewAndSign(operator, asExported(item, bundle), flags)).signature }];
  }
  if (!canPrompt() || flags.hash !== undefined || flags["passphrase-file"] !== undefined) {
    throw new Refusal(
      "invalid_input",
      `That is ${items.length} items, which are signed card by card at a terminal. ` +
        "With --hash or --passphrase-file, pick one with --id.",
    );
  }
  requireAbleToSign(operator.home, undefined);
  return cardByCard(operator, bundle, items);
}

/** An item that cannot be signed here does not hold up the rest. */
export function recognizeOrNote(item: SubjectView, problem?: Refusal): KnownEffect | undefined {
  try {
    if (problem) throw problem;
    return recognizeEffect(item);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    note(`Passing over ${shortId(item.id)}. ${error.message}\n`);
    return undefined;
  }
}

async function cardByCard(operator: Operator, bundle: Bundle, items: SubjectView[]): Promise<SignedItem[]> {
  const signed: SignedItem[] = [];
  let sign: Sign | undefined;
  for (const [index, item] of items.entries()) {
    const known = recognizeOrNote(item, whyCannotSign(item, requirePins(operator).person));
    if (!known) continue;
    await showCard(known, asExported(item, bundle), { paged: true });
    const verb = VERBS[known.spec.decision];
    if (!(await askYesNo(`Card ${index + 1} of ${items.length}: ${verb}?`))) continue;
    sign ??= (await unlockKey(operator.home, undefined, verb)).sign;
    signed.push({ item, signature: (await signSubject(operator, item, known, sign)).signature });
  }
  if (signed.length === 0) throw new Refusal("cancelled", "No card was signed, so nothing was written.");
  return signed;
}
