import { describeHost } from "../protocol/model/hosts.ts";
import { loosens, notes, type SafetyNote, tightens } from "../protocol/model/safety.ts";
import { type Change, changesOf, without } from "./changes.ts";
import { type Pattern, patternsOf, SKILL_FILE, type Skill, type SkillCredential } from "./skill.ts";

/** What changed in the front matter of `SKILL.md`. */
export function headerChanges(before: Skill | undefined, after: Skill | undefined): Change[] {
  const added = (key: "hosts" | "tools") => without(after?.[key] ?? [], before?.[key] ?? []);
  const dropped = (key: "hosts" | "tools") => without(before?.[key] ?? [], after?.[key] ?? []);
  // A first version exists to name its hosts and header. Calling that a loosening would bury its reads.
  const widens = before === undefined ? notes : loosens;
  return changesOf(SKILL_FILE, "", {
    name:
      before && after && before.name !== after.name ? [notes(`renamed: ${before.name} → ${after.name}`)] : [],
    hosts: [
      ...added("hosts").map((host) => widens(`host added: ${describeHost(host)}`)),
      ...dropped("hosts").map((host) =>
        before && guardsHttp(before)
          ? loosens(
              `host dropped: ${describeHost(host)}, where this skill's gates and scopes no longer apply`,
            )
          : tightens(`host dropped: ${describeHost(host)}`),
      ),
    ],
    tools: [
      ...added("tools").map((tool) => notes(`tool added: ${tool}`)),
      ...dropped("tools").map((tool) => loosens(`tool dropped: ${tool} is no longer governed by this skill`)),
      ...(before && after ? shellToolNotes(before, after) : []),
    ],
    credential: credentialNotes(before?.credential ?? null, after?.credential ?? null, widens),
    redact: redactionNotes(before, after),
  });
}

function redactionNotes(before: Skill | undefined, after: Skill | undefined): SafetyNote[] {
  if (after === undefined || before?.redact === after.redact) return [];
  return after.redact
    ? [loosens("redaction narrowed: replies are searched only for the attached secret")]
    : [tightens("redaction widened: replies are searched for every kind of secret")];
}

const isHttp = (pattern: Pattern) => pattern.kind === "http";

const guardsHttp = (skill: Skill) =>
  skill.operations.some(
    ({ gate, scope, reads }) => gate?.matches.some(isHttp) || (scope && reads.some(isHttp)),
  );

const usesShell = (skill: Skill) =>
  skill.operations.some((operation) => patternsOf(operation).some(({ kind }) => kind === "shell"));

function shellToolNotes(before: Skill, after: Skill): SafetyNote[] {
  if (!usesShell(before)) return [];
  return [
    ...without(after.shell_tools, before.shell_tools).map((tool) =>
      loosens(`shell patterns now apply to ${tool}`),
    ),
    ...without(before.shell_tools, after.shell_tools).map((tool) =>
      loosens(`shell patterns no longer apply to ${tool}`),
    ),
  ];
}

function describeCredential({ header, prefix, token_url, basic = {} }: SkillCredential): string {
  const users = Object.entries(basic)
    .map(([host, user]) => `, as Basic user ${user} at ${host}`)
    .sort()
    .join("");
  const tokens = token_url
    ? `, tokens from ${token_url} on ${describeHost(new URL(token_url).hostname)}`
    : "";
  return `${header}${prefix === "" ? "" : ` with prefix "${prefix}"`}${users}${tokens}`;
}

function credentialNotes(
  before: SkillCredential | null,
  after: SkillCredential | null,
  widens: (text: string) => SafetyNote,
): SafetyNote[] {
  const [old, next] = [before && describeCredential(before), after && describeCredential(after)];
  if (old === next) return [];
  if (old === null) return [widens(`credential header added: ${next}`)];
  if (next === null) return [notes(`credential header dropped: ${old}`)];
  return [loosens(`credential header changed: ${old} → ${next}`)];
}
