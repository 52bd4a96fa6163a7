import { Refusal } from "../../base/errors.ts";
import { shortId } from "../../protocol/model/names.ts";
import { canPrompt } from "../../terminal/terminal.ts";

/** Where a topic is not the plural of its noun. */
const TOPICS: Record<string, string> = {
  "action item": "inbox",
  "egress rule": "egress",
  request: "approvals",
};

/** The id that was given, or at a terminal one that the person picks from a list. */
export async function givenOrPicked<Item extends { id: string }>(
  given: string | undefined,
  noun: string,
  list: () => Promise<{ items: Item[] }>,
  describe: (item: Item) => string,
): Promise<string> {
  if (given !== undefined) return given;
  const see = `See \`outturn ${TOPICS[noun] ?? `${noun}s`} list\``;
  if (!canPrompt()) throw new Refusal("invalid_input", `Give the id of the ${noun}. ${see}.`);
  const { items } = await list();
  if (items.length === 0)
    throw new Refusal(
      "not_found",
      `There is no ${noun} to choose from in this workspace. ${see}, or pass --workspace.`,
    );
  const { askChoice } = await import("../../terminal/prompts.ts");
  return askChoice(
    `Which ${noun}?`,
    items.map((item) => ({ name: `${shortId(item.id)}  ${describe(item)}`, value: item.id })),
  );
}
