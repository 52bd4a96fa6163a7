import type { ReplyOf } from "../../../protocol/api/index.ts";
import type { Columns } from "../../../terminal/table.ts";

type Entry = ReplyOf<"GET /v1/audit">["items"][number];

const words = (parts: unknown[]): string =>
  parts.filter((part) => typeof part === "string" || typeof part === "number").join(" ");

/** A short summary of an entry. `--json` has all of it. */
function summaryOf(entry: Entry): string {
  const call = entry.tool
    ? words([entry.tool, entry.command, entry.pattern, entry.path, entry.url])
    : words([entry.method, entry.host && `${entry.host}${entry.path ?? ""}`]);
  const subject = call || words([entry.summary ?? entry.kind ?? entry.route]);
  const result = words([entry.code ?? entry.decision, entry.upstream_status]);
  return [subject, result, entry.reason]
    .filter((part) => typeof part === "string" && part !== "")
    .join(" · ");
}

export const entryColumns: Columns<Entry> = {
  seq: (entry) => entry.seq,
  "time (utc)": (entry) => entry.at.slice(5, 19).replace("T", " "),
  type: (entry) => entry.type,
  who: ({ agent, person, token }) => [token ? `token ${token}` : agent, person].filter(Boolean).join(" for "),
  what: summaryOf,
};
