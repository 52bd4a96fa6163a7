import { stringify } from "yaml";
import { classifyHttp } from "../../src/lib/skills/match.ts";
import { normalizeSkillFiles } from "../../src/lib/skills/normalize.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";

export const SEEDED = { seed: 20270102, numRuns: 300 };

export const page = (values, prose = "") =>
  `---\n${stringify(values, { aliasDuplicateObjects: false })}---\n${prose}`;

export const versionOf = (files) => ({ files: normalizeSkillFiles(files), skill: parseSkill(files) });

/** A skill with one file for each operation, named after it. */
export const filesOf = (operations, header = { hosts: ["books.example.com"] }) => ({
  "SKILL.md": page({ name: "billing", ...header }),
  ...Object.fromEntries(
    Object.entries(operations).map(([name, values]) => [`${name}.md`, page({ operation: name, ...values })]),
  ),
});

export const gate = (matches, rest = {}) => ({ approval: { requires: "act", matches, ...rest } });

export function refusalOf(action) {
  try {
    action();
  } catch (error) {
    if (error.name === "Refusal") return error;
    throw error;
  }
  return undefined;
}

export const BILLING = {
  "SKILL.md": `---
name: billing
description: Look up customers and charge them.
hosts: [books.example.com]
credential: {header: authorization, prefix: "Bearer "}
---
Amounts are in cents.
`,
  "search.md": `---
operation: search_customers
read: POST /customers/search
---
Search by name.
`,
  "charge.md": `---
operation: create_charge
scope: billing:write
target: customer
reversible: false
approval:
  requires: charge # what a person says yes to
  matches: POST /charges
  binds: [customer, amount]
  numbers: [amount]
  free: [idempotency_key]
  covers: order
  identified_by: order_id
  risk: medium
  auto: allowed
---
Charge a customer once.
`,
};

export function edited(file, from, to, files = BILLING) {
  const text = files[file].replace(from, to);
  if (text === files[file]) throw new Error(`${file} does not hold ${from}`);
  return { ...files, [file]: text };
}

/** For `POST /path`: the names of the gated operations, `read`, `write`, or the refusal's code. */
export function outcomeOf(skill, call, headers) {
  const [method, path] = call.split(" ");
  const classify = () => classifyHttp(skill, { method, path, headers });
  const refusal = refusalOf(classify);
  if (refusal) return refusal.code;
  const { kind, gates } = classify();
  const names = gates.map(({ operation }) => operation.name);
  return names.sort().join(" ") || kind;
}
