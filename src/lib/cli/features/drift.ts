import { plural } from "../../base/text.ts";
import { type Config, currentConfig, removalsFor, type Step, stepsFor } from "../../protocol/model/config.ts";
import { validate } from "../../protocol/model/fields.ts";
import { table } from "../../terminal/table.ts";
import type { Operator } from "../framework/operator.ts";
import { done, EXIT, type Outcome } from "../framework/outcome.ts";

const DIFFERENCES: Record<string, string> = {
  "agent.add": "not on the plane",
  "agent.scopes": "has other scopes",
  "egress.add": "missing or different on the plane",
  "policy.create": "missing or different on the plane",
  "policy.disable": "on, and off in the folder",
  "policy.enable": "not on for all its gates",
  "skill.publish": "missing or different on the plane",
  "skill.writes_off": "writes are on, and off in the folder",
  "skill.writes_on": "writes are off, and on in the folder",
};

export const fetchConfig = async (operator: Operator) =>
  validate(currentConfig, await (await operator.api()).call("GET /v1/config"));

const brief = ({ kind, item }: Step) => ({ kind, item });

/** It only reads, so `workspace:read` is enough. */
export async function checkDrift(operator: Operator, wanted: Config, prune: boolean): Promise<Outcome> {
  const present = await fetchConfig(operator);
  const changes = stepsFor(present, wanted, prune).map(brief);
  const unmanaged = prune ? [] : removalsFor(present, wanted).map(({ item }) => item);
  const rest =
    unmanaged.length > 0
      ? [
          `The plane also has ${plural(unmanaged.length, "item")} that the folder has not. --prune counts those too.`,
        ]
      : [];
  const json = { drift: changes.length > 0, changes, unmanaged };
  if (changes.length === 0) return { json, text: done("The plane has all that the folder says.", ...rest) };
  const rows = table(changes, {
    item: ({ item }) => item,
    drift: ({ kind }) => DIFFERENCES[kind] ?? "not in the folder",
  });
  return {
    json,
    text: [...rows, "", "--dry-run shows the card that would apply the folder.", ...rest],
    exit: EXIT.failed,
  };
}
