import wrapAnsi from "wrap-ansi";
import { plural } from "../base/text.ts";
import { describeRequest } from "../cli/features/approvals.ts";
import type { ApprovalSummary } from "../protocol/api/approvals.ts";
import { shortId } from "../protocol/model/names.ts";
import { hangingIndent } from "../terminal/layout.ts";
import { inert } from "../terminal/safe-text.ts";
import type { Surface } from "../terminal/terminal.ts";
import { textWidth } from "../terminal/width.ts";
import type { OpenCard } from "./open-card.ts";

/** All that the screen shows. */
export interface FrameState {
  location: string;
  connected: boolean;
  unlocked: boolean;
  waiting: number;
  /** The requests that are queued after the open card. */
  upcoming: ApprovalSummary[];
  skipped: number;
  card: OpenCard | undefined;
  /** Whether keys count as answers yet. */
  armed: boolean;
  /** The result of the last key press. */
  message: string;
}

/** The height at which an ordinary card fits beside one row of the queue. */
const MIN_FULL_HEIGHT = 27;
const MAX_QUEUE_ROWS = 5;

function clip(text: string, width: number): string {
  const shown = inert(text);
  if (textWidth(shown) <= width) return shown;
  return `${wrapAnsi(shown, width - 1, { hard: true, wordWrap: false, trim: false }).split("\n")[0]}…`;
}

function headerRows(
  { location, connected, unlocked, waiting, upcoming }: FrameState,
  { paint, width }: Surface,
  height: number,
) {
  const count = connected ? `${waiting} waiting` : "NO CONNECTION, trying again";
  const title = clip(` ${count} · key ${unlocked ? "unlocked" : "locked"} · ${location}`, width);
  const rowCount = Math.min(Math.max(1, height - MIN_FULL_HEIGHT), MAX_QUEUE_ROWS);
  const rows = upcoming
    .slice(0, rowCount)
    .map((each, index) =>
      paint.dim(clip(`${index === 0 ? "Next" : "    "} ${shortId(each.id)} ${describeRequest(each)}`, width)),
    );
  // The queue keeps its height when it is empty, so that a new request never moves the card.
  return [
    (connected ? paint.inverse : paint.red.inverse)(title + " ".repeat(width - textWidth(title))),
    ...rows,
    ...Array<string>(rowCount - rows.length).fill(""),
  ];
}

function keyHints({ card, armed, skipped }: FrameState, { paint, width }: Surface): string[] {
  const menu = (...items: (string | false)[]) =>
    hangingIndent(
      "",
      items
        .flatMap((item) =>
          item ? item.replace(/^\S+/, (key) => paint.bold(key)).replaceAll(" ", "\xa0") : [],
        )
        .join("  "),
      width,
    ).map((line) => line.replaceAll("\xa0", " "));
  if (!card) return menu(skipped > 0 && `Enter show the ${skipped} skipped`, "q quit");
  if (card.reason !== undefined)
    return hangingIndent(paint.bold("Reason: "), `${inert(card.reason)}_`, width);
  if (card.closedReason) return menu("Enter go on", "q quit");
  if (!armed) return [paint.dim("Read the card. Keys count once the keyboard is still.")];
  const { covers } = card.request;
  const yes = card.extend ? `y approve ${card.extend} times` : "y approve";
  return menu(
    card.isRead ? yes : "Space read on",
    "n deny",
    card.extend ? "e only this call" : covers !== null && `e extend to ${inert(covers)}`,
    "s skip",
    "F freeze agent",
    "q quit",
  );
}

function divider(label: string, { paint, width }: Surface, highlight = false): string {
  const text = label && ` ${clip(label, width - 4)} `;
  return (
    paint.dim("──") +
    (highlight ? paint.yellow.bold(text) : paint.dim(text)) +
    paint.dim("─".repeat(width - 2 - textWidth(text)))
  );
}

/** Exactly `height` lines: the queue, one card, and the keys under it. */
export function drawFrame(scene: FrameState, surface: Surface, height: number): string[] {
  const { card, message } = scene;
  const { paint, width } = surface;
  const header = headerRows(scene, surface, height);
  const status = card?.closedReason ? paint.yellow.bold(inert(card.closedReason)) : inert(message);
  const footer = [...hangingIndent("", status, width).slice(0, 3), ...keyHints(scene, surface).slice(-3)];
  const rowCount = Math.max(1, height - header.length - footer.length - 2);
  const idle = ["", "Nothing to answer. A request will ring the bell and show here."].flatMap((line) =>
    hangingIndent("", line, width),
  );
  const { lines, above, below } = card?.view(surface, rowCount) ?? { lines: idle, above: 0, below: 0 };
  const unread = card?.isRead === false;
  const more = unread
    ? `${plural(below, "more line")}: read on before you can approve`
    : "Space for the rest and the hash";
  return [
    ...header,
    divider(
      above > 0 && card
        ? `${shortId(card.request.id)} ${card.request.title} · ${above} above, b goes back`
        : "",
      surface,
    ),
    ...Array.from({ length: rowCount }, (_, index) => lines[index] ?? ""),
    divider(below > 0 ? more : "", surface, unread),
    ...footer,
  ];
}
