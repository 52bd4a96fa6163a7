import * as z from "zod";
import { canonicalHost, MANAGE_HOST } from "../protocol/model/hosts.ts";
import { HEADER_NAME, NAME, SCOPE } from "../protocol/model/names.ts";
import { CONDITION } from "./conditions.ts";
import { parsePattern, TOOL_GLOB } from "./pattern.ts";
import { quote } from "./problems.ts";
import { RISKS } from "./skill.ts";

// Every string here but `description` can reach a card, so each is held to plain characters.
const IDENTIFIER = /^\w[\w.:/-]{0,127}$/;
export const FIELD = /^[\w$@][\w$@.:[\]-]{0,127}$/;

const MAX_LIST = 200;
const MAX_DESCRIPTION = 4096;

const expecting = (what: string) => ({
  error: ({ input }: { input?: unknown }) =>
    input === undefined ? `is missing; give ${what}` : `must be ${what}`,
});

const text = (shape: RegExp, what: string) => z.string(expecting(what)).regex(shape, expecting(what));

const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  z.preprocess(
    (value) => (Array.isArray(value) ? value : [value]),
    z.array(item).max(MAX_LIST, `has over ${MAX_LIST} entries; shorten the list`),
  );

const setOf = (item: z.ZodType<string>) =>
  oneOrMore(item)
    .transform((items) => [...new Set(items)])
    .default(() => []);

const orNull = (item: z.ZodType<string>) => item.optional().transform((value) => value ?? null);

function reject(context: z.RefinementCtx, value: string, problem: string): never {
  context.addIssue({ code: "custom", message: `${quote(value)} ${problem}` });
  return z.NEVER;
}

const identifier = text(IDENTIFIER, "a name of 1 to 128 letters, digits and _ . : / -");
const field = text(FIELD, "a field's name of 1 to 128 letters, digits and _ . : - $ @ [ ]");
const condition = text(CONDITION, "a condition, such as conversation or tools[].type!=function");
const tool = text(TOOL_GLOB, 'a tool\'s name, such as Bash or "mcp__billing__*"');

const pattern = z.string(expecting("a pattern, such as POST /charges")).transform((value, context) => {
  const parsed = parsePattern(value);
  return typeof parsed === "string" ? reject(context, value, parsed) : parsed;
});

const host = z.string(expecting("a host, such as api.example.com")).transform((value, context) => {
  const canonical = canonicalHost(value);
  if (canonical === MANAGE_HOST) return reject(context, value, "is Outturn's own host; remove it");
  return canonical ?? reject(context, value, "is not a host; leave out any scheme, port, path or wildcard");
});

const tokenUrl = z.string(expecting("an https URL")).transform((value, context) => {
  const url = URL.parse(value);
  const isPlain = url !== null && /^https:\/\/[\w.:[\]-]+\/[\w.~%/:=&?+,-]{0,500}$/.test(url.href);
  return isPlain && canonicalHost(url.hostname) !== MANAGE_HOST
    ? url.href
    : reject(context, value, "is not a plain https URL; leave out any user name or fragment");
});

const credential = z.strictObject(
  {
    header: z
      .string(expecting("a header's name"))
      .toLowerCase()
      .regex(HEADER_NAME, expecting("a header's name"))
      .default("authorization"),
    prefix: text(/^[\w =:.-]{0,64}$/, 'a few plain characters, such as "Bearer "').default(""),
    token_url: tokenUrl.optional(),
    basic: z
      .record(
        z.string().refine((name) => canonicalHost(name) === name),
        text(/^[\w.@-]{1,64}$/, "a plain user name"),
        expecting("a mapping of lower-case hosts to user names"),
      )
      .optional(),
  },
  expecting('a mapping, such as {header: authorization, prefix: "Bearer "}'),
);

const approval = z.strictObject(
  {
    requires: identifier,
    matches: oneOrMore(pattern).refine(
      (all) => all.length > 0,
      "is empty, so guards nothing; give a pattern",
    ),
    binds: setOf(field),
    numbers: setOf(field),
    free: setOf(field),
    covers: orNull(identifier),
    identified_by: orNull(field),
    risk: z.enum(RISKS, expecting("low, medium or high")).default("high"),
    auto: z.enum(["allowed", "never"], expecting("allowed or never")).default("allowed"),
  },
  expecting("a mapping, with requires and matches indented under it"),
);

export const skillSchema = z.object({
  name: text(NAME, "a name of up to 64 lower-case letters, digits and . _ -"),
  description: z
    .string(expecting("text"))
    .max(MAX_DESCRIPTION, `is over ${MAX_DESCRIPTION} characters; move the rest into the prose`)
    .refine((value) => value.isWellFormed() && !value.includes("\0"), "must be text; remove the escapes")
    .default(""),
  hosts: setOf(host),
  tools: setOf(tool),
  shell_tools: setOf(tool),
  credential: credential.optional(),
  redact: z.literal("attached", expecting("attached, or be left out")).exactOptional(),
});

export const operationSchema = z.object({
  operation: identifier,
  read: oneOrMore(pattern).default(() => []),
  unless: oneOrMore(condition).exactOptional(),
  scope: orNull(text(SCOPE, "a scope, such as billing:write")),
  target: orNull(field),
  reversible: z.boolean(expecting("true or false")).default(false),
  local: z.boolean(expecting("true or false")).exactOptional(),
  pin: orNull(text(/^[0-9a-f]{64}$/, "a SHA-256 hash in lower-case hex, in quotes")),
  approval: approval.optional(),
});

export const SKILL_KEYS = Object.keys(skillSchema.shape);
export const OPERATION_KEYS = Object.keys(operationSchema.shape);
export const GATE_KEYS = Object.keys(approval.shape);
export const CREDENTIAL_KEYS = Object.keys(credential.shape);
