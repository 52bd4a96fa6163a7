import { Refusal } from "../../base/errors.ts";
import { DAY, DURATION_HINT, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from "../../base/time.ts";

export interface Setting {
  level: "plane" | "workspace";
  summary: string;
  initial: string;
  /** What a value must be, for the refusal. */
  expects: string;
  /** The normalized value, or undefined if it is not allowed. */
  spell(text: string): string | undefined;
  /** Orders values from strictest to loosest, so that a card can say which way a change goes. */
  looseness(value: string): number;
  /** What a looser value gives up, for the card. */
  warning?: string;
  /** Loosening it takes the lifters' quorum. */
  guardsLifting?: boolean;
}

const lifetime = (level: Setting["level"], longest: number, summary: string): Setting => ({
  level,
  summary,
  initial: formatDuration(longest),
  expects: `${DURATION_HINT}, of ${formatDuration(longest)} at most`,
  spell(text) {
    const ms = parseDuration(text);
    return ms === undefined || ms > longest ? undefined : formatDuration(ms);
  },
  looseness: (value) => parseDuration(value) ?? longest,
});

/** `values` run from strictest to loosest. */
const choice = (level: Setting["level"], values: string[], initial: string, summary: string): Setting => ({
  level,
  summary,
  initial,
  expects: `one of ${values.join(", ")}`,
  spell: (text) => values.find((value) => value === text.trim().toLowerCase()),
  looseness: (value) => values.indexOf(value),
});

export const SETTINGS = {
  lift_quorum: {
    level: "plane",
    summary: "how many lifters must vote to lift a freeze",
    initial: "1",
    expects: "a whole number from 1 to 999",
    spell: (text) => /^[1-9]\d{0,2}$/.exec(text.trim())?.[0],
    looseness: (value) => -Number(value),
    guardsLifting: true,
  },
  lift_security_keys: {
    ...choice(
      "plane",
      ["required", "optional"],
      "optional",
      "whether a lifter must sign with a security key",
    ),
    guardsLifting: true,
  },
  login_ttl: lifetime("plane", 30 * DAY, "how long a login lasts from its last use"),
  vote_ttl: lifetime("plane", DAY, "how long a lift vote, or a person's or script's proposal, lasts"),
  proposal_ttl: lifetime("workspace", HOUR, "how long an agent's proposal lasts"),
  intent_ttl: lifetime("workspace", DAY, "how long a write waits for an answer"),
  approval_ttl: lifetime("workspace", 15 * MINUTE, "how long an approval of a write lasts"),
  turn_ttl: lifetime("workspace", 5 * MINUTE, "how long a turn's lease lasts"),
  delegated_token_ttl: lifetime("workspace", 300 * SECOND, "how long a delegated token lasts"),
  auto_approve_max_risk: choice(
    "workspace",
    ["none", "low", "medium", "high"],
    "none",
    "the highest risk that a policy may approve",
  ),
  mcp_manage: {
    ...choice(
      "workspace",
      ["off", "on"],
      "off",
      "whether an MCP client may read and propose as the admin agent",
    ),
    warning:
      "the assistant that connects may have a way out for what it reads, such as the web, a shell or its provider: " +
      "skills, policies, rules, usage and waiting requests could leave through it",
  },
} satisfies Record<string, Setting>;

export type SettingKey = keyof typeof SETTINGS;

export type LifetimeKey = Extract<SettingKey, `${string}_ttl`>;

export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];

export function normalizeSetting(key: SettingKey, text: string): string {
  const value = SETTINGS[key].spell(text);
  if (value === undefined) throw new Refusal("invalid_input", `${key} must be ${SETTINGS[key].expects}.`);
  return value;
}
