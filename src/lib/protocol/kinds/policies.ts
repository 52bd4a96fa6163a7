import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { id, name, time } from "../model/fields.ts";
import { policyRule } from "../model/policy.ts";
import { policyInWords } from "../model/policy-words.ts";

const policyState = z.enum(["trial", "on", "off"]);

export type PolicyState = z.output<typeof policyState>;

/** `skill/operation`. */
const gateName = z.string().regex(/^[\w.-]+\/[\w.:/-]+$/);

export const policySummary = z.object({
  id,
  name,
  state: policyState.describe("trial only records, and on passes calls"),
  rule: policyRule,
  in_words: z.string(),
  created_by: name,
  created_at: time,
  enabled_by: name.nullable(),
});

const present = z.strictObject({ state: policyState, rule: policyRule });

/** The gates that a rule reaches, and the versions of the skills that define them. */
const reach = { gates: z.array(gateName), skill_versions: z.record(name, z.number().int()) };

/** Makes a policy, or gives one a new rule. Either way it is then in trial. */
export const policyCreate = defineKind({
  kind: "policy.create",
  request: policyRule,
  replaces: present.nullable(),
  becomes: z.strictObject({ state: z.literal("trial"), ...reach }),
  result: policySummary,
  title: ({ change, replaces }) => `${replaces ? "replace" : "create"} policy ${change.name}, in trial`,
  inWords: ({ change }) => policyInWords(change),
});

export const policyEnable = defineKind({
  kind: "policy.enable",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ state: policyState, gates: z.array(gateName).optional() }),
  becomes: z.strictObject({ state: z.literal("on"), ...reach, rule: policyRule }),
  result: policySummary,
  title: ({ change }) => `turn on policy ${change.name}`,
  inWords: ({ becomes }) => policyInWords(becomes.rule),
});

export const policyRemove = defineKind({
  kind: "policy.remove",
  request: z.strictObject({ name }),
  replaces: present,
  result: z.object({ name }),
  title: ({ change }) => `remove policy ${change.name}`,
});

export const policyKinds = [policyCreate, policyEnable, policyRemove];
