import { isNode, visit } from "yaml";
import * as z from "zod";
import { messageOf, Refusal } from "../../base/errors.ts";
import { isObject } from "../../base/json-values.ts";
import { agentAdd } from "../../protocol/kinds/agents.ts";
import { egressAdd } from "../../protocol/kinds/egress.ts";
import { type Config, keyOf } from "../../protocol/model/config.ts";
import { name, validate } from "../../protocol/model/fields.ts";
import { parseRuleTarget, RULE_TARGET_HINT } from "../../protocol/model/host-and-port.ts";
import { ADMIN_AGENT } from "../../protocol/model/names.ts";
import { AS_WRITTEN, parseYamlFile } from "../yaml-file.ts";

/** `outturn.yaml`: agents with their rules, and the switches of the skills and policies beside it. */

export interface Manifest extends Pick<Config, "agents" | "egress"> {
  /** Each skill that is listed, and whether its writes are on. */
  writes: Map<string, boolean>;
  /** Each policy that is listed, and whether it is on. */
  enabled: Map<string, boolean>;
}

export const isBlank = (value: unknown) =>
  value === undefined || value === null || /^(|~|null)$/.test(`${value}`);

/** The file is read with no types, so that a name such as `no` or `1.10` stays what was written. */
const blankAs = <Schema extends z.ZodType>(blank: object, schema: Schema) =>
  z.preprocess(
    (value) => (typeof value !== "object" || value === null ? (isBlank(value) ? blank : value) : value),
    schema,
  );

const fields = <Shape extends z.ZodRawShape>(shape: Shape) =>
  blankAs(
    {},
    z.strictObject(shape, {
      error: ({ code }) =>
        code === "invalid_type" ? `must be a mapping with ${Object.keys(shape).join(", ")}` : undefined,
    }),
  );

const named = <Schema extends z.ZodType>(item: Schema) =>
  blankAs({}, z.record(z.string(), item, "must be a mapping by name")).prefault({});

const onOrOff = z
  .stringbool({ truthy: ["on", "true", "yes"], falsy: ["off", "false", "no"], error: "must be on or off" })
  .default(false);

const oneOrMore = blankAs(
  [],
  z.union([z.string().transform((one) => [one]), z.array(z.string())], "must be a name or a list of names"),
).prefault([]);

const rule = fields({
  host: z.string("is required"),
  credential: oneOrMore,
  internal: onOrOff,
  http: onOrOff,
  tunnel: onOrOff,
  passthrough_auth: onOrOff,
  oauth_scope: z.string().optional(),
  wait: z.string().optional(),
});

const rules = z.array(
  z.preprocess((given) => (typeof given === "string" ? { host: given } : given), rule),
  "must be a list of rules",
);

const manifestSchema = z.strictObject({
  agents: named(fields({ scopes: oneOrMore, egress: blankAs([], rules).prefault([]) })),
  skills: named(fields({ writes: onOrOff })),
  policies: named(fields({ enabled: onOrOff })),
});

function ruleOf(
  agent: string,
  { host, credential, ...terms }: z.output<typeof rule>,
): Config["egress"][number] {
  const place = parseRuleTarget(host);
  if (!place) throw new Error(`host must be ${RULE_TARGET_HINT}.`);
  return egressAdd.state(validate(egressAdd.request, { agent, ...place, credentials: credential, ...terms }));
}

export function parseManifest(text: string, source: string): Manifest {
  const { document, refuse } = parseYamlFile(text, source, AS_WRITTEN);
  visit(document, {
    Map(_key, { items }) {
      const seen = new Set<string>();
      for (const { key } of items) {
        const word = String(key).trim().toLowerCase();
        if (seen.has(word) || word === "__proto__")
          throw refuse(key, "a key is repeated or reserved. Keep one.");
        seen.add(word);
      }
    },
  });
  /** Runs a check, so that its refusal gives the line. */
  const at = <T>(path: PropertyKey[], check: () => T): T => {
    try {
      return check();
    } catch (error) {
      const nodes = path.map((_, index) => document.getIn(path.slice(0, index + 1), true));
      throw refuse(nodes.filter(isNode).at(-1), messageOf(error));
    }
  };

  const written = at([], () => document.toJS());
  if (!isObject(written))
    throw new Refusal(
      "invalid_input",
      `${source} must be YAML with agents, skills or policies. For none, write agents: {}.`,
    );
  const issue = manifestSchema.safeParse(written).error?.issues[0];
  const unknownKey = issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
  const given = at([...(issue?.path ?? []), ...unknownKey], () => validate(manifestSchema, written));

  const egress = new Map<string, Config["egress"][number]>();
  const agents = Object.entries(given.agents).map(([key, { scopes, egress: own }]) => {
    const agent = at(["agents", key], () => validate(agentAdd.request, { name: key, scopes }));
    at(["agents", key], () => {
      if (agent.name === ADMIN_AGENT)
        throw new Error("admin is built in, and no folder sets it. Leave it out.");
    });
    for (const [index, each] of own.entries()) {
      at(["agents", key, "egress", index], () => {
        const made = ruleOf(agent.name, each);
        if (egress.has(keyOf(made)))
          throw new Error(`${agent.name} has two rules for ${made.host}:${made.port}. Keep one.`);
        egress.set(keyOf(made), made);
      });
    }
    return agent;
  });
  const nameAt = (part: string, key: string) => at([part, key], () => validate(name, key));
  return {
    agents,
    egress: [...egress.values()],
    writes: new Map(Object.entries(given.skills).map(([key, { writes }]) => [nameAt("skills", key), writes])),
    enabled: new Map(
      Object.entries(given.policies).map(([key, { enabled }]) => [nameAt("policies", key), enabled]),
    ),
  };
}
