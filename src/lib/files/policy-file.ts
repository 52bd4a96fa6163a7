import { visit } from "yaml";
import { MAX_DIGITS, readDecimal } from "../base/decimal.ts";
import { messageOf, Refusal } from "../base/errors.ts";
import { isObject } from "../base/json-values.ts";
import { validate } from "../protocol/model/fields.ts";
import { type PolicyRule, policyNumber, policyRule } from "../protocol/model/policy.ts";
import { readUserText, STANDARD_INPUT } from "./user-files.ts";
import { parseYamlFile } from "./yaml-file.ts";

const MAX_FILE_BYTES = 64 * 1024;

/** Numbers are read from their digits, which YAML's own reading would round. */
export function parsePolicyFile(text: string, source: string): PolicyRule {
  const { document, refuse } = parseYamlFile(
    text,
    source,
    {},
    {
      holds: "policy",
      advice: 'An op such as ">=" or "!=" needs its quotes.',
    },
  );
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value !== "number") return;
      const exact = readDecimal(node.source ?? "");
      if (exact !== undefined) node.value = policyNumber(exact);
      else
        throw refuse(
          node,
          `write this number as JSON does, with at most ${MAX_DIGITS} digits on each side of its point, or quote it as text.`,
        );
    },
  });

  let written: unknown;
  try {
    written = document.toJS();
    return validate(policyRule, written);
  } catch (error) {
    if (!isObject(written))
      throw new Refusal("invalid_input", `${source} must be YAML with name, select, when and caps.`);
    const node = document.getIn(policyRule.safeParse(written).error?.issues[0]?.path ?? [], true);
    throw refuse(node, messageOf(error));
  }
}

export const readPolicyFile = async (path: string): Promise<PolicyRule> =>
  parsePolicyFile(
    await readUserText(path, MAX_FILE_BYTES),
    path === STANDARD_INPUT ? "standard input" : path,
  );
