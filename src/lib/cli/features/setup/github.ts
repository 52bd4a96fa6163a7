import { canPrompt, note } from "../../../terminal/terminal.ts";
import { readSecret } from "../credentials/read-secret.ts";
import { type Plan, WRITE_WAIT } from "./plan.ts";
import { activeCredentials, type Seal, sealMissing } from "./secrets.ts";

/** One token, in the form that each host takes it. */
const SEALS: Seal[] = [
  { name: "github", hosts: ["api.github.com", "uploads.github.com"], prefix: "Bearer " },
  { name: "github-git", hosts: ["github.com"], basic: "x-access-token" },
];

function readToken(file: string | undefined): Promise<string> {
  if (!file && canPrompt())
    note(
      "Make a GitHub token, for only the repositories that the agent needs, at\n" +
        "  https://github.com/settings/personal-access-tokens\n" +
        "To go without GitHub, press Ctrl-C and run this again with --no-github.",
    );
  return readSecret("GitHub", { "from-file": file });
}

export async function planGitHub(plan: Plan, tokenFile: string | undefined): Promise<void> {
  const { steps } = plan;
  const isNew = await sealMissing(steps, SEALS, {
    read: () => readToken(tokenFile),
    otherwise: "Pass --no-github, and add GitHub with `outturn egress add`.",
  });
  steps.record("GitHub token, sealed", isNew);
  if (tokenFile && !isNew) note("  The file was not read. See `outturn credentials rotate`.");
  await plan.addSkill("github");
  const active = await activeCredentials(steps, SEALS);
  for (const { name, host } of SEALS.flatMap(({ name, hosts }) => hosts.map((host) => ({ name, host })))) {
    // A host request leaves a rule with no credential, which is no use for a push.
    if (active.get(name)?.hosts.includes(host))
      await plan.addRule(
        host,
        { credentials: [name], wait: WRITE_WAIT },
        (rule) => rule.credentials.length > 0 || rule.passthrough_auth,
      );
    else
      note(`Credential ${name} is not sealed for ${host}. To add that host, revoke it and run this again.`);
  }
}
