import { Refusal } from "../../../base/errors.ts";
import { prepareSeal } from "../../../client/sealing.ts";
import { egressAdd } from "../../../protocol/kinds/egress.ts";
import { DEFAULT_PORTS } from "../../../protocol/model/host-and-port.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import { readSecret } from "../credentials/read-secret.ts";
import { sealTarget } from "../credentials/seal-target.ts";
import { setUpSkill } from "./agent.ts";
import { findListed, type Steps } from "./steps.ts";

/** One token, in the form that each host takes it. */
const SEALS = [
  { name: "github", hosts: ["api.github.com", "uploads.github.com"], prefix: "Bearer " },
  { name: "github-git", hosts: ["github.com"], basic: "x-access-token" },
];

/** Under the two minutes that Claude Code gives a shell command. */
const WAIT = "90s";

async function activeCredentials({ operator }: Steps) {
  const api = await operator.api();
  const { items } = await api.call("POST /v1/credentials/lookup", {
    body: { names: SEALS.map(({ name }) => name) },
  });
  return new Map(items.filter(({ state }) => state === "active").map((item) => [item.name, item]));
}

async function sealToken(steps: Steps, file: string | undefined): Promise<boolean> {
  const { operator } = steps;
  const api = await operator.api();
  const active = await activeCredentials(steps);
  const missing = SEALS.filter(({ name, hosts: [host = ""] }) => {
    const present = active.get(name);
    if (!present || present.hosts.includes(host)) return !present;
    throw new Refusal(
      "already_exists",
      `Credential ${name} exists, and is not for ${host}. Pass --no-github, and add GitHub with \`outturn egress add\`.`,
    );
  });
  if (missing.length === 0) {
    if (file)
      note("A GitHub token is sealed already, so the file was not read. See `outturn credentials rotate`.");
    return false;
  }
  const { pin, workspaces } = await sealTarget(operator, {});
  if (!file && canPrompt())
    note(
      "Make a GitHub token, for only the repositories that the agent needs, at\n  https://github.com/settings/personal-access-tokens",
    );
  const token = await readSecret("GitHub", { "from-file": file });
  const sealing = missing.map((plan) => prepareSeal(pin, { ...plan, workspaces })(token));
  for (const body of await Promise.all(sealing)) await api.call("POST /v1/credentials", { body });
  return true;
}

export async function setUpGitHub(steps: Steps, agent: string, tokenFile: string | undefined): Promise<void> {
  await setUpSkill(steps, "github");
  steps.record("GitHub token, sealed", await sealToken(steps, tokenFile));
  const api = await steps.operator.api();
  const active = await activeCredentials(steps);
  for (const { name, host } of SEALS.flatMap(({ name, hosts }) => hosts.map((host) => ({ name, host })))) {
    if (!active.get(name)?.hosts.includes(host)) {
      note(`Credential ${name} is not sealed for ${host}. To add that host, revoke it and run this again.`);
      continue;
    }
    const rule = await findListed(
      (cursor) => api.call("GET /v1/egress-rules", { query: { agent, host, cursor } }),
      ({ port }) => port === DEFAULT_PORTS.https,
    );
    const works = rule?.credentials.every(({ state }) => state === "active") === true;
    if (!works) await steps.sign(egressAdd, { agent, host, credentials: [name], wait: rule?.wait ?? WAIT });
    steps.record(`Rule for ${host}`, !works);
  }
}
