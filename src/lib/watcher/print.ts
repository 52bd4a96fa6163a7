import { describeRequest } from "../cli/features/approvals.ts";
import type { Operator } from "../cli/framework/operator.ts";
import type { Outcome } from "../cli/framework/outcome.ts";
import { shortId } from "../protocol/model/names.ts";
import { inert, inertJson } from "../terminal/safe-text.ts";
import { note, print } from "../terminal/terminal.ts";
import { QueueFeed } from "./queue-feed.ts";

/** Prints a line for each approval request, starting with those already pending, until it is interrupted. */
export async function printRequests(operator: Operator, asJson: boolean): Promise<Outcome> {
  const api = await operator.api();
  await api.call("GET /v1/approvals", { query: { limit: 1 } });
  if (!asJson) note("There is no terminal to answer at, so requests are only listed.");
  const feed = new QueueFeed(api, (arrived) =>
    print(
      arrived.map((each) =>
        asJson ? inertJson(each) : inert(`${shortId(each.id)}  ${describeRequest(each)}`),
      ),
    ),
  );
  await feed.follow(new AbortController().signal);
  return {};
}
