import { decimalText } from "../../base/decimal.ts";
import { plural } from "../../base/text.ts";
import {
  exactOf,
  fieldsBelowZero,
  isListField,
  isPolicyNumber,
  type PolicyRule,
  type PolicyTest,
  type PolicyValue,
  valuesOf,
} from "./policy.ts";

const VERBS: Record<PolicyTest["op"], string> = {
  "=": "is",
  "!=": "is not",
  in: "is one of",
  starts_with: "starts with",
  "<": "is below",
  "<=": "is at most",
  ">": "is above",
  ">=": "is at least",
};

const valueText = (value: PolicyValue): string =>
  isPolicyNumber(value) ? decimalText(exactOf(value)) : JSON.stringify(value);

export const testInWords = (test: PolicyTest): string =>
  `${isListField(test.field) ? "each of " : ""}${test.field} ${VERBS[test.op]} ${valuesOf(test).map(valueText).join(", ")}`;

const either = (names: string[]): string => names.join(" or ");

function selectionInWords({ select: { agent, act, operation, skill, max_risk, except = [] } }: PolicyRule) {
  return [
    `${agent ? `Agent ${either(agent)}` : "Any agent"} may ${act ? either(act) : "make any gated write"}`,
    operation && ` through ${either(operation)}`,
    skill && ` with skill ${either(skill)}`,
    " without asking",
    max_risk && `, up to ${max_risk} risk`,
    except.length > 0 && `, but never ${either(except)}`,
  ]
    .filter(Boolean)
    .join("");
}

/** A rule as sentences. It uses nothing but the rule, so a card can say what is signed and no more. */
export function policyInWords(rule: PolicyRule): string[] {
  const { per_turn, per_day, daily_sum } = rule.caps;
  const belowZero = fieldsBelowZero(rule);
  return [
    `${selectionInWords(rule)}${rule.when.length === 0 ? ", whatever its bound fields hold." : ","}`,
    ...rule.when.map(
      (test, index) =>
        `${index === 0 ? "if" : "and"} ${testInWords(test)}${index === rule.when.length - 1 ? "." : ","}`,
    ),
    `At most ${plural(per_turn, "call")} in a turn, and ${per_day} in any 24 hours.`,
    ...(daily_sum ? [`In any 24 hours, ${daily_sum.field} may add up to ${valueText(daily_sum.max)}.`] : []),
    belowZero.length > 0
      ? `Only ${belowZero.join(" and ")} may be below zero. Any other call still asks.`
      : "A number below zero still asks, as does any other call.",
  ];
}
