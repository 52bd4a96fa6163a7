import * as z from "zod";

/** An operation's front matter, as the admin agent reads and changes it. Parsing the skill checks the values. */

const list = z.array(z.string());

const approval = z.strictObject({
  requires: z.string().describe("The act that a person approves, such as charge"),
  matches: list.describe("Such as POST /charges/{id}/refund, or tool isolate_host"),
  binds: list.describe("The fields that lead the card, and that a policy may test"),
  numbers: list.describe("Fields of a path, query or form that are numbers"),
  free: list.describe("Fields that may differ between the asking and the doing"),
  covers: z.string().nullable().describe("A unit that one approval may be extended to, such as order"),
  identified_by: z.string().nullable().describe("The field that names that unit"),
  risk: z.enum(["low", "medium", "high"]),
  auto: z.enum(["allowed", "never"]).describe("Whether a policy may pass it"),
});

const annotation = z.strictObject({
  read: list.describe("Calls that need no approval, such as POST /customers/search"),
  scope: z.string().nullable().describe("A scope that the call also needs a grant for"),
  target: z.string().nullable().describe("The field that a headless token names"),
  reversible: z.boolean(),
  approval: approval.nullable().describe("Its gate"),
});

export const operationView = annotation.extend({ operation: z.string(), file: z.string() });

const annotationChange = annotation.extend({ approval: approval.partial().nullable() }).partial();

export type AnnotationChange = z.output<typeof annotationChange>;

export const annotationsBody = z.object({
  operations: z
    .record(z.string(), annotationChange)
    .describe(
      "By operation name. A key that is left out stays, null removes it, and a list replaces the whole list.",
    ),
});
