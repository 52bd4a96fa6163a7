import { objectIn } from "../base/json-values.ts";
import type { GatedCall } from "../protocol/kinds/approvals.ts";
import { diffWhole } from "../skills/file-diff.ts";
import { knownTool, replacementsIn } from "../skills/known-tools.ts";
import { MAX_ROWS } from "./call-fields.ts";

/** Some arguments of an edit, drawn as a diff that holds every character of them. */
export interface EditDiff {
  heading: string;
  /** The arguments that it stands for. */
  fields: string[];
  lines: string[];
}

/** Empty for any other call, and for an edit so long that it is shown as it was written. */
export function editDiffsOf({ to, body }: GatedCall): EditDiff[] {
  const known = "tool" in to ? knownTool(to.tool) : undefined;
  if (known?.does !== "edit" || body?.format !== "json") return [];
  if (body.text.split(/\\n|,/, MAX_ROWS).length === MAX_ROWS) return [];
  const input = objectIn(JSON.parse(body.text));
  const whole = (name: string | undefined, heading: string, sign: string): EditDiff[] => {
    const text = name && input[name];
    if (!name || typeof text !== "string") return [];
    return [{ heading, fields: [name], lines: text.split("\n").map((line) => sign + line) }];
  };
  return [
    ...replacementsIn(known, input).map(({ fields, before, after }) => ({
      heading: `Replaces ${fields[0]} (-) with ${fields[1]} (+)`,
      fields,
      lines: diffWhole(before, after),
    })),
    ...whole(known.content, "The file's whole content, in place of any that it has", "+"),
    ...(known.patches ?? []).flatMap((name) => whole(name, `The patch in ${name}`, "")),
  ];
}
