import { magnitude, readDecimal } from "../../../base/decimal.ts";
import { foldLetterCase, parseExactJson, stringifyExactJson, unquoted } from "../../../base/exact-json.ts";
import {
  exactOf,
  fieldsBelowZero,
  isListField,
  isPolicyNumber,
  type PolicyRule,
  type PolicyTest,
  valuesOf,
} from "../../../protocol/model/policy.ts";
import { testInWords } from "../../../protocol/model/policy-words.ts";
import type { ApprovalRequestRow } from "../../../store/tables/approvals.ts";

/** What a policy makes of a call. The live decision and the replay both ask here, of the same row. */

/** What a policy has passed so far: in this turn, and in the last 24 hours. */
export interface CapUsage {
  turn: number;
  day: number;
  sum: bigint;
}

export interface PolicyEvaluator {
  /** Why the call needs an approval, or else what it adds to the daily sum. */
  weigh(call: Pick<ApprovalRequestRow, "bound" | "unlisted">): string | bigint;
  /** The cap that one more call of this weight would pass. */
  capReached(spent: CapUsage, weight: bigint): string | undefined;
}

/** A number as its exact value, and anything else as its JSON text. */
type Scalar = bigint | string;

function typeOf(value: Scalar): string | undefined {
  if (typeof value === "bigint") return "number";
  return value.startsWith('"') ? "text" : /^(true|false)$/.test(value) ? "boolean" : undefined;
}

const PLAIN_TEXT = /^"[\w.@-]*"$/;

/** Many servers take `" INBOX"` for `"inbox"`, so a `!=` must too. */
function foldText(value: Scalar): Scalar {
  if (typeof value === "bigint" || !value.startsWith('"')) return value;
  if (PLAIN_TEXT.test(value)) return value.slice(1, -1).toLowerCase();
  return foldLetterCase(JSON.parse(value).normalize("NFKC")).replace(/[\s\p{C}]/gu, "");
}

/** A `..` step, in any common spelling, would lead a path back out of its prefix. */
const PARENT_STEP = /(^|[/\\]|%2f|%5c)(\.|%2e){2}($|[/\\;?#%\s])/i;

function startsWith(value: Scalar, prefix: string): boolean {
  if (typeof value === "bigint" || typeOf(value) !== "text") return false;
  const text = unquoted(value);
  return text.startsWith(prefix) && !PARENT_STEP.test(text);
}

function checkFor(test: PolicyTest): (json: string) => boolean {
  const wanted = valuesOf(test).map((each) => (isPolicyNumber(each) ? exactOf(each) : JSON.stringify(each)));
  const [first = ""] = wanted;
  const [sort, loose, among] = [typeOf(first), foldText(first), new Set(wanted)];
  const edge = typeof first === "bigint" ? first : 0n;
  const checks: Record<PolicyTest["op"], (value: Scalar) => boolean> = {
    "=": (value) => value === first,
    in: (value) => among.has(value),
    starts_with: (value) => startsWith(value, String(test.value)),
    "!=": (value) => typeOf(value) === sort && foldText(value) !== loose,
    "<": (value) => typeof value === "bigint" && value < edge,
    "<=": (value) => typeof value === "bigint" && value <= edge,
    ">": (value) => typeof value === "bigint" && value > edge,
    ">=": (value) => typeof value === "bigint" && value >= edge,
  };
  const check = checks[test.op];
  return (json) => check(readDecimal(json) ?? json);
}

/** An empty list is tested as a whole, which no test accepts. */
function holdsForAll(field: string, json: string, holds: (json: string) => boolean): boolean {
  const list = json.startsWith("[") && isListField(field) ? parseExactJson(json) : undefined;
  return Array.isArray(list) && list.length > 0 ? list.map(stringifyExactJson).every(holds) : holds(json);
}

const isNotBelowZero = (json: string): boolean => !json.startsWith("-") || readDecimal(json) === 0n;

const fieldIn = (sent: Record<string, string>, field: string): string | undefined =>
  Object.hasOwn(sent, field) ? sent[field] : undefined;

export function evaluatorOf(rule: PolicyRule): PolicyEvaluator {
  const { per_turn, per_day, daily_sum } = rule.caps;
  const tests = rule.when.map((test) => ({
    field: test.field,
    holds: checkFor(test),
    failure: `it fails: ${testInWords(test)}`,
  }));
  const mayBeBelowZero = new Set(fieldsBelowZero(rule));
  const reliedOn = new Set([...tests.map(({ field }) => field), daily_sum?.field]);
  const mostInSum = daily_sum && exactOf(daily_sum.max);

  return {
    weigh({ bound, unlisted }) {
      for (const doubt of JSON.parse(unlisted) as (string | { query: string })[]) {
        if (typeof doubt === "string")
          return "it holds something that its gate neither binds nor lists as free";
        if (reliedOn.has(doubt.query)) return `its ${doubt.query} is in the query, and not in the body`;
      }
      const sent: Record<string, string> = JSON.parse(bound);
      for (const { field, holds, failure } of tests) {
        const json = fieldIn(sent, field);
        if (json === undefined) return `it has no ${field}`;
        if (!holdsForAll(field, json, holds)) return failure;
      }
      for (const field in sent)
        if (!mayBeBelowZero.has(field) && !holdsForAll(field, sent[field] ?? "", isNotBelowZero))
          return `its ${field} is below zero`;
      if (!daily_sum) return 0n;
      const amount = readDecimal(fieldIn(sent, daily_sum.field) ?? "");
      // The absolute value, so that a negative amount cannot lower the daily sum.
      return amount === undefined ? `its ${daily_sum.field} is no number to add up` : magnitude(amount);
    },

    capReached({ turn, day, sum }, weight) {
      if (turn >= per_turn) return "the cap for its turn was reached";
      if (day >= per_day) return "the daily cap was reached";
      return mostInSum !== undefined && sum + weight > mostInSum ? "it would pass the daily sum" : undefined;
    },
  };
}
