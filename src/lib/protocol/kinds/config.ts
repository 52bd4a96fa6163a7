import * as z from "zod";
import { hashOf } from "../../base/canonical.ts";
import { plural } from "../../base/text.ts";
import { configSchema } from "../model/config.ts";
import { defineKind, type Effect, type KindSpec } from "../model/effect.ts";
import { hash, id, name, ruleHost } from "../model/fields.ts";
import { DEFAULT_PORTS } from "../model/host-and-port.ts";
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
function describeStep(whole: Effect, step: StepEffect): string[] {
  const spec = STEP_SPECS.find(({ kind }) => kind === step.kind);
  const effect = { ...whole, replaces: null, becomes: null, ...step };
  return [spec?.title(effect) ?? step.kind, ...(spec?.inWords?.(effect) ?? [])];
}

const numbered = ([title, ...rest]: string[], index: number): string[] => [`${index + 1}. ${title}`, ...rest];

const NOUNS = [
  ["agent.", "agent", "agents"],
  ["skill.", "skill", "skills"],
  ["egress.", "egress rule", "egress rules"],
  ["policy.", "policy", "policies"],
] as const;

/** Such as "1 agent, 7 skills, 12 egress rules". What two steps change counts once. */
function countItems(steps: StepEffect[]): string {
  const itemOf = ({ change, becomes }: StepEffect) => Object(change).name ?? Object(becomes).name ?? change;
  return NOUNS.flatMap(([prefix, one, many]) => {
    const { size } = new Set(steps.filter(({ kind }) => kind.startsWith(prefix)).map(itemOf));
    return size > 0 ? plural(size, one, many) : [];
  }).join(", ");
}

function describeRule(change: unknown): [lead: string, item: string] {
  const rule = egressAdd.change.parse(change);
  const terms = [
    ...rule.credentials.map((credential) => `with credential ${credential}`),
    rule.oauth_scope !== null && "with the OAuth scopes above",
    rule.passthrough_auth && "with any credential of its own",
    rule.internal && "at private addresses",
    rule.http && "over plain HTTP",
    rule.tunnel && "through unchecked tunnels",
  ].filter(Boolean);
  const place = rule.port === DEFAULT_PORTS.https ? rule.host : `${rule.host}:${rule.port}`;
  return [`let agent ${rule.agent} reach, ${terms.join(", ") || "with no credential"}`, place];
}

/** Steps that have the same lead share a line of the summary. */
function leadAndItem(whole: Effect, step: StepEffect): [lead: string, item?: string] {
  if (step.kind === egressAdd.kind) return describeRule(step.change);
  if (step.kind === skillWritesOn.kind)
    return ["turn on writes for skills", skillWritesOn.change.parse(step.change).name];
  if (step.kind === skillPublish.kind && !step.replaces)
    return ["publish new skills", skillPublish.becomes.parse(step.becomes).name];
  return [describeStep(whole, step)[0] ?? step.kind];
}

const summarize = (whole: Effect, steps: StepEffect[]): string[] =>
  Array.from(
    Map.groupBy(
      steps.map((step) => leadAndItem(whole, step)),
      ([lead]) => lead,
    ),
    ([lead, group]) => {
      const items = group.flatMap(([, item]) => item ?? []);
      return items.length > 0 ? `${lead}: ${items.join(", ")}` : lead;
    },
  );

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
  title: ({ becomes }) => `change ${countItems(becomes.steps)}`,
  inWords: (effect) =>
    effect.becomes.steps.flatMap((step, index) => numbered(describeStep(effect, step), index)),
  inShort: (effect) => summarize(effect, effect.becomes.steps),
});

export const configKinds = [configApply];
