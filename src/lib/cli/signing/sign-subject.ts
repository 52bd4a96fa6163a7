import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import type { SubjectView } from "../../protocol/api/proposals.ts";
import { type Sign, signDecision } from "../../protocol/formats/statement.ts";
import { type KnownEffect, recognizeEffect } from "../../protocol/kinds/index.ts";
import { type CardStatus, drawCard } from "../../terminal/card.ts";
import { showPaged } from "../../terminal/prompts.ts";
import { printToStderr, stderrSurface } from "../../terminal/terminal.ts";
import type { Operator } from "../framework/operator.ts";
import { PASSPHRASE_FLAG, requireAbleToSign, type SigningKey, unlockKey } from "./signing-key.ts";

/** For a command that signs what someone else wrote. */
export const REVIEW_FLAGS = {
  ...PASSPHRASE_FLAG,
  hash: Flags.string({
    description: "The whole hash from the card that you read, for a script",
    helpValue: "HASH",
    helpGroup: "SIGNING",
  }),
};

export interface SigningFlags {
  "passphrase-file"?: string | undefined;
  hash?: string | undefined;
  /** For a command that signs several cards: asks the person to confirm this one, and returns the key. */
  askForKey?: ((purpose: string) => Promise<SigningKey>) | undefined;
}

export const VERBS = {
  confirm: "confirm",
  approve: "approve",
  lift: "vote to lift",
  consent: "consent",
  login: "log in",
};

/** Draws a card for the person. It is paged only when they are about to be asked about it. */
export async function showCard(
  known: KnownEffect,
  status: CardStatus,
  { paged = false } = {},
): Promise<void> {
  const lines = [...drawCard(known, status, stderrSurface()), ""];
  return paged ? showPaged(lines) : printToStderr(lines);
}

/** The statement is built here, from the pinned plane and the hash that this side computed. */
export async function signSubject(
  operator: Operator,
  subject: Pick<SubjectView, "id" | "expires_at">,
  { spec, hash }: KnownEffect,
  sign: Sign,
) {
  const { plane_fingerprint: plane, person } = requirePins(operator);
  const statement = {
    plane,
    kind: spec.decision,
    subject: subject.id,
    hash,
    person,
    expires_at: subject.expires_at,
  };
  return { hash, signature: await signDecision(statement, sign) };
}

export function requirePins({ pins }: Operator) {
  if (pins) return pins;
  throw new Refusal(
    "signature_required",
    "Signing needs a person who has logged in to this plane. A script can use --propose.",
  );
}

/** Shows the card and signs it. Typing the passphrase is the confirmation. */
export async function showAndSign(
  operator: Operator,
  subject: SubjectView,
  known: KnownEffect,
  flags: SigningFlags,
) {
  const passphraseFile = flags["passphrase-file"];
  await showCard(known, subject, { paged: passphraseFile === undefined });
  if (flags.hash !== undefined && flags.hash.replace(/\s/g, "").toLowerCase() !== known.hash) {
    throw new Refusal(
      "hash_mismatch",
      "--hash is not the whole hash of this card, so nothing was signed. Read the card again.",
    );
  }
  const purpose = VERBS[known.spec.decision];
  const { sign } = await (flags.askForKey?.(purpose) ??
    unlockKey(operator.keyFolder, passphraseFile, purpose));
  return signSubject(operator, subject, known, sign);
}

/** The same for what someone else wrote, where a script must name the hash that a person has read. */
export async function reviewAndSign(operator: Operator, subject: SubjectView, flags: SigningFlags) {
  const known = recognizeEffect(subject);
  requirePins(operator);
  requireAbleToSign(operator.home, flags["passphrase-file"]);
  requireHashInScript(flags);
  return showAndSign(operator, subject, known, flags);
}

export function requireHashInScript(flags: SigningFlags): void {
  if (flags["passphrase-file"] !== undefined && flags.hash === undefined) {
    throw new Refusal(
      "invalid_input",
      "With --passphrase-file this also needs --hash: the whole hash from the card that you read.",
    );
  }
}
