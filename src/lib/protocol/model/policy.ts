import * as z from "zod";
import { decimalText, MAX_DIGITS, readDecimal } from "../../base/decimal.ts";
import { risk, word } from "../kinds/approvals.ts";
import { name, setOf } from "./fields.ts";

/** The language of auto-approval policies. Each rule has one canonical form, which is what gets signed. */

/** The form that is hashed has only doubles, so a number that a double would round is carried as text. */
export type PolicyNumber = number | { number: string };

export type PolicyValue = string | boolean | PolicyNumber;

export const isPolicyNumber = (value: unknown): value is PolicyNumber =>
  typeof value === "number" || (typeof value === "object" && value !== null && "number" in value);

const digitsOf = (value: PolicyNumber): string => (typeof value === "number" ? String(value) : value.number);

export const exactOf = (value: PolicyNumber): bigint => readDecimal(digitsOf(value)) ?? 0n;

export function policyNumber(exact: bigint): PolicyNumber {
  const text = decimalText(exact);
  const double = Number(text);
  const isKept = Math.abs(double) <= Number.MAX_SAFE_INTEGER && readDecimal(String(double)) === exact;
  return isKept ? double : { number: text };
}

const number = z
  .union(
    [z.number(), z.strictObject({ number: z.string().describe("The digits of a number beyond 2^53") })],
    "must be a number",
  )
  .refine(
    (value) => readDecimal(digitsOf(value)) !== undefined,
    `must be a number with at most ${MAX_DIGITS} digits on each side of its point`,
  )
  .overwrite((value) => policyNumber(exactOf(value)));

const value = z.union([z.string().max(500), z.boolean(), number]);

const ORDERINGS = ["<", "<=", ">", ">="] as const;

const test = z
  .strictObject({
    field: word.describe("A field that the gate lists under binds"),
    op: z.enum(
      ["=", "!=", "in", "starts_with", ...ORDERINGS],
      "must be =, !=, in, starts_with, <, <=, > or >=",
    ),
    value: z
      .union(
        [value, z.array(value).min(1).max(200)],
        "must be a number, true, false or text of up to 500 characters, or for in a list of 1 to 200 of them",
      )
      .describe(
        "A list for in, a number for < <= > >=, text for starts_with, and otherwise one text, number or boolean",
      ),
  })
  .refine(({ op, value }) => Array.isArray(value) === (op === "in"), {
    path: ["value"],
    error: "must be a list for in, and one value for any other op",
  })
  .refine(({ op, value }) => !ORDERINGS.some((each) => each === op) || isPolicyNumber(value), {
    path: ["value"],
    error: "must be a number, without quotes",
  })
  .refine(({ op, value }) => op !== "starts_with" || (typeof value === "string" && /^[^*]+$/.test(value)), {
    path: ["value"],
    error: "must be the text that the field starts with, such as refs/heads/agent/, with no *",
  });

export type PolicyTest = z.output<typeof test>;

const oneOrMore = (item: z.ZodType<string, string>) =>
  z
    .union([item.transform((one) => [one]), setOf(item).min(1)], "must be a name or a list of names")
    .optional();

const select = z
  .strictObject(
    {
      act: oneOrMore(word).describe("What gates say under requires"),
      operation: oneOrMore(word),
      skill: oneOrMore(name),
      max_risk: z.string().toLowerCase().pipe(risk).optional().describe("low, medium or high"),
      agent: oneOrMore(name).describe("Left out, it serves every agent"),
      except: z
        .union([word.transform((one) => [one]), setOf(word)], "must be a name or a list of names")
        .optional()
        .describe("Acts and operations that it never covers"),
    },
    {
      error: ({ code }) =>
        code === "invalid_type" ? "must say which gates, such as {act: charge}" : undefined,
    },
  )
  .refine(
    ({ act, operation, skill, max_risk }) => (act ?? operation ?? skill ?? max_risk) !== undefined,
    "must give an act, operation, skill or max_risk",
  );

const cap = z.int("is required, and must be a whole number from 1 to 1000000").min(1).max(1_000_000);

const caps = z.strictObject(
  {
    per_turn: cap.describe("The most calls that it passes in one turn"),
    per_day: cap.describe("The most calls that it passes in any 24 hours, over all agents"),
    daily_sum: z
      .strictObject({ field: word, max: number.refine((max) => exactOf(max) > 0n, "must be above zero") })
      .optional()
      .describe("The most that a bound number may add up to in any 24 hours"),
  },
  {
    error: ({ code }) =>
      code === "invalid_type" ? "is required, such as {per_turn: 5, per_day: 200}" : undefined,
  },
);

export const policyRule = z.strictObject({
  name,
  select: select.describe("Which gates it answers. All that is given must hold, and except wins."),
  when: z
    .array(test)
    .max(20)
    .refine(
      (tests) => tests.length === 0 || tests.some(({ op }) => op !== "!="),
      "a != passes all that nobody thought of, so it must stand beside a test of another kind",
    )
    .default([])
    .describe("Tests that must all hold"),
  caps,
});

export type PolicyRule = z.output<typeof policyRule>;

export const valuesOf = ({ value }: PolicyTest): PolicyValue[] => (Array.isArray(value) ? value : [value]);

/** The fields that a call must have. */
export const fieldsOf = ({ when, caps }: PolicyRule): string[] => [
  ...new Set([...when, ...(caps.daily_sum ? [caps.daily_sum] : [])].map(({ field }) => field)),
];

/** A policy lets a field go below zero by asking for such a number. */
export function fieldsBelowZero({ when }: PolicyRule): string[] {
  const asksForOne = (test: PolicyTest) =>
    test.op !== "!=" &&
    valuesOf(test).some((each) => isPolicyNumber(each) && exactOf(each) < (test.op === "<" ? 1n : 0n));
  return [...new Set(when.filter(asksForOne).map(({ field }) => field))];
}

/** The one kind of field that may hold a list, each item of which is then tested. */
export const isListField = (field: string): boolean => field.endsWith("[]");
