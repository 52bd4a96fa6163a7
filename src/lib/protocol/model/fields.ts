import * as z from "zod";
import { messageOf, Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { DAY, DURATION_HINT, formatDuration, parseDuration } from "../../base/time.ts";
import { FINGERPRINT, parsePublicKey } from "../../crypto/ssh-keys.ts";
import { canonicalHost, MANAGE_HOST } from "./hosts.ts";
import { HEADER_NAME, NAME, SCOPE, UUID } from "./names.ts";
import { canonicalRuleHost, WILDCARD_HINT } from "./wildcards.ts";

/** The small schemas that requests and effects are built from. Each normalizes its value. */

export const name = z
  .string()
  .trim()
  .toLowerCase()
  .regex(
    NAME,
    "must be 1 to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit",
  );

export const id = z.string().toLowerCase().regex(UUID, "must be a UUID");

export const scope = z.string().trim().regex(SCOPE, "must be a scope such as billing:write");

export const hash = z.string().regex(/^[0-9a-f]{64}$/, "must be 64 lower-case hex digits");

export const fingerprint = z.string().regex(FINGERPRINT, "must be a fingerprint that starts with SHA256:");

export const time = z.iso.datetime();

export const headerName = z.string().trim().toLowerCase().regex(HEADER_NAME, "must be an HTTP header's name");

/** A string schema from a function that returns the normalized text, or undefined if it is invalid. */
export const normalizedString = (spell: (text: string) => string | undefined, message: string) =>
  z
    .string()
    .refine((text) => spell(text) !== undefined, message)
    .overwrite((text) => spell(text) ?? text);

const hostBy = (canonical: typeof canonicalHost, message: string) =>
  normalizedString((text) => canonical(text.trim()), message).refine(
    (text) => text !== MANAGE_HOST,
    `${MANAGE_HOST} is reserved for the admin agent`,
  );

export const host = hostBy(
  canonicalHost,
  "must be a host name alone, with no scheme, port, path or wildcard",
);

export const ruleHost = hostBy(
  canonicalRuleHost,
  `must be a host name alone, with no scheme, port or path. ${WILDCARD_HINT}`,
);

export const duration = normalizedString((text) => {
  const ms = parseDuration(text);
  return ms === undefined || ms > 3650 * DAY ? undefined : formatDuration(ms);
}, `must be ${DURATION_HINT}, of ten years at most`);

export const publicKey = z.string().transform((line, context) => {
  try {
    return parsePublicKey(line).line;
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
    return z.NEVER;
  }
});

/** A list in which order and repeats mean nothing. */
export const setOf = <Item extends z.ZodType<string>>(item: Item, most = 200) =>
  z
    .array(item)
    .max(most)
    .overwrite((items) => [...new Set(items)].sort());

/** A query parameter that is on or off. */
export const flag = z.union([z.boolean(), z.stringbool()]).default(false);

const paging = (usual: number, most: number) => ({
  limit: z.coerce.number<number>().int().min(1).max(most).default(usual),
  cursor: z.string().max(200).optional(),
});

export const pageQuery = z.object(paging(LIMITS.pageDefault, LIMITS.pageMax));

export const agentPageQuery = z.object({
  ...paging(LIMITS.agentPageDefault, LIMITS.agentPageMax),
  limit: z.coerce
    .number<number>()
    .int()
    .min(1)
    .default(LIMITS.agentPageDefault)
    .transform((limit) => Math.min(limit, LIMITS.agentPageMax)),
});

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next: z.string().nullable() });

/** How the schema library words a field that was left out. */
const ABSENT = /^Invalid input: expected \w+, received undefined$/;

/** Parses, or refuses with the fields at fault. The refusal names fields and never quotes a value. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) =>
      [path.join("."), path.length > 0 && ABSENT.test(message) ? "is missing; add it" : message]
        .filter(Boolean)
        .join(": ")
        .slice(0, 300),
    );
  throw new Refusal("invalid_input", `${problems.join("; ").replace(/\.$/, "")}.`);
}
