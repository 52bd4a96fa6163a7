import { type Command, Flags, type Interfaces } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { type Columns, table } from "../../terminal/table.ts";
import { note } from "../../terminal/terminal.ts";
import { COMMON_FLAGS, OutturnCommand } from "./command.ts";
import type { Outcome } from "./outcome.ts";

const PAGING_FLAGS = {
  limit: Flags.integer({ description: "The most rows to show", min: 1, helpValue: "N" }),
  all: Flags.boolean({ description: "Show every row", exclusive: ["limit"] }),
  cursor: Flags.string({ description: "Go on from the `next` of an earlier list", helpValue: "NEXT" }),
};

type FetchPage<Item> = (paging: {
  limit: number;
  cursor: string | undefined;
}) => Promise<{ items: Item[]; next: string | null }>;

export abstract class ListCommand<Self extends typeof Command> extends OutturnCommand<Self> {
  static override baseFlags: Interfaces.FlagInput = { ...COMMON_FLAGS, ...PAGING_FLAGS };

  protected override defersProgressThread = true;

  /** `none` is what to say when there are no rows. */
  protected async list<Item>(fetch: FetchPage<Item>, none: string, columns: Columns<Item>): Promise<Outcome> {
    const {
      limit = LIMITS.pageDefault,
      all,
      cursor,
      json,
    } = this.flags as Interfaces.InferredFlags<typeof PAGING_FLAGS>;
    const wanted = all ? Number.POSITIVE_INFINITY : limit;
    const items: Item[] = [];
    let next: string | null | undefined = cursor;
    do {
      const page = await fetch({
        limit: Math.min(wanted - items.length, LIMITS.pageMax),
        cursor: next ?? undefined,
      });
      if (page.next !== null && page.next === next)
        throw new Refusal("failed", "The plane gave the same page twice.");
      items.push(...page.items);
      next = page.next;
    } while (next !== null && items.length < wanted);

    if (json) return { json: { items, next } };
    if (items.length === 0) note(none);
    else if (next !== null) note(`These are the first ${items.length}. Use --limit or --all for more.`);
    return { text: items.length > 0 ? table(items, columns) : [] };
  }
}
