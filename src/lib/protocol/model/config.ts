import * as z from "zod";
import { sameJson } from "../../base/canonical.ts";
import { agentAdd } from "../kinds/agents.ts";
import { egressAdd } from "../kinds/egress.ts";
import { skillFiles } from "../kinds/skills.ts";
import { name } from "./fields.ts";
import { ADMIN_AGENT } from "./names.ts";
import { policyRule } from "./policy.ts";

/** A workspace's configuration, made of the requests that would set each part of it by itself. */

/** Twice this must fit in one query's parameters: see `plane/features/config/`. */
const MAX_ITEMS = 15_000;

type Item = { name: string } | { rule: { name: string } } | { agent: string; host: string; port: number };

export const keyOf = (item: Item): string =>
  "rule" in item ? item.rule.name : "name" in item ? item.name : `${item.agent} ${item.host}:${item.port}`;

const listOf = <Schema extends z.ZodType<Item>>(item: Schema) =>
  z
    .array(item)
    .max(MAX_ITEMS, `is over the limit of ${MAX_ITEMS} for one folder`)
    .refine((items) => new Set(items.map(keyOf)).size === items.length, "has the same item twice")
    .overwrite((items) => items.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)));

const agent = agentAdd.request.refine((each) => each.client_key === undefined && each.name !== ADMIN_AGENT, {
  error: "cannot be the built-in admin agent, or have a client key",
});

export const configSchema = z.strictObject({
  agents: listOf(agent),
  skills: listOf(z.strictObject({ name, files: skillFiles, writes: z.boolean() })),
  egress: listOf(egressAdd.change),
  policies: listOf(z.strictObject({ rule: policyRule, enabled: z.boolean() })),
});

export type Config = z.output<typeof configSchema>;

export const currentConfig = z.object({
  config: configSchema,
  stale: z
    .object({ egress: z.array(z.string()), policies: z.array(name) })
    .describe(
      "Rules whose credential was sealed again, and policies that are on but no longer cover all their gates",
    ),
});

export type CurrentConfig = z.output<typeof currentConfig>;

export interface Step {
  kind: string;
  /** What it is about, for a person. */
  item: string;
  request: unknown;
}

const step = (kind: string, item: string, request: unknown): Step => ({ kind, item, request });

const byKey = <Each extends Item>(items: Each[]) => new Map(items.map((item) => [keyOf(item), item]));

function missingFrom<Each extends Item>(wanted: Each[], present: Each[]): Each[] {
  const kept = byKey(wanted);
  return present.filter((item) => !kept.has(keyOf(item)));
}

const ruleItem = ({ agent, host, port }: Config["egress"][number]) => `rule of ${agent} for ${host}:${port}`;

/** The steps that remove whatever the workspace has and `wanted` does not. */
export const removalsFor = ({ config }: CurrentConfig, wanted: Config): Step[] => [
  ...missingFrom(wanted.policies, config.policies).map(({ rule: { name } }) =>
    step("policy.remove", `policy ${name}`, { name }),
  ),
  ...missingFrom(wanted.egress, config.egress).map((rule) =>
    step("egress.remove", ruleItem(rule), { agent: rule.agent, host: rule.host, port: rule.port }),
  ),
  ...missingFrom(wanted.skills, config.skills).map(({ name }) =>
    step("skill.remove", `skill ${name}`, { name }),
  ),
  ...missingFrom(wanted.agents, config.agents).map(({ name }) =>
    step("agent.retire", `agent ${name}`, { name }),
  ),
];

function agentSteps(present: Config["agents"], wanted: Config["agents"]): Step[] {
  const known = byKey(present);
  return wanted.flatMap(({ name, scopes }) => {
    const had = known.get(name)?.scopes;
    if (!had) return step("agent.add", `agent ${name}`, { name, scopes });
    const [add, remove] = [
      scopes.filter((each) => !had.includes(each)),
      had.filter((each) => !scopes.includes(each)),
    ];
    return add.length + remove.length > 0 ? step("agent.scopes", `agent ${name}`, { name, add, remove }) : [];
  });
}

function policySteps({ config, stale }: CurrentConfig, wanted: Config["policies"]): Step[] {
  const known = byKey(config.policies);
  return wanted.flatMap(({ rule, enabled }) => {
    const [had, { name }] = [known.get(rule.name), rule];
    const isNew = !had || !sameJson(had.rule, rule);
    const isOn = !isNew && had.enabled;
    return [
      isNew && step("policy.create", `policy ${name}`, rule),
      enabled &&
        (!isOn || stale.policies.includes(name)) &&
        step("policy.enable", `policy ${name}`, { name }),
      !enabled && isOn && step("policy.disable", `policy ${name}`, { name }),
    ].filter((each) => each !== false);
  });
}

/**
 * The changes that turn the current configuration into the wanted one, each part after those that it may depend on.
 * Whether a change is allowed, and what it does to safety, is for its own kind to say.
 */
export function stepsFor(present: CurrentConfig, wanted: Config, prune: boolean): Step[] {
  const [skills, rules] = [byKey(present.config.skills), byKey(present.config.egress)];
  const stale = new Set(present.stale.egress);
  return [
    ...(prune ? removalsFor(present, wanted) : []),
    ...agentSteps(present.config.agents, wanted.agents),
    ...wanted.skills
      .filter(({ name, files }) => !sameJson(skills.get(name)?.files ?? null, files))
      .map(({ name, files }) => step("skill.publish", `skill ${name}`, { files })),
    ...wanted.skills
      .filter(({ name, writes }) => writes !== (skills.get(name)?.writes ?? false))
      .map(({ name, writes }) =>
        step(writes ? "skill.writes_on" : "skill.writes_off", `skill ${name}`, { name }),
      ),
    ...wanted.egress
      .filter((rule) => stale.has(keyOf(rule)) || !sameJson(rules.get(keyOf(rule)) ?? null, rule))
      .map((rule) => step("egress.add", ruleItem(rule), rule)),
    ...policySteps(present, wanted.policies),
  ];
}
