import packageJson from "../../../../package.json" with { type: "json" };
import type { Catalog } from "./catalog.ts";
import { GUIDES } from "./guides.ts";
import type { Page, Row } from "./page.ts";

/** A command that is in none of these is listed after them. */
const BY_TASK = {
  "In an emergency": "freeze unfreeze freezes status",
  "Get started": "tour init login setup ask doctor",
  "Approve or deny": "proposals approvals inbox policies offline",
  "Set up agents": "agents skills credentials egress grants export apply",
  "Run agents": "run mcp hook sessions",
  "See what happened": "audit usage receipts transcripts webhooks",
  "People and access": "people roles keys tokens workspaces",
  "Run the plane": "plane settings model seal-key signing-keys",
};

export function rootPage(catalog: Catalog): Page {
  const unlisted = new Map(catalog.under(""));
  const take = (word: string): Row => {
    unlisted.delete(word);
    return [word, catalog.summary(word)];
  };
  const groups = Object.entries(BY_TASK).map(([heading, words]) => ({
    heading,
    rows: words.split(" ").map(take),
  }));
  return {
    summary: packageJson.description,
    sections: [
      { heading: "Usage", code: ["outturn COMMAND [flags]"] },
      ...groups,
      { heading: "More commands", rows: [...unlisted] },
      { heading: "Help topics", rows: [...GUIDES].map(([name, { summary }]) => [name, summary]) },
      // The top of this page scrolls away on a small screen.
      {
        heading: "Examples",
        code: [
          "outturn agents add --help   # any command's flags and examples",
          "outturn help lifting        # a help topic",
          "outturn freeze --all        # stop every agent now",
        ],
      },
    ],
  };
}
