import type { ActionItem } from "../../protocol/api/inbox.ts";
import { shortId } from "../../protocol/model/names.ts";
import { redactText } from "../../redact/text.ts";
import { withGutter } from "../../terminal/card-fields.ts";
import { relativeTime } from "../../terminal/layout.ts";
import { details } from "../../terminal/table.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const pickItem = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "action item",
    async () => (await operator.api()).call("GET /v1/action-items"),
    ({ agent, title }) => `${agent}: ${title}`,
  );

export const itemStatus = ({ state, handled_by }: ActionItem): string =>
  handled_by ? `${state} by ${handled_by}` : state;

export function itemText(item: ActionItem, surface = stdoutSurface()): string[] {
  const lines = [item.title, ...(item.detail ? ["", ...redactText(item.detail).split(/\r?\n/)] : [])];
  return [
    ...details({
      Item: shortId(item.id),
      From: `agent ${item.agent}, ${relativeTime(item.raised_at)}`,
      State: itemStatus(item),
    }),
    "",
    surface.paint.bold("In the agent's words, which nobody has checked"),
    ...lines.flatMap((line) => withGutter("  ", line, surface)),
  ];
}
