import * as z from "zod";
import { hashOf } from "../../base/canonical.ts";
import { plural } from "../../base/text.ts";
import { configSchema } from "../model/config.ts";
import { defineKind, type Effect, type KindSpec } from "../model/effect.ts";
import { hash, id, name, ruleHost } from "../model/fields.ts";
import { agentAdd, agentRetire } from "./agents.ts";
import { skillWritesOn } from "./approvals.ts";
import { agentScopes } from "./delegation.ts";
import { egressAdd } from "./egress.ts";
import { policyCreate, policyEnable, policyRemove } from "./policies.ts";
import { skillPublish, skillRemove } from "./skills.ts";

/** By itself each of these three takes only a token. In a folder it is shown and signed with the rest. */

export const egressRemove = defineKind({
  kind: "egress.remove",
  request: z.strictObject({ agent: name, host: ruleHost, port: z.number().int() }),
  replaces: z.strictObject({ id }),
  result: z.unknown(),
  title: ({ change }) => `remove the rule of agent ${change.agent} for ${change.host}:${change.port}`,
});

export const skillWritesOff = defineKind({
  kind: "skill.writes_off",
  request: z.strictObject({ name }),
  result: z.unknown(),
  title: ({ change }) => `turn off writes for skill ${change.name}`,
});

export const policyDisable = defineKind({
  kind: "policy.disable",
  request: z.strictObject({ name }),
  result: z.unknown(),
  title: ({ change }) => `turn off policy ${change.name}`,
});

const STEP_SPECS: KindSpec[] = [
  agentAdd,
  agentRetire,
  agentScopes,
  egressAdd,
  egressRemove,
  policyCreate,
  policyDisable,
  policyEnable,
  policyRemove,
  skillPublish,
  skillRemove,
  skillWritesOff,
  skillWritesOn,
];

/** A step holds the main fields of its kind's effect, without those that are null. */
export interface StepEffect
  extends Pick<Effect, "kind" | "change">,
    Partial<Pick<Effect, "replaces" | "becomes">> {}

const stepEffect: z.ZodType<StepEffect> = z.union(
  STEP_SPECS.map(({ kind, change, replaces, becomes }) =>
    z.strictObject({
      kind: z.literal(kind),
      change,
      replaces: replaces.optional(),
      becomes: becomes.optional(),
    }),
  ),
);

/** A step's title, and whatever else its kind says in words. */
function describeStep(whole: Effect, step: StepEffect, index: number): string[] {
  const spec = STEP_SPECS.find(({ kind }) => kind === step.kind);
  const effect = { ...whole, replaces: null, becomes: null, ...step };
  return [`${index + 1}. ${spec?.title(effect)}`, ...(spec?.inWords?.(effect) ?? [])];
}

export const configApply = defineKind({
  kind: "config.apply",
  request: z.strictObject({ config: configSchema, prune: z.boolean().default(false) }),
  change: z.strictObject({ folder_sha256: hash, prune: z.boolean() }),
  state: ({ config, prune }) => ({ folder_sha256: hashOf(config), prune }),
  becomes: z.strictObject({ steps: z.array(stepEffect).min(1) }),
  result: z.object({
    changes: z.array(z.object({ kind: z.string(), summary: z.string() })),
    agents: z.array(agentAdd.result).describe("Those that it added"),
  }),
  title: ({ becomes }) => `apply a folder with ${plural(becomes.steps.length, "change")}`,
  inWords: (effect) => effect.becomes.steps.flatMap((step, index) => describeStep(effect, step, index)),
});

export const configKinds = [configApply];
