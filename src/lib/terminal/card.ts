import { plural } from "../base/text.ts";
import type { SubjectView } from "../protocol/api/proposals.ts";
import type { DecisionKind } from "../protocol/formats/statement.ts";
import { approvalGive } from "../protocol/kinds/approvals.ts";
import type { KnownEffect } from "../protocol/kinds/index.ts";
import type { Effect, Requirement } from "../protocol/model/effect.ts";
import { ADMIN_AGENT, shortId } from "../protocol/model/names.ts";
import type { SafetyNote } from "../protocol/model/safety.ts";
import { type CallEffect, drawCall } from "./call-card.ts";
import { diffRows, fieldRows, withGutter } from "./card-fields.ts";
import { fold, hangingIndent, hashGroups, relativeTime } from "./layout.ts";
import { ESCAPE_WARNING, hasHiddenCharacters, inert } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";

/** What a card shows besides the effect. None of it is signed. */
export type CardStatus = Partial<Pick<SubjectView, "id" | "expires_at" | "context"> & { state: string }> & {
  /** This machine's clock cannot be trusted to say how long is left. */
  undated?: boolean;
};

const SUBJECT_LABELS: Record<DecisionKind, string> = {
  confirm: "Proposal",
  approve: "Request",
  lift: "Freeze",
  consent: "Consent",
  login: "Login",
};

/** Past this many lines, the loosening notes may have scrolled away by the time the hash is shown. */
const LONG_CARD_LINES = 22;

export function describeOrigin({ person, agent, token }: Effect["origin"]): string {
  if (agent === null) return token === null ? (person ?? "the plane") : `service token ${token} of ${person}`;
  return `${agent === ADMIN_AGENT ? "the admin agent" : `agent ${agent}`}, for ${person ?? "nobody (a trigger)"}`;
}

function describeRequirement({ count, holding, person }: Requirement): string {
  if (person === undefined && holding.join() === "freezes:lift") return plural(count, "lifter");
  const who = person ?? (count === 1 ? "one person" : `${count} people`);
  return holding.length > 0 ? `${who} with ${holding.join(", ")}` : who;
}

function describeSignerSet(signerSet: Requirement[]): string {
  const parts = signerSet.map(describeRequirement).reverse().join(", and ");
  return signerSet.length > 1 ? `${parts} (a signature can count for both)` : parts;
}

export function safetyRows(safety: SafetyNote[], { paint, width }: Surface): string[][] {
  const parts = [
    { direction: "loosens", heading: paint.red.bold("LOOSENS SAFETY"), mark: paint.red.bold("  ! ") },
    { direction: "tightens", heading: paint.green.bold("Tightens"), mark: paint.green("  + ") },
    { direction: "notes", heading: paint.bold("Note"), mark: "  * " },
  ];
  return parts.map(({ direction, heading, mark }) => {
    const rows = safety
      .filter((each) => each.direction === direction)
      .flatMap(({ text }) => hangingIndent(mark, inert(text), width));
    return rows.length > 0 ? [heading, ...rows] : [];
  });
}

export const joinSections = (sections: string[][]): string[] =>
  sections.filter((rows) => rows.length > 0).flatMap((rows, index) => (index === 0 ? rows : ["", ...rows]));

function containsHiddenText(value: unknown): boolean {
  if (typeof value === "string") return hasHiddenCharacters(value.replace(/[\t\n]/g, ""));
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(containsHiddenText);
}

function headerRows(
  { spec, effect }: KnownEffect,
  { id, state, expires_at, undated }: CardStatus,
  { paint, width }: Surface,
): string[] {
  const label = id === undefined ? "Dry run" : `${SUBJECT_LABELS[spec.decision]} ${shortId(id)}`;
  const timing =
    state === "pending"
      ? spec.decision !== "lift" && !undated && expires_at && `expires ${relativeTime(expires_at)}`
      : state;
  const from = Object.values(effect.origin).some(Boolean) && `From ${describeOrigin(effect.origin)}`;
  const byline = [from, timing].filter(Boolean).join(" · ");
  return [
    ...hangingIndent("", paint.bold(inert(`${label} · ${spec.title(effect)}`)), width),
    ...(byline ? hangingIndent("", inert(byline), width) : []),
  ];
}

function footerRows({ effect, hash }: KnownEffect, isLong: boolean, { paint, width }: Surface): string[] {
  const { workspace, signers, safety } = effect;
  const loosenings = safety.filter(({ direction }) => direction === "loosens").length;
  const groups = hashGroups(hash);
  const hashLines = width >= 86 ? [groups] : [groups.slice(0, 8), groups.slice(8)];
  const reminder = paint.red.bold(`LOOSENS SAFETY in ${plural(loosenings, "way")}, listed at the top`);
  return [
    ...(isLong && loosenings > 0 ? hangingIndent("Risk   ", reminder, width) : []),
    ...hangingIndent(
      "Where  ",
      workspace ? `workspace ${workspace.name} ${paint.dim(`(${workspace.id})`)}` : "the whole plane",
      width,
    ),
    ...signers.flatMap((signerSet, index) =>
      hangingIndent(index === 0 ? "Needs  " : "   or  ", describeSignerSet(signerSet), width),
    ),
    ...hashLines.flatMap((line, index) =>
      hangingIndent(index === 0 ? "Hash   " : "       ", paint.bold(line.join(" ")), width),
    ),
  ];
}

/** The sentences can quote values, so those of an agent's proposal are drawn behind the gutter. */
function plainWordsRows({ spec, effect }: KnownEffect, surface: Surface): string[] {
  const rows = (spec.inWords?.(effect) ?? []).flatMap((line) =>
    effect.origin.agent === null
      ? fold(inert(line), surface.width - 2).map((piece) => `  ${piece}`)
      : withGutter("  ", line, surface),
  );
  return rows.length > 0 ? [surface.paint.bold("In plain words"), ...rows] : [];
}

function summaryRows({ spec, effect }: KnownEffect, { paint, width }: Surface): string[] {
  const rows = (spec.inShort?.(effect) ?? []).flatMap((line) => hangingIndent("  - ", inert(line), width));
  return rows.length > 0 ? [paint.bold("In short (the whole change is above)"), ...rows, ""] : [];
}

/** Draws a whole effect: what loosens safety, then the change, the diff and the hash. Nothing is cut. */
export function drawCard(known: KnownEffect, status: CardStatus, surface: Surface): string[] {
  const { effect } = known;
  const { paint, width } = surface;
  const section = (heading: string, value: unknown, foreign = false) =>
    value === null ? [] : [paint.bold(heading), ...fieldRows(value, surface, foreign)];
  const context = Object.entries(status.context ?? {}).filter(
    ([, value]) => !Array.isArray(value) || value.length > 0,
  );

  const call = known.spec === approvalGive ? drawCall(effect as CallEffect, surface) : undefined;

  const body = joinSections([
    [...headerRows(known, status, surface), ...(call?.warnings ?? [])],
    (call?.hasHiddenText ?? containsHiddenText(effect))
      ? hangingIndent("", paint.yellow.bold(ESCAPE_WARNING), width)
      : [],
    plainWordsRows(known, surface),
    ...safetyRows(effect.safety, surface),
    ...(call?.sections ?? [
      section("Change", effect.change, effect.origin.agent !== null),
      section("Before", effect.replaces),
      section("Result", effect.becomes),
    ]),
    ...effect.diff.map((file) => diffRows(file, surface)),
    section(
      "Context, which is not part of what you sign",
      context.length > 0 ? Object.fromEntries(context) : null,
    ),
  ]);
  const isLong = body.length > LONG_CARD_LINES;
  const summary = isLong ? summaryRows(known, surface) : [];
  return [...body, "", ...summary, ...(call?.footer ?? []), ...footerRows(known, isLong, surface)];
}
